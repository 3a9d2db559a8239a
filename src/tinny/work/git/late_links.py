"""Watch the submodules that the host adds while a box runs. No mount guards them, and `git status` enters each."""

from __future__ import annotations

import os
import stat

from tinny.base.cache import stamp
from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.host.git_links import links_mark
from tinny.host.git_trust import contested, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.host.git import Repository

_POINTER = b"gitdir: "
_MAX_POINTER_BYTES = 1 << 16


class LateLinks:
    """`guarded` are the repositories that have views."""

    def __init__(self, guarded: Sequence[Repository]) -> None:
        self._known = {path for each in guarded for path in (each.work_tree, *each.vacant)}
        self._watched = {each.work_tree: each for each in guarded}
        self._stamps: dict[str, object] = {}  # of each one's index
        self._late: dict[str, list[str]] = {}  # each one's submodules that are not known

    def open_one(self) -> str | None:
        """The folder of one in which the host's git would now obey a config that the box can write."""
        for repository in list(self._watched.values()):
            self._list(repository)
            late = self._late.get(repository.work_tree, ())
            if found := next((folder for folder in late if not self._is_harmless(repository, folder)), None):
                return found
        return None

    def _list(self, repository: Repository) -> None:
        work_tree, git_dir = repository.work_tree, repository.git_dir
        if (now := stamp(f"{git_dir}/index")) != self._stamps.get(work_tree):
            try:
                if (mark := links_mark(git_dir)) != repository.links:
                    from tinny.host.git_layout import gitlinks

                    folders = {f"{work_tree}/{name}" for name in gitlinks(git_dir)} - self._known
                    self._late[work_tree] = sorted(path for path in folders if contested(f"{path}/.git", str))
                    self._watched[work_tree] = repository.replace(links=mark)
                self._stamps[work_tree] = now
            except (OSError, Problem):
                pass  # the next look tries again

    def _is_harmless(self, parent: Repository, folder: str) -> bool:
        """It is if it has no `.git`, or one that leads to where git keeps submodules, out of the box's reach."""
        try:
            if not stat.S_ISREG(os.lstat(dot_git := f"{folder}/.git").st_mode):
                return False
            with open(os.open(dot_git, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                pointer = file.read(_MAX_POINTER_BYTES) or b""
            if not pointer.startswith(_POINTER):
                return True
            git_dir = resolve(os.path.join(folder, os.fsdecode(pointer[len(_POINTER) :].rstrip(b"\r\n"))), str)
        except (FileNotFoundError, NotADirectoryError):
            return True
        except (OSError, ValueError):
            return False
        if not (git_dir and len(pointer) < _MAX_POINTER_BYTES and is_within(git_dir, f"{parent.git_dir}/modules")):
            return False
        if folder not in self._watched or self._watched[folder].git_dir != git_dir:  # it may have submodules too
            self._watched[folder] = parent.replace(work_tree=folder, git_dir=git_dir, links="")
        return True
