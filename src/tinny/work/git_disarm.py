"""Take from the git directories that a box changed all that runs a program or leads elsewhere, and vouch for them."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from tinny.base.files import list_folder, remove_tree, write_atomic
from tinny.base.paths import is_within, parents, state_path
from tinny.base.problem import Problem
from tinny.config.git_keys import URL_KEYS, is_harmless
from tinny.guest.folders import OpenFolders
from tinny.host.git import repository_at
from tinny.host.git_config import Entry, host_git, parse_config_bytes, render
from tinny.host.git_layout import is_too_large
from tinny.host.git_trust import contested, exposed_since, suspect, vouch, vouched_at
from tinny.work.git_search import GitSearch, changed_since
from tinny.work.saved.restore import draft_name
from tinny.work.saved.tree import below
from tinny.work.set_aside import KEPT_DAYS

MAX_READ_BYTES = 1 << 20
_MAX_DEPTH = 64
_CONFIGS = ("config", "config.worktree")
_TODOS = ("rebase-merge/git-rebase-todo", "sequencer/todo")
# The last three can name a merge strategy, which is a program, or a folder to write in.
_REMOVED = (
    "objects/info/alternates",
    "objects/info/http-alternates",
    "rebase-merge/strategy",
    "rebase-apply/apply-opt",
    "sequencer/opts",
)
_TELLTALES = ("", "HEAD", "commondir", "hooks", "modules", "worktrees", *_CONFIGS, *_TODOS, *_REMOVED)
_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")
_EXEC_LINE = re.compile(rb"^[ \t]*(?:exec|x)\s.*\n?", re.MULTILINE)
_ESCAPING_PATH = re.compile(r"\0/|[\0/](?:\.\.|\.git)[\0/]", re.IGNORECASE)

_parsed = lru_cache(maxsize=64)(parse_config_bytes)


def disarm(
    searches: dict[str, GitSearch], lands_in: dict[str, str], since: int
) -> tuple[tuple[str, ...], str | None, tuple[str, ...]]:
    """The paths that were set aside, the folder with their originals, and where that failed."""
    _prune(originals := state_path("set-aside-1"))
    kept_in = os.path.join(originals, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}")
    taken, failed = [], []
    for root, search in searches.items():
        with OpenFolders(root) as folders:
            work = _Disarming(root, lands_in[root], folders, since, f"{kept_in}/{os.path.basename(lands_in[root])}")
            work.run(search)
        taken += [os.path.join(root, path) for path in work.taken]
        failed += [os.path.join(root, path) for path in work.failed]
    return tuple(sorted(set(taken))), kept_in if taken else None, tuple(sorted(set(failed)))


def _prune(originals: str) -> None:
    for folder in (f"{originals}/{name}" for name in list_folder(originals) if name[0].isdecimal()):
        with suppress(OSError, Problem):  # another tinny was first
            if time.time() - os.path.getmtime(folder) > KEPT_DAYS * 24 * 3600:
                remove_tree(folder)


class _Disarming:
    """Paths are from `root`. Another box may be rearranging it meanwhile, so all goes through `folders`."""

    def __init__(self, root: str, lands_in: str, folders: OpenFolders, since: int, kept_in: str) -> None:
        self._lands_in = lands_in
        self._root, self._folders, self._since, self._kept_in = root, folders, since, kept_in
        self._git_dirs: set[str] = set()  # those to disarm
        self.taken: list[str] = []
        self.failed: list[str] = []

    def run(self, search: GitSearch) -> None:
        linking: dict[str, list[str]] = {}
        for path in search.with_links:
            for folder in (path, *parents(path)):
                linking.setdefault(folder, []).append(path)
        for path in search.git_dirs:
            if self._is_due(path, linking.get(path, [])):
                self._git_dirs.add(path)
        for path in search.pointers if self._root == self._lands_in else ():  # a draft needs its own, and lands none
            facts = self._facts(path)
            if facts and changed_since(facts, self._since) and not self._leads_home(path):
                self._attempt(self._take, path)
        for path in sorted(self._git_dirs, reverse=True):  # inner ones first
            self._attempt(self._disarm, path)

    def _attempt(self, step: Callable[[str], None], path: str) -> None:
        try:
            step(path)
        except (OSError, Problem):
            self.failed.append(path)

    def _leads_home(self, pointer: str) -> bool:
        """Whether it leads to what is being disarmed, or to a repository of the user's that points back."""
        if self._target(pointer) in self._git_dirs:
            return True
        try:
            return repository_at(self._real(os.path.dirname(pointer))) is not None
        except (OSError, Problem):
            return False

    def _is_due(self, git_dir: str, with_links: list[str]) -> bool:
        """One that the user had, and in which nothing that matters has changed, is left as it is."""
        if not self._facts(git_dir) or not exposed_since(self._real(git_dir), self._since):
            return False
        if not self._git_dirs.isdisjoint(parents(git_dir)):  # it may have been moved here with the outer one
            return True
        head = self._facts(below(git_dir, "HEAD"))
        is_plain = head and stat.S_ISREG(head.st_mode) and os.path.basename(git_dir).lower() != ".git"
        if is_plain and (start := self._read(below(git_dir, "HEAD"))) is not None and not _HEAD.match(start):
            return False
        if vouched_at(self._real(git_dir), str) >= self._since:  # at the end of another box, which ours outlived
            return True
        paths = (*(below(git_dir, name).rstrip("/") for name in _TELLTALES), *self._hooks(git_dir), *with_links)
        return any(changed_since(facts, self._since) for path in paths if (facts := self._facts(path)))

    def _disarm(self, git_dir: str) -> None:
        began, in_bounds = time.time_ns(), True
        for path, facts in self._all_in(git_dir):
            if not (stat.S_ISREG(facts.st_mode) or stat.S_ISDIR(facts.st_mode)):
                self._take(path)
            in_bounds &= not is_too_large(path.removeprefix(git_dir), facts.st_size) and path.count("/") < _MAX_DEPTH
        for path in (*self._hooks(git_dir), *(below(git_dir, name) for name in _REMOVED)):
            self._take(path)
        if not self._is_own_worktree(git_dir):
            self._take(below(git_dir, "commondir"))
        for path in (below(git_dir, name) for name in _TODOS):
            if (todo := self._read(path)) is None or _EXEC_LINE.search(todo):
                self._take(path, None if todo is None else _EXEC_LINE.sub(b"", todo))
        entries = [entry for name in _CONFIGS for entry in self._keep_harmless(git_dir, name)]
        real = self._real(git_dir)
        for place in {real, os.path.join(self._lands_in, git_dir)}:
            suspect(place, {entry.value for entry in entries if entry.kind in URL_KEYS})
        is_reftable = any(entry.key == "extensions.refstorage" and entry.value != "files" for entry in entries)
        if is_reftable or not in_bounds or ".git" not in git_dir.split("/"):
            return
        if not contested(real, str):
            index = host_git("-c", "core.fsmonitor=false", "ls-files", "-z", git_dir=real, may_fail=True)
            if _ESCAPING_PATH.search(f"\0{index}"):
                self._take(below(git_dir, "index"))
        vouch(real, began)

    def _keep_harmless(self, git_dir: str, name: str) -> list[Entry]:
        path = below(git_dir, name)
        facts, data = self._facts(path), self._read(path)
        if facts is None:
            return []
        entries = _parsed(data) if data else []
        kept = [each for each in entries if is_harmless(each.kind, each.value) or self._is_own_tree(git_dir, each)]
        # By a second name for the file, a later box could write it past the view.
        if kept != entries or (facts.st_size and not entries) or facts.st_nlink > 1:
            self._take(path, os.fsencode(render(kept)))
        return kept

    def _is_own_tree(self, git_dir: str, entry: Entry) -> bool:
        """Whether it is a submodule's `core.worktree`, which names a folder that points back."""
        work_tree = self._resolved(git_dir, entry.value) if entry.key == "core.worktree" else None
        return work_tree is not None and self._target(below(work_tree, ".git")) == git_dir

    def _is_own_worktree(self, git_dir: str) -> bool:
        """Whether it is what `git worktree add` makes in a repository that is being disarmed too."""
        folder = os.path.dirname(git_dir)
        is_placed = os.path.basename(folder) == "worktrees" and os.path.dirname(folder) in self._git_dirs
        return is_placed and self._is_only_name(path := below(git_dir, "commondir")) and self._read(path) == b"../..\n"

    def _target(self, pointer: str) -> str | None:
        """Where a `.git` file leads."""
        text = os.fsdecode(self._read(pointer) or b"")
        if not text.startswith("gitdir: "):
            return None
        return self._resolved(os.path.dirname(pointer), text.removeprefix("gitdir: ").rstrip("\r\n"))

    def _resolved(self, folder: str, name: str) -> str | None:
        """None if it leaves the root, or if a link could ever change where it leads."""
        path = os.path.normpath(os.path.join(self._root, folder, name))
        if "\0" in name or os.path.normpath(name) != name or not is_within(path, self._root):
            return None
        return path.removeprefix(self._root).lstrip("/")

    def _hooks(self, git_dir: str) -> list[str]:
        """No hook has a dot in its name, and git's samples do."""
        folder = below(git_dir, "hooks")
        try:
            return [below(folder, name) for name in os.listdir(self._folders.open(folder)) if "." not in name]
        except OSError:
            return []

    def _all_in(self, git_dir: str) -> Iterator[tuple[str, os.stat_result]]:
        waiting = [git_dir]
        while waiting:
            folder = waiting.pop()
            for path in [below(folder, name) for name in os.listdir(self._folders.open(folder))]:
                if facts := self._facts(path):
                    yield path, facts
                    if stat.S_ISDIR(facts.st_mode) and path.count("/") < _MAX_DEPTH + git_dir.count("/"):
                        waiting.append(path)

    def _real(self, path: str) -> str:
        return f"{self._root}/{path}".rstrip("/")

    def _facts(self, path: str) -> os.stat_result | None:
        try:
            folder, name = self._folders.around(path)
            return os.lstat(name or ".", dir_fd=folder)
        except OSError:
            return None

    def _is_only_name(self, path: str) -> bool:
        return (facts := self._facts(path)) is not None and facts.st_nlink == 1

    def _read(self, path: str) -> bytes | None:
        """None unless it is a plain, readable file of a sane size."""
        facts = self._facts(path)
        if facts is None or not stat.S_ISREG(facts.st_mode) or facts.st_size > MAX_READ_BYTES:
            return None
        with suppress(OSError):
            folder, name = self._folders.around(path)
            with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
                return file.read(MAX_READ_BYTES)
        return None

    def _take(self, path: str, replacement: bytes | None = None) -> None:
        """Move a file to tinny's state. A link is kept there as a file that holds its target."""
        facts = self._facts(path)
        if facts is None or stat.S_ISDIR(facts.st_mode) or stat.S_ISCHR(facts.st_mode):  # an overlay's "removed"
            return
        content, kept = self._read(path), f"{self._kept_in}/{path}"
        folder, name = self._folders.around(path)
        if stat.S_ISLNK(facts.st_mode):
            content, kept = os.fsencode(os.readlink(name, dir_fd=folder)), f"{kept}.link"
        try:
            write_atomic(kept, content or b"")
            if content is None and stat.S_ISREG(facts.st_mode):
                os.rename(name, kept, src_dir_fd=folder)
            elif replacement is None:
                os.unlink(name, dir_fd=folder)
            if replacement is not None:
                draft = draft_name(name)
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                    file.write(replacement)
                os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:  # as on a full disk; under another name it is neither lost nor run
            os.rename(name, f"{name[:64]}.{os.urandom(4).hex()}.set-aside", src_dir_fd=folder, dst_dir_fd=folder)
            self.failed.append(path)
        else:
            self.taken.append(path)
