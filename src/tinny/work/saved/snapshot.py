"""Save a folder as it is now. When nothing has changed, that costs one `lstat` a file."""

from __future__ import annotations

import marshal
import os
import sys

from tinny.base.files import write_atomic
from tinny.base.locks import Lock
from tinny.base.record import Record
from tinny.host.git import repository_at
from tinny.work.saved.tree import GIT, Entry, folders_above, ways_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Sequence

    from tinny.host.git import Repository
    from tinny.work.saved.store import Store

    # Names in a folder, joined by NUL, and eight bytes for the stamp of each. Its own is under ".".
    Block = tuple[bytes, bytes]
    # By its path from the top: a folder's mode and key, its stamps, what it holds that was left out and why, and
    # whether it holds a `.git` that was saved.
    Folders = dict[str, tuple[int, str, list[Block], dict[str, str], bool]]

_INDEX_VERSION = 2
_STAMP_BYTES = 8
_BLOCK_NAMES = 500  # so that several cores can look at one huge folder
_WORTH_A_PROCESS = 3000  # calls of `lstat`
_FOLDER = os.O_DIRECTORY | getattr(os, "O_PATH", os.O_RDONLY)


class Snapshot(Record):
    top: Entry
    left_out: dict[str, str]  # why, by path from the top
    saved_git: tuple[str, ...]  # the folders with a `.git` that no view guards, so that it is saved like any file

    @property
    def work_trees(self) -> list[str]:
        """The folders whose `.git` a view guards, outer ones first."""
        return sorted(path.rpartition("/")[0] for path, why in self.left_out.items() if why == GIT)


def store_lock(store_folder: str, *, pruning: bool = False) -> Lock:
    """Nothing is pruned while anyone else holds it."""
    return Lock(f"{store_folder}/store.lock", shared=not pruning)


def stamp(facts: os.stat_result) -> int:
    return hash((facts.st_ctime_ns, facts.st_mtime_ns, facts.st_ino, facts.st_size))


def as_blocks(stamps: dict[str, int]) -> list[Block]:
    names, values = [*stamps], [each.to_bytes(_STAMP_BYTES, sys.byteorder, signed=True) for each in stamps.values()]
    pieces = (slice(at, at + _BLOCK_NAMES) for at in range(0, len(names), _BLOCK_NAMES))
    return [(os.fsencode("\0".join(names[piece])), b"".join(values[piece])) for piece in pieces]


def file_stamps(blocks: list[Block]) -> Iterator[tuple[str, int]]:
    for names, stamps in blocks:
        pairs = zip(os.fsdecode(names).split("\0"), memoryview(stamps).cast("q"), strict=True)
        yield from (pair for pair in pairs if pair[0] != ".")


def read_index(path: str) -> Folders:
    try:
        with open(path, "rb", buffering=0) as file:
            stored: tuple[int, Folders] = marshal.loads(file.read())
        version, folders = stored
    except (OSError, EOFError, ValueError):
        return {}
    return folders if version == _INDEX_VERSION else {}


class Snapshots:
    """Of the folder `root`, into the store in `store_folder`. `index` is a file that remembers the last one."""

    def __init__(self, root: str, repository: Repository | None, store_folder: str, index: str) -> None:
        self.root, self.store_folder = root, store_folder
        self._repository, self._index = repository, index
        self.folders: Folders = {}
        self.focus: Collection[str] = ()  # if any, what is not in or above these is taken to be as it last was

    def take(self, *, afresh: bool = True) -> Snapshot:
        """`afresh=False` goes on from this object's last snapshot, which the caller has kept from pruning."""
        with store_lock(self.store_folder):
            if afresh:
                self.folders = read_index(self._index)
            return self._take()

    def _take(self) -> Snapshot:
        if (changed := self._changed_folders()) or not self.folders:
            from tinny.work.saved.scan import rescan

            self.folders = rescan(self, changed)
            write_atomic(self._index, marshal.dumps((_INDEX_VERSION, self.folders)), durable=False)
        left_out = {path: why for folder in self.folders.values() for path, why in folder[3].items()}
        saved_git = tuple(path for path, folder in self.folders.items() if folder[4])
        return Snapshot(Entry(*self.folders[""][:2]), left_out, saved_git)

    def repository_in(self, folder: str) -> Repository | None:
        """The repository whose `.git` is in this folder, if a box would get a view in its place."""
        return repository_at(f"{self.root}/{folder}") if folder else self._repository

    def ruling(self, store: Store, path: str) -> str | None:
        """Why a folder that is met for the first time is left out, or "" to save it. None leaves it to its looks."""
        return None

    def _changed_folders(self) -> set[str]:
        folders = self._in_focus() if self.focus else self.folders
        blocks = [(path, block) for path, folder in folders.items() for block in folder[2]]
        processes = sum([len(block[1]) for _, block in blocks]) // (_STAMP_BYTES * _WORTH_A_PROCESS)
        if processes > 1:
            from tinny.base.forking import spread

            changed = set().union(*spread(self._changed_among, blocks, processes))
        else:
            changed = self._changed_among(blocks)
        for path, (_, _, _, left_out, saved_git) in folders.items():
            if (saved_git or (left_out and GIT in left_out.values())) and saved_git == bool(self.repository_in(path)):
                changed.add(path)
        return changed

    def _in_focus(self) -> Folders:
        wanted = {*self.focus, *ways_to(self.focus)}
        if whole := self.folders.keys() & self.focus:
            wanted.update(path for path in self.folders if "" in whole or not whole.isdisjoint(folders_above(path)))
        return {path: self.folders[path] for path in wanted if path in self.folders}

    def _changed_among(self, blocks: Sequence[tuple[str, Block]]) -> set[str]:
        changed, lstat = set(), os.lstat
        top = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for path, (names, stamps) in blocks:
                try:
                    folder = os.open(path or ".", _FOLDER, dir_fd=top)
                    try:
                        now = [stamp(lstat(name, dir_fd=folder)) for name in names.split(b"\0")]
                    finally:
                        os.close(folder)
                except OSError:
                    now = []
                if now != memoryview(stamps).cast("q").tolist():
                    changed.add(path)
        finally:
            os.close(top)
        return changed
