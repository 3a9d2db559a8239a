"""Read what has changed in a folder into the store. A box may be rearranging it meanwhile, so no link is followed."""

from __future__ import annotations

import errno
import os
import stat
import time

from tinny.base.cache import SETTLE_NS
from tinny.base.progress import Progress
from tinny.work.saved.leaving import MAX_DEPTH, REBUILT_NAMES, Leaving, open_folder
from tinny.work.saved.snapshot import as_blocks, file_stamps, stamp
from tinny.work.saved.store import HOLE, Store
from tinny.work.saved.tree import GIT, LARGE, REBUILT, SPECIAL, UNREADABLE, Entry, below, children, listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.work.saved.snapshot import Folders, Snapshots

_SECOND = 10**9
_REPLACED = (errno.ENOENT, errno.ELOOP, errno.ENOTDIR, errno.EINVAL, errno.ENXIO)
_TRIES = 3


def rescan(snapshots: Snapshots, changed: set[str]) -> Folders:
    with Store(snapshots.store_folder) as store, Progress("saving a checkpoint") as progress:
        scan = _Scan(snapshots, changed, store, progress)
        top = os.open(snapshots.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            scan.folder(top, "")
        finally:
            os.close(top)
        return scan.folders()


class _Scan:
    def __init__(self, snapshots: Snapshots, changed: set[str], store: Store, progress: Progress) -> None:
        self._snapshots, self._store, self._progress = snapshots, store, progress
        self._before = snapshots.folders
        self._leaving = Leaving(snapshots)
        self._began = time.time_ns()
        self._read: Folders = {}
        self._kept: set[str] = set()  # folders in and below which nothing has changed
        self._to_read = {""}
        for path in changed:
            while path not in self._to_read:
                self._to_read.add(path)
                path = path.rpartition("/")[0]

    def folders(self) -> Folders:
        for path in sorted(self._before):  # parents first
            if path and path.rpartition("/")[0] in self._kept:
                self._kept.add(path)
        return {path: self._before[path] for path in self._kept} | self._read

    def folder(self, descriptor: int, path: str) -> Entry:
        own = os.fstat(descriptor)
        known = self._known(path)
        entries: dict[str, Entry] = {}
        stamps = {".": self._settled_stamp(own)}
        for name in sorted(os.listdir(descriptor)):
            if found := self._entry(descriptor, name, below(path, name), known.get(name)):
                facts, entries[name] = found
                if _needs_stamp(name, entries[name]):
                    stamps[name] = self._settled_stamp(facts)
        key = self._store.put(listing(entries))
        left_out = {below(path, name): entry.left_out for name, entry in entries.items() if entry.left_out}
        saved_git = ".git" in entries and entries[".git"].left_out != GIT
        self._read[path] = (own.st_mode, key, as_blocks(stamps), left_out, saved_git)
        return Entry(own.st_mode, key)

    def _known(self, path: str) -> dict[str, tuple[int, Entry]]:
        """By name, the stamp and entry that the files of this folder had."""
        if path not in self._before:
            return {}
        mode, key, blocks, _, _ = self._before[path]
        entries = children(self._store, Entry(mode, key))
        return {name: (then, entries[name]) for name, then in file_stamps(blocks)}

    def _entry(
        self, folder: int, name: str, path: str, known: tuple[int, Entry] | None
    ) -> tuple[os.stat_result, Entry] | None:
        for _ in range(_TRIES):
            try:
                facts = os.lstat(name, dir_fd=folder)
                try:
                    return facts, self._save(folder, name, path, facts, known)
                except PermissionError:
                    return facts, Entry(facts.st_mode, left_out=UNREADABLE)
            except OSError as error:
                if error.errno not in _REPLACED:
                    raise
        return None

    def _save(self, folder: int, name: str, path: str, facts: os.stat_result, known: tuple[int, Entry] | None) -> Entry:
        mode = facts.st_mode
        if name == ".git" and not stat.S_ISLNK(mode) and self._snapshots.repository_in(path.rpartition("/")[0]):
            return Entry(mode, left_out=GIT)
        if known and known[0] == stamp(facts) and known[1].left_out != REBUILT:
            return known[1]
        if stat.S_ISLNK(mode):
            return Entry(mode, self._store.put(os.fsencode(os.readlink(name, dir_fd=folder))))
        if stat.S_ISREG(mode):
            was_saved = known is not None and not known[1].left_out
            if self._leaving.is_large_file(path, facts.st_size - (known[1].size if known and was_saved else 0)):
                return Entry(mode, left_out=LARGE)
            return self._file(folder, name)
        if not stat.S_ISDIR(mode):
            return Entry(mode, left_out=SPECIAL)
        if path in self._before and path not in self._to_read:
            self._kept.add(path)
            return Entry(*self._before[path][:2])
        if path.count("/") >= MAX_DEPTH:
            return Entry(mode, left_out=LARGE)
        inner = open_folder(folder, name)
        try:
            # What was saved once is saved from then on, so that a box cannot have it left out.
            why = "" if path in self._before else self._snapshots.ruling(self._store, path)
            why = self._leaving.why_folder(folder, inner, path) if why is None else why
            return Entry(mode, left_out=why) if why else self.folder(inner, path)
        finally:
            os.close(inner)

    def _file(self, folder: int, name: str) -> Entry:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            facts = os.fstat(descriptor)
            if not stat.S_ISREG(facts.st_mode):
                raise FileNotFoundError(errno.ENOENT, "it was replaced")
            left = facts.st_size  # no more, or a file that keeps growing would never end

            def read(limit: int) -> bytes:
                nonlocal left
                data = HOLE if left >= limit == len(HOLE) and _skip_hole(descriptor, facts.st_size - left) else b""
                left -= len(data)
                while len(data) < limit and left and (more := os.read(descriptor, min(limit - len(data), left))):
                    data += more
                    left -= len(more)
                self._progress.advance(size=len(data))
                return data

            self._progress.advance(files=1)
            return Entry(facts.st_mode, *self._store.put_stream(read))
        finally:
            os.close(descriptor)

    def _settled_stamp(self, facts: os.stat_result) -> int:
        """What changed this lately could change again and keep its stamp, so it gets one that matches nothing."""
        margin = SETTLE_NS if facts.st_ctime_ns % _SECOND else 2 * _SECOND
        return stamp(facts) if facts.st_ctime_ns < self._began - margin else 0


def _needs_stamp(name: str, entry: Entry) -> bool:
    """A saved folder has its own. One that was left out for a file in it may lose that file."""
    if entry.left_out == REBUILT:
        return name not in REBUILT_NAMES
    return not (entry.is_folder or entry.left_out in (GIT, SPECIAL))


def _skip_hole(descriptor: int, at: int) -> bool:
    """Move past the piece at `at` if it takes no room. A sparse file of terabytes costs a box nothing."""
    try:
        is_hole = os.lseek(descriptor, at, os.SEEK_DATA) >= at + len(HOLE)
    except OSError as error:
        is_hole = error.errno == errno.ENXIO  # there is no data after it
    os.lseek(descriptor, at + len(HOLE) * is_hole, os.SEEK_SET)
    return is_hole
