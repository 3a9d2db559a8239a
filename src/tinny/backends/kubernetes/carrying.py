"""The host's side of the carrier: copy a pod's mounts in, and bring back what the box has changed."""

from __future__ import annotations

import json
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from tinny.backends.kubernetes.cargo import cargo_of
from tinny.backends.protocol import NO_ROOM
from tinny.base.files import make_folder
from tinny.base.paths import cache_path, is_within, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.guest import carry_records as records
from tinny.guest.carry_records import BrokenError, Item, read_items, read_pieces, write_item, write_piece
from tinny.guest.carry_tree import Changes, Rules, TooLargeError, Tree
from tinny.guest.carry_unpack import MAX_NOTES, unpack
from tinny.host.installs import installs_folder
from tinny.plan.spec import BoxSpec, Mount

SILENT_SECONDS = 120
_MAX_BATCH = records.MAX_BYTES + (1 << 30)  # with the names
_MAX_SPARE = 16 << 20
_PASSING = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY


class Carrying:
    """`descriptor` is a socket that leads to `tinny.guest.carrier`. It may stall for `grace`. Any thread may call.

    `lost` is asked when a transfer breaks, and gives the reason if that is because the pod is lost.
    """

    def __init__(
        self,
        mounts: Sequence[Mount],
        spec: BoxSpec,
        descriptor: int,
        grace: float = 0,
        lost: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.is_broken = False  # for good
        self._mounts, self._spec, self._lost = mounts, spec, lost
        self._socket = socket.socket(fileno=descriptor)
        self._socket.settimeout(grace + SILENT_SECONDS)
        self._source: IO[bytes] = self._socket.makefile("rb")
        self._out: IO[bytes] = self._socket.makefile("wb")
        self._trees: list[Tree] = []
        self._spare: frozenset[str] = frozenset()
        self._left_out: set[Tree] = set()
        self._turn = threading.Lock()
        self._broken = ""

    def send(self) -> list[str]:
        """Copy in what has changed on the host: at first, everything. Returns what the user should know."""
        return self._transfer(self._send, "files cannot be copied into the pod")

    def fetch(self) -> list[str]:
        """Bring back what the box has changed. Nothing is written until all of it has arrived."""
        return self._transfer(self._fetch, "the box's latest changes have not come back")

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._turn:
            self._broken = "the box has been stopped"
            for each in (self._source, self._out, self._socket):
                with suppress(OSError):
                    each.close()
            while self._trees:
                os.close(self._trees.pop().top)

    def _transfer(self, step: Callable[[], list[str]], failure: str) -> list[str]:
        with self._turn:
            if not self._broken:
                self._broken = "a transfer was interrupted"  # after which nobody knows where a record begins
                try:
                    notices = step()
                except (BrokenError, OSError) as error:
                    self._broken = self._lost() or str(getattr(error, "strerror", None) or error)
                except Problem:  # which comes only between batches
                    self._broken = ""
                    raise
                else:
                    self._broken = ""
                    return notices
            self.is_broken = True
            fix = "its draft has all that came back before"
            raise Problem("carry_failed", f"{failure}: {self._broken}", fix=fix)

    def _begin(self) -> None:
        cargo = cargo_of(self._mounts, self._spec, os.path.isdir)
        self._spare = cargo.spare
        for number, rules in enumerate(cargo.trees):
            self._trees.append(Tree(number, rules, self._open_top(rules), in_box=False))
        self._out.write(json.dumps({"points": dict(cargo.points), "rules": cargo.trees}).encode() + b"\n")

    def _open_top(self, rules: Rules) -> int:
        """No link is followed where a box could have left one."""
        path = rules.source if rules.is_folder else os.path.dirname(rules.source)
        around = [mount for mount in self._mounts if is_within(rules.source, mount.source)]
        start = "/" if any(mount.checked for mount in around) else min([path, *(m.source for m in around)], key=len)
        held = [os.open(start, _PASSING)]
        try:
            if not (rules.is_folder or os.path.isfile(rules.source)):
                raise OSError(0, "it is no file or folder")
            for name in filter(None, path.removeprefix(start).split("/")):
                held.append(os.open(name, _PASSING | os.O_NOFOLLOW, dir_fd=held[-1]))
            return os.open(".", os.O_RDONLY, dir_fd=held[-1])
        except OSError as error:
            raise BrokenError(f"{printable(rules.source)}: {error.strerror}") from None
        finally:
            for each in held:
                os.close(each)

    def _send(self) -> list[str]:
        if is_first := not self._trees:
            self._begin()
        # tinny's own code and installs are large, and a running box needs no newer ones.
        fixed = () if is_first else tuple(os.path.realpath(top) + "/" for top in (cache_path(), installs_folder()))
        changing = (tree for tree in self._trees if tree.rules.writable or not tree.rules.source.startswith(fixed))
        found = [(tree, self._changes(tree)) for tree in changing if tree not in self._left_out]
        if sum(changes.size for _, changes in found) > records.MAX_BYTES:
            largest = max(found, key=lambda each: each[1].size)[0]
            raise _too_large(largest, f"at most {records.MAX_BYTES >> 30} GiB travel at a time")
        notes: list[Item] = []
        if is_first or any(changes.gone or changes.made for _, changes in found):
            self._out.write(records.SEND)
            room = records.MAX_BYTES
            for tree, changes in found:
                stamps, room = tree.write(self._out, changes, room)
                tree.agree(stamps)
            write_item(self._out, Item(records.END))
            self._out.flush()
            for note in read_items(self._source, len(self._trees)):
                if note.kind != records.NOTE or len(notes) == MAX_NOTES:
                    raise BrokenError("a record is damaged")
                notes.append(note)
        notes += (Item(records.NOTE, t.number, path, text=why) for t, c in found for path, why in c.notes.items())
        return self._notices("not copied into the pod", notes)

    def _changes(self, tree: Tree) -> Changes:
        try:
            changes = tree.changes()
        except TooLargeError as error:
            raise _too_large(tree, str(error)) from None
        if tree.rules.source in self._spare and not tree.known and changes.size > _MAX_SPARE:
            self._left_out.add(tree)
            return Changes([], [], {"": f"it is over {_MAX_SPARE >> 20} MiB; --mount sends it all the same"}, 0)
        return changes

    def _fetch(self) -> list[str]:
        if not self._trees:
            return []
        with _spool_file() as spool:
            self._out.write(records.FETCH)
            self._out.flush()
            failure = self._spool(spool)
            try:
                if failure:
                    raise failure
                spool.seek(0)
                notes = unpack(spool, self._trees, only_writable=True)
            except OSError as error:  # the carrier offers it all again, since it is not told that it was taken
                message = f"the box's latest changes cannot be written: {error.strerror}"
                raise Problem(NO_ROOM, message, fix="make room on the disk") from None
        self._out.write(records.TAKEN)
        return self._notices("not brought back from the pod", notes)

    def _spool(self, spool: IO[bytes]) -> OSError | None:
        """Reads the whole batch, even if it cannot be kept."""
        failure, size = None, 0
        for part in self._batch():
            size += len(part) + 4 if isinstance(part, bytes) else len(part.path) + len(part.text) + 64
            if size > _MAX_BATCH:
                raise BrokenError(f"they are more than {records.MAX_BYTES >> 30} GiB")
            try:
                if not failure:
                    write_piece(spool, part) if isinstance(part, bytes) else write_item(spool, part)
            except OSError as error:
                failure = error
        return failure

    def _batch(self) -> Iterable[Item | bytes]:
        for item in read_items(self._source, len(self._trees)):
            yield item
            if item.kind == records.FILE:
                yield from read_pieces(self._source)
                yield b""
        yield Item(records.END)

    def _notices(self, what: str, notes: list[Item]) -> list[str]:
        lines = [f"{what}: {printable(self._named(note))} ({printable(note.text[:200])})" for note in notes[:5]]
        return [*lines, f"{what}: more paths than are named here"] if notes[5:] else lines

    def _named(self, note: Item) -> str:
        """A draft's file by its place in the project."""
        tree = self._trees[note.tree]
        path = tree.rules.source if tree.only else os.path.join(tree.rules.source, note.path).rstrip("/")
        for mount in self._mounts:
            if any(mount.target == each.root for each in self._spec.projects) and is_within(path, mount.source):
                return mount.target + path.removeprefix(mount.source)
        return path


@contextmanager
def _spool_file() -> Iterator[IO[bytes]]:
    spool = tempfile.SpooledTemporaryFile(1 << 20, dir=make_folder(state_path()))  # noqa: SIM115
    try:
        yield spool
    finally:
        with suppress(OSError):  # closing tries once more to write what found no room
            spool.close()


def _too_large(tree: Tree, why: str) -> Problem:
    message = f"{printable(tree.rules.source)} is too large to copy into a pod: {why}"
    return Problem("carry_too_large", message, fix="mount less of it, or use another back end", status=BAD_INPUT)
