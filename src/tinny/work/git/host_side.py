"""The host's own git on a repository that no box can write."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tinny.base.cache import stamp
from tinny.base.digest import digest, folder_name
from tinny.base.files import list_folder, read_bytes
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.guest.git_locks import Locking
from tinny.guest.git_side import Side, lines, rebasing
from tinny.host.git import CONFIG_VARIABLES, Repository
from tinny.host.programs import need_program
from tinny.work.git.lock_notes import clear_noted, noted
from tinny.work.git.merge import BRANCHES

_MAX_INDEX_BYTES = 2 << 30


class HostSide(Side):
    def __init__(self, git_dir: str, common_dir: str, empty: str, env: dict[str, str]) -> None:
        settings = {name: os.environ[name] for name in CONFIG_VARIABLES if name in os.environ}
        super().__init__(need_program("git", "git"), git_dir, common_dir, empty, env | settings)
        self._indexes: dict[str, dict[str, str]] = {}  # by the hash of their bytes

    def copy_at(self, git_dir: str) -> HostSide:
        """A copy of this git directory that has no objects, such as a view's seed."""
        copy = HostSide(git_dir, git_dir, self.empty, {"GIT_OBJECT_DIRECTORY": f"{self.common_dir}/objects"})
        copy._indexes = self._indexes
        return copy

    def read_index(self, file: str) -> dict[str, str]:
        """A large one is slow to parse, and a seed or a checkpoint often has the very same."""
        before, key = stamp(file), digest(read_bytes(file, _MAX_INDEX_BYTES) or b"")
        index = self._indexes[key] if key in self._indexes else super().read_index(file)
        if stamp(file) == before:
            self._indexes[key] = index
        return index

    @contextmanager
    def _taking(self, locking: Locking) -> Iterator[None]:
        with noted(self.common_dir, locking) as note, super()._taking(locking):
            self._inherited.append(note)
            try:
                yield
            finally:
                self._inherited.pop()


@contextmanager
def host_side(repository: Repository) -> Iterator[HostSide]:
    with tempfile.TemporaryDirectory() as empty:
        yield side_at(repository.git_dir, repository.common_dir, empty)


def side_at(git_dir: str, common_dir: str, empty: str) -> HostSide:
    return HostSide(git_dir, common_dir, empty, {})


@contextmanager
def turn_at(side: Side) -> Iterator[None]:
    """No other tinny changes the repository meanwhile."""
    with Lock(state_path("git-locks-1", folder_name(side.common_dir))):
        clear_noted(side.common_dir)
        side.clear_own_lock()
        yield


def is_on_the_way(side: Side, old: str, commit: str, new: str) -> bool:
    """Whether a branch that went from `old` to `new` gained `commit` before its tip."""
    if not (commit and new) or commit in (old, new):
        return False
    feed = lines([new, *([f"^{old}"] if old else [])])
    return commit in side.git("rev-list", "--ignore-missing", "--stdin", feed=feed).split()


def checked_out_elsewhere(side: Side) -> set[str]:
    """The branches that other work trees have checked out, or are rebasing."""
    common = side.common_dir
    others = {f"{common}/worktrees/{name}" for name in list_folder(f"{common}/worktrees")}
    if side.git_dir != common and side.git("config", "--type=bool", "core.bare", check=False) != "true\n":
        others.add(common)
    others.discard(side.git_dir)
    heads = {name for other in others for name in (side_at(other, common, side.empty).head(), rebasing(other))}
    return {name for name in heads if name.startswith(BRANCHES)}
