"""What a checkpoint leaves out: folders that a tool makes again, and what is untracked and too large."""

from __future__ import annotations

import os
import stat

from tinny.work.saved.tree import LARGE, REBUILT, below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.work.saved.snapshot import Snapshots

MAX_BYTES = 1 << 30
FILE_BYTES = 8 << 10  # what a file counts for beside its size, so that very many small ones are large too
MAX_DEPTH = 100
_LEFT_OUT_BYTES = MAX_BYTES // 8  # what a large one counts for, so that a folder full of them is left out as a whole

REBUILT_NAMES = frozenset(("node_modules", "__pycache__"))
_REBUILT_IF_HOLDING = ("CACHEDIR.TAG", "pyvenv.cfg")
REBUILT_IF_BESIDE = {"target": ("Cargo.toml", "pom.xml", "build.sbt", "project.clj")}


def open_folder(parent: int, name: str) -> int:
    """Raises PermissionError unless what it holds can be both listed and looked at."""
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        os.stat(".", dir_fd=descriptor)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


class Leaving:
    """It never reads `.gitignore`, which a box can edit."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._weights: dict[str, int] = {}
        self._tracked: dict[str, set[str]] = {}

    def is_large_file(self, path: str, new_bytes: int) -> bool:
        return new_bytes > MAX_BYTES and not self._is_tracked(path)

    def why_folder(self, parent: int, folder: int, path: str) -> str:
        """For a folder that has not been saved before."""
        if self._is_rebuilt(parent, folder, path):
            return REBUILT
        return LARGE if self._weight(folder, path) > MAX_BYTES and not self._is_tracked(path) else ""

    def _is_rebuilt(self, parent: int, folder: int, path: str) -> bool:
        name = path.rpartition("/")[2]
        marks = [(folder, mark) for mark in _REBUILT_IF_HOLDING]
        marks += [(parent, mark) for mark in REBUILT_IF_BESIDE.get(name, ())]
        marked = name in REBUILT_NAMES or any(os.access(mark, os.F_OK, dir_fd=where) for where, mark in marks)
        return marked and not self._is_tracked(path)

    def _weight(self, folder: int, path: str) -> int:
        """What saving it would cost, less what is left out of it. The count stops once it is too much."""
        if path not in self._weights:
            total = 0
            for name in os.listdir(folder):
                try:
                    weight = self._weight_of(folder, name, below(path, name))
                except OSError:
                    continue  # the scan finds out why
                total += FILE_BYTES + (weight if weight <= MAX_BYTES else _LEFT_OUT_BYTES)
                if total > MAX_BYTES:
                    break
            self._weights[path] = total
        return self._weights[path]

    def _weight_of(self, parent: int, name: str, path: str) -> int:
        facts = os.lstat(name, dir_fd=parent)
        if not stat.S_ISDIR(facts.st_mode):
            return facts.st_size
        if path.count("/") >= MAX_DEPTH or name == ".git":
            return 0
        folder = open_folder(parent, name)
        try:
            return 0 if self._is_rebuilt(parent, folder, path) else self._weight(folder, path)
        finally:
            os.close(folder)

    def _is_tracked(self, path: str) -> bool:
        """Whether git tracks it or anything in it, in its own repository or the nearest above."""
        folder = path
        while not (os.path.lexists(f"{self._snapshots.root}/{folder}/.git") or not folder):
            folder = folder.rpartition("/")[0]
        if folder not in self._tracked:
            self._tracked[folder] = self._tracked_in(folder)
        return path in self._tracked[folder]

    def _tracked_in(self, folder: str) -> set[str]:
        repository = self._snapshots.repository_in(folder)
        if repository is None or repository.foreign:
            return set()
        from tinny.host.git_config import host_git

        listed = host_git("-c", "core.fsmonitor=false", "ls-files", "-z", git_dir=repository.git_dir, may_fail=True)
        tracked = {""}
        for path in (below(folder, name) for name in listed.split("\0") if name):
            while path not in tracked:
                tracked.add(path)
                path = path.rpartition("/")[0]
        return tracked
