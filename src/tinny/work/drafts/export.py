"""Write a snapshot out as files, into a new folder of tinny's own."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from tinny.base.forking import spread
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import printable
from tinny.work.drafts.carry import copy_file, open_below
from tinny.work.saved.restore import restore
from tinny.work.saved.snapshot import Snapshot, Snapshots, file_stamps, stamp
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, below, children, listing, ways_to

if TYPE_CHECKING:
    from tinny.work.saved.snapshot import Block

_WORTH_A_PROCESS = 100  # files


def export_snapshot(snapshots: Snapshots, snapshot: Snapshot, pointers: dict[str, str], folder: str) -> Entry:
    """Returns the snapshot's tree less what was left out. `snapshot` is the last that `snapshots` took."""
    folders = {path: Entry(mode, key) for path, (mode, key, *_) in snapshots.folders.items()}
    for path in sorted(folders.keys() - {""}):
        _make_folder(folder, path)
    missed = _copy_unchanged(snapshots, snapshot, folder)
    with Store(snapshots.store_folder) as store:
        wanted = folders | {
            p: Entry(stat.S_IFREG | 0o644, store.put(os.fsencode(text))) for p, text in pointers.items()
        }
        for path, names in missed.items():
            entries = children(store, folders[path])
            wanted |= {below(path, name): entries[name] for name in names}
        write_all(store, folder, (Change(path, None, entry) for path, entry in wanted.items()))
        return _without(store, snapshot.top, snapshot.left_out)


def write_all(store: Store, folder: str, wanted: Iterable[Change]) -> None:
    for path, why in restore(store, folder, wanted).items():
        raise Problem("write_failed", f"cannot write {printable(path)}: {why}", fix="repair that, and try again")


def _without(store: Store, top: Entry, paths: Iterable[str]) -> Entry:
    gone = set(paths)
    on_the_way = ways_to(gone)

    def pruned(folder: Entry, path: str) -> Entry:
        kept = {name: entry for name, entry in children(store, folder).items() if below(path, name) not in gone}
        kept |= {name: pruned(kept[name], below(path, name)) for name in kept if below(path, name) in on_the_way}
        return folder.replace(key=store.put(listing(kept)))

    return pruned(top, "") if gone else top


def _make_folder(top: str, path: str) -> None:
    with suppress(OSError):  # such as too long a path: `restore` makes it then, or says why not
        os.mkdir(f"{top}/{path}", 0o700)


def _copy_unchanged(snapshots: Snapshots, snapshot: Snapshot, folder: str) -> dict[str, list[str]]:
    """From the project itself, on several cores and with their times, which git and build tools go by.

    Returns, by folder, the names that have to come from the store instead.
    """

    def copy(blocks: Sequence[tuple[str, Block]]) -> list[tuple[str, str]]:
        missed = []
        for path, block in blocks:
            left = {name: saved for name, saved in file_stamps([block]) if below(path, name) not in snapshot.left_out}
            with suppress(OSError), ExitStack() as stack:
                stack.callback(os.close, source := open_below(snapshots.root, path))
                stack.callback(os.close, target := os.open(f"{folder}/{path}", os.O_RDONLY))
                for name, saved in [*left.items()]:
                    if (size := _copy_if_same(source, target, name, saved)) is not None:
                        del left[name]
                        progress.advance(files=1, size=size)
            missed += [(path, name) for name in left]
        return missed

    blocks = [(path, block) for path, (_, _, its, *_) in snapshots.folders.items() for block in its]
    files = sum(names.count(b"\0") for _, (names, _) in blocks)
    by_folder: dict[str, list[str]] = {}
    with Progress("copying the project") as progress:
        for missed in spread(copy, blocks, files // _WORTH_A_PROCESS):
            for path, name in missed:
                by_folder.setdefault(path, []).append(name)
    return by_folder


def _copy_if_same(source: int, target: int, name: str, saved: int) -> int | None:
    """Its size, if it was a file that still had that stamp when all of it had been read."""
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=source)
        try:
            if stamp(facts := os.fstat(descriptor)) != saved:
                return None
            copy_file(descriptor, facts, name, target)
            return facts.st_size if stamp(os.fstat(descriptor)) == saved else None
        finally:
            os.close(descriptor)
    except OSError:
        return None
