"""Save a folder as it is now. When nothing has changed, that costs one `lstat` a file."""

from __future__ import annotations

import marshal
import os

from tinny.base.files import write_atomic
from tinny.base.locks import Lock
from tinny.base.record import Record
from tinny.host.git import repository_at
from tinny.work.saved.tree import GIT, Entry, is_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.git import Repository
    from tinny.work.saved.store import Store

    # By its path from the top: a folder's mode and key, then its own and its files' paths, joined by NUL, their
    # stamps, what it holds that was left out and why, and whether it holds a `.git` that was saved.
    Folders = dict[str, tuple[int, str, bytes, list[int], dict[str, str], bool]]


class Snapshot(Record):
    top: Entry
    left_out: dict[str, str]  # why, by path from the top
    saved_git: tuple[str, ...]  # the folders with a `.git` that no view guards, so that it is saved like any file


def stamp(facts: os.stat_result) -> int:
    return hash((facts.st_ctime_ns, facts.st_mtime_ns, facts.st_ino, facts.st_size))


def read_index(path: str) -> Folders:
    try:
        with open(path, "rb", buffering=0) as file:
            folders: Folders = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        return {}
    return folders


class Snapshots:
    """Of the folder `root`, into the store in `store_folder`. `index` is a file that remembers the last one."""

    def __init__(self, root: str, repository: Repository | None, store_folder: str, index: str) -> None:
        self.root, self.store_folder = root, store_folder
        self._repository, self._index = repository, index
        self.folders: Folders = {}
        self.focus: list[str] = []  # if any, what is not in or above these paths is taken to be as it last was

    def take(self, *, afresh: bool = True) -> Snapshot:
        """`afresh=False` goes on from this object's last snapshot, which the caller has kept from pruning."""
        with Lock(f"{self.store_folder}/store.lock", shared=True):
            if afresh:
                self.folders = read_index(self._index)
            return self._take()

    def _take(self) -> Snapshot:
        if (changed := self._changed_folders()) or not self.folders:
            from tinny.work.saved.scan import rescan

            self.folders = rescan(self, changed)
            write_atomic(self._index, marshal.dumps(self.folders), durable=False)
        left_out = {path: why for folder in self.folders.values() for path, why in folder[4].items()}
        saved_git = tuple(path for path, folder in self.folders.items() if folder[5])
        return Snapshot(Entry(*self.folders[""][:2]), left_out, saved_git)

    def repository_in(self, folder: str) -> Repository | None:
        """The repository whose `.git` is in this folder, if a box would get a view in its place."""
        return repository_at(f"{self.root}/{folder}") if folder else self._repository

    def ruling(self, store: Store, path: str) -> str | None:
        """Why a folder that is met for the first time is left out, or "" to save it. None leaves it to its looks."""
        return None

    def _changed_folders(self) -> set[str]:
        changed, lstat = set(), os.lstat
        top = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for path, (_, _, paths, stamps, left_out, saved_git) in self.folders.items():
                if self.focus and not any(is_in(path, each) or is_in(each, path) for each in self.focus):
                    continue
                try:
                    if [stamp(lstat(each, dir_fd=top)) for each in paths.split(b"\0")] != stamps:
                        changed.add(path)
                except OSError:
                    changed.add(path)
                if (saved_git or GIT in left_out.values()) and saved_git == bool(self.repository_in(path)):
                    changed.add(path)
        finally:
            os.close(top)
        return changed
