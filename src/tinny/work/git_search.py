"""Find all that git could take for a repository in a folder. A folder that has not changed costs one `lstat`."""

from __future__ import annotations

import marshal
import os
import stat
import time

from tinny.base.cache import SETTLE_NS
from tinny.base.digest import folder_name
from tinny.base.files import write_atomic
from tinny.base.paths import cache_path
from tinny.work.saved.tree import below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    # A folder's ctime and inode, the paths of its folders, whether it may be a git directory, whether it holds a
    # `.git` that is no folder, and whether it holds a link.
    _Row = tuple[tuple[int, int], list[str], bool, bool, bool]
    _Index = dict[str, _Row]

MAX_FOLDERS = 200_000
_WORTH_A_PROCESS = 2000  # folders
_SECOND = 10**9


def changed_since(facts: os.stat_result, time_ns: int) -> bool:
    """No program can set a ctime back. Some file systems keep it in whole seconds."""
    return facts.st_ctime_ns >= time_ns - (0 if facts.st_ctime_ns % _SECOND else 2 * _SECOND)


def looks_like_git_dir(names: set[str]) -> bool:
    """Whether git could take a folder that holds these for a repository. They are in lower case."""
    return "head" in names and ("commondir" in names or {"objects", "refs"} <= names)


class GitSearch:
    """Paths are from `root`, outer ones first. A `.git` is passed over unless it is `exposed`."""

    def __init__(self, root: str, since: int, exposed: Callable[[str], bool]) -> None:
        self.git_dirs: list[str] = []
        self.pointers: list[str] = []  # each a `.git` that is a file or a link
        self.with_links: list[str] = []  # the folders that hold one
        self.complete = True
        self._root, self._since, self._exposed = root, since, exposed
        self._settled = time.time_ns() - SETTLE_NS
        index = cache_path("git-search-1", folder_name(root))
        try:
            with open(index, "rb", buffering=0) as file:
                known: _Index = marshal.loads(file.read())
        except (OSError, EOFError, ValueError):
            known = {}
        if (found := self._walk(known)) != known:
            try:
                write_atomic(index, marshal.dumps(found), durable=False)
            except OSError:
                pass  # a full disk must not save a box's hooks

    def _walk(self, known: _Index) -> _Index:
        found: _Index = {}
        paths, prefix, changed = [""], f"{self._root}/", self._changed(known)
        for path in paths:  # grows on the way
            if path[-4:] == ".git" and os.path.basename(path) == ".git" and not self._exposed(prefix + path):
                continue
            if len(found) >= MAX_FOLDERS:
                self.complete = False
                break
            try:
                if (row := known.get(path)) is None or path in changed:
                    row = self._list(path, os.lstat(prefix + path))
            except PermissionError:
                row = self._list_closed(path)
            except OSError:
                continue  # gone, or deeper than git can go
            found[path] = row
            paths += row[1]
            if row[2]:
                self.git_dirs.append(path)
            if row[3] and self._exposed(prefix + below(path, ".git")):
                self.pointers.append(below(path, ".git"))
            if row[4]:
                self.with_links.append(path)
        return found

    def _changed(self, known: _Index) -> set[str]:
        def among(paths: Sequence[str]) -> set[str]:
            changed = set()
            try:
                top = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
            except OSError:
                return {*paths}
            for path in paths:
                try:
                    facts = os.lstat(path or ".", dir_fd=top)
                    if known[path][0] != (facts.st_ctime_ns, facts.st_ino):
                        changed.add(path)
                except OSError:
                    changed.add(path)
            os.close(top)
            return changed

        if len(known) < 2 * _WORTH_A_PROCESS:
            return among([*known])
        from tinny.base.forking import spread

        return set().union(*spread(among, [*known], len(known) // _WORTH_A_PROCESS))

    def _list(self, path: str, facts: os.stat_result, descriptor: int | None = None) -> _Row:
        if not stat.S_ISDIR(facts.st_mode):
            raise NotADirectoryError
        with os.scandir(f"{self._root}/{path}" if descriptor is None else descriptor) as listing:
            entries = list(listing)
            is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
            has_link = any(entry.is_symlink() for entry in entries)
        names = {name.lower() for name in is_folder}
        is_git_dir = os.path.basename(path).lower() == ".git" or looks_like_git_dir(names)
        has_pointer = ".git" in names and not is_folder.get(".git")
        stamp = (0, 0) if changed_since(facts, self._settled) else (facts.st_ctime_ns, facts.st_ino)
        folders = [below(path, name) for name, its in is_folder.items() if its]
        return stamp, folders, is_git_dir, has_pointer, has_link

    def _list_closed(self, path: str) -> _Row:
        """Git needs no leave to list a folder, so a box could hide a repository in one that gives none."""
        from tinny.guest.folders import OpenFolders

        try:
            with OpenFolders(self._root) as folders:
                folder, name = folders.around(path)
                facts = os.lstat(name or ".", dir_fd=folder)
                if facts.st_mode & stat.S_IRWXU or changed_since(facts, self._since):
                    return (0, 0), *self._list(path, facts, folders.open(path))[1:]
        except OSError:
            pass  # another user's, and as closed to a box
        return (0, 0), [], False, False, False
