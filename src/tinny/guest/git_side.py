"""Read and change one git directory, with no work tree. The keeper uses this on the host, and a session on a view."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from tinny.guest.git_locks import Locking, draft_of, first_line
from tinny.guest.git_names import OPERATIONS

STASH = "refs/stash"
_ENTRY = re.compile(r"(\d+ \w+ \d)\t([^\0]*)\0(?:.*\n){4}.*flags: (\w+)\n")
_FLAGS = {"a": 0x8000, "i": 1 << 29, "s": 1 << 30}  # assume-unchanged, intent-to-add, skip-worktree
_ANY_FLAG = sum(_FLAGS.values())
_OUR_LOCK = b"tinny\n"
_ENDED_BY = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)  # someone else, and not by a crash
_NO_ROOM = re.compile(
    r"No space left|quota exceeded|Out of diskspace|(?i:unable to|failed to|couldn't|could not) write"
)
_FEW_BYTES, _FEW_INODES = 1 << 20, 100  # a git that fails gives back what it took
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_VARIABLES = {
    **{f"GIT_{role}_NAME": "tinny" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tinny@localhost" for role in ("AUTHOR", "COMMITTER")},
    "GIT_ALLOW_PROTOCOL": "",  # a partial clone would fetch whatever object is named
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}


class GitError(Exception):
    pass


class RaceError(GitError):
    """Someone else is changing the repository. Look again."""


class CutShortError(RaceError):
    """Git was killed, or had no room. Nothing is wrong with the repository."""


class DestroyedError(GitError):
    """A box has emptied its view."""


@dataclass
class State:
    head: str  # a branch's full name, or a commit
    refs: dict[str, str]
    index: dict[str, str] | None  # by path, a line of `MODE OBJECT STAGE FLAGS` for each stage; None with no file
    stashes: dict[str, str]  # messages by commit, oldest first
    shallow: list[str]
    operation: str = ""  # a merge or the like that is under way
    rebasing: str = ""  # the branch that it will move
    locked: bool = False
    index_stamp: str = ""

    @property
    def tip(self) -> str:
        """Empty on an unborn branch."""
        return self.refs.get(self.head, "") if self.head.startswith("refs/") else self.head


@dataclass
class Change:
    """In each pair of old and new, and in `index`, the empty string is for what is not there."""

    head: tuple[str, str]
    index_stamp: str
    refs: dict[str, tuple[str, str]] = field(default_factory=dict)
    index: dict[str, str] = field(default_factory=dict)
    add_stashes: dict[str, str] = field(default_factory=dict)
    drop_stashes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.head[0] != self.head[1] or self.refs or self.index or self.add_stashes or self.drop_stashes)


class Side:
    """`empty` is an empty folder. It stands in for the work tree, so git reads no file of that and runs no filter."""

    def __init__(self, program: str, git_dir: str, common_dir: str, empty: str, env: dict[str, str]) -> None:
        self.git_dir, self.common_dir, self.empty = git_dir, common_dir, empty
        self._command = [program, *(word for setting in _SETTINGS for word in ("-c", setting))]
        self._env = {**env, **_VARIABLES, "GIT_DIR": git_dir, "GIT_WORK_TREE": empty}
        self._inherited: list[int] = []

    def git(
        self, *words: str, feed: str | IO[bytes] = "", into: IO[bytes] | None = None, check: bool = True, **env: str
    ) -> str:
        done = subprocess.run(
            [*self._command, *words],
            input=feed.encode(errors="surrogateescape") if isinstance(feed, str) else None,
            stdin=None if isinstance(feed, str) else feed,
            stdout=into or subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.empty,
            env=self._env | env,
            start_new_session=True,  # Ctrl-C is for the command in the box
            pass_fds=self._inherited,
        )
        if done.returncode in _ENDED_BY:
            raise CutShortError(f"git {words[0]} was killed")
        if done.returncode and check:
            if is_no_room(said := done.stderr.decode(errors="replace").strip()) or _is_full(self.common_dir):
                raise CutShortError(said)
            raise (RaceError if "cannot lock ref" in said or ".lock'" in said else GitError)(said or f"git {words[0]}")
        return (done.stdout or b"").decode(errors="surrogateescape")

    def read(self, *, with_index: bool = True) -> State:
        stamp, operation = self._index_stamp(), self._operation()
        listing = self.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        refs = {name: value for name, value, target in (ln.split(" ") for ln in listing.split("\n")[:-1]) if not target}
        return State(
            head=self.head(),
            refs=refs,
            index=self.read_index(f"{self.git_dir}/index") if stamp and with_index else None,
            stashes=dict(reversed(self._stashes())) if refs.pop(STASH, "") else {},
            shallow=self.shallow(),
            operation=operation or self._operation(),
            rebasing=rebasing(self.git_dir),
            locked=os.path.exists(f"{self.git_dir}/index.lock") or stamp != self._index_stamp(),
            index_stamp=stamp,
        )

    def head(self) -> str:
        text = first_line(f"{self.git_dir}/HEAD").removeprefix("ref: ")
        if text == "refs/heads/.invalid":  # reftable
            return (self.git("symbolic-ref", "-q", "HEAD", check=False) or self.git("rev-parse", "HEAD")).rstrip("\n")
        return text

    def shallow(self) -> list[str]:
        path = Path(self.common_dir, "shallow")
        return sorted(path.read_text().split()) if path.exists() else []

    def settings(self) -> list[str]:
        """Each entry of its own config as `KEY\\nVALUE`, and each hook as `hooks/NAME`."""
        hooks = sorted(f"hooks/{path.name}" for path in Path(self.common_dir).glob("hooks/*") if not path.suffix)
        return [*self.git("config", "--local", "--list", "-z").split("\0")[:-1], *hooks]

    def set_shallow(self, commits: list[str]) -> None:
        path = Path(self.common_dir, "shallow")
        with self._holding(f"{path}.lock"):
            if commits:
                path.with_suffix(".tinny").write_text(lines(commits))
                path.with_suffix(".tinny").replace(path)
            else:
                path.unlink(missing_ok=True)

    def apply(self, change: Change, why: str) -> None:
        """HEAD, refs and index move under the index's lock, so that no commit is made from half of the change."""
        old, new = change.head
        index, draft = f"{self.git_dir}/index", draft_of(f"{self.git_dir}/index")
        if not (change.index or old != new or old in change.refs):
            self.move_refs(change.refs, why)
            return self._change_stashes(change)
        try:
            if change.index:
                self._draft_index(index, draft, change.index)
            with self._holding(f"{index}.lock", self._witness(change)):
                if self._index_stamp() != change.index_stamp or self.head() != old:
                    raise RaceError("the index or HEAD has just changed")
                self.move_refs(change.refs, why)
                if old != new and new.startswith("refs/"):
                    why = f"checkout: moving from {_short(old)} to {_short(new)}"
                    self._git_on([], "symbolic-ref", "-m", why, "HEAD", new)
                elif old != new:
                    self._git_on([], "update-ref", "--no-deref", "--create-reflog", "-m", why, "HEAD", new)
                if change.index:
                    os.replace(draft, index)
        finally:
            self._clear_draft()
        return self._change_stashes(change)

    def move_refs(self, moves: dict[str, tuple[str, str]], why: str, *, log: bool = True) -> None:
        """Compare and swap. Deletions go first and apart, since one may make room for a new name."""
        words = ("update-ref", "--no-deref", *(["--create-reflog"] if log else []), "-m", why, "-z", "--stdin")
        deletions = [f"delete {name}\0{old}\0" for name, (old, new) in moves.items() if not new]
        updates = [f"update {name}\0{new}\0{old or '0' * len(new)}\0" for name, (old, new) in moves.items() if new]
        for commands in filter(None, (deletions, updates)):
            self._git_on(moves, *words, feed="".join(commands))

    def edit_index(self, path: str, entries: dict[str, str]) -> None:
        rows = [(name, *line.split(" ")) for name, entry in entries.items() for line in entry.split("\n") if line]
        empty_tree = self.git("hash-object", "-t", "tree", "--stdin").strip()
        feed = [f"0 {'0' * len(empty_tree)}\t{name}\0" for name in entries]
        feed += [f"{mode} {blob} {stage}\t{name}\0" for name, mode, blob, stage, _ in rows]
        self.git("update-index", "-z", "--index-info", feed="".join(feed), GIT_INDEX_FILE=path)
        for flag, words in {
            "i": ("reset", "-qN", empty_tree, "--pathspec-from-file=-", "--pathspec-file-nul"),
            "a": ("update-index", "--assume-unchanged", "-z", "--stdin"),
            "s": ("update-index", "--skip-worktree", "-z", "--stdin"),
        }.items():
            if names := "".join(f"{row[0]}\0" for row in rows if flag in row[4]):
                self.git(*words, feed=names, GIT_INDEX_FILE=path)

    def clear_own_lock(self) -> None:
        """Remove what a tinny that was killed has left. No other tinny may be at work here."""
        for lock in (Path(self.git_dir, "index.lock"), Path(self.common_dir, "shallow.lock")):
            with suppress(FileNotFoundError):
                if lock.stat().st_size == len(_OUR_LOCK) and lock.read_bytes() == _OUR_LOCK:
                    lock.unlink()
        self._clear_draft()

    @contextmanager
    def _taking(self, locking: Locking) -> Iterator[None]:
        try:
            yield
        except (CutShortError, KeyboardInterrupt):
            locking.clear()
            raise

    def _git_on(self, refs: Iterable[str], *words: str, feed: str = "") -> None:
        """A command that locks these refs, and perhaps HEAD."""
        shared = ["packed-refs.lock", "packed-refs.new", "reftable/tables.list.lock", *(f"{ref}.lock" for ref in refs)]
        locks = [f"{self.git_dir}/HEAD.lock", *(f"{self.common_dir}/{name}" for name in shared)]
        with self._taking(Locking(locks, time.time())):
            self.git(*words, feed=feed)

    @contextmanager
    def _holding(self, lock: str, witness: tuple[str, str] | None = None) -> Iterator[None]:
        with self._taking(locking := Locking([lock], time.time(), witness)):
            try:
                descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            except FileExistsError:
                raise RaceError(f"{lock} exists") from None
            try:
                os.write(descriptor, _OUR_LOCK)
                yield
            except (CutShortError, KeyboardInterrupt):
                locking.complete()
                raise
            finally:
                os.close(descriptor)
                os.unlink(lock)

    def _witness(self, change: Change) -> tuple[str, str] | None:
        old, new = change.head
        if old != new:
            return f"{self.git_dir}/HEAD", f"ref: {new}" if new.startswith("refs/") else new
        return (f"{self.common_dir}/{new}", change.refs[new][1]) if change.refs.get(new, ("", ""))[1] else None

    def _clear_draft(self) -> None:
        for ending in ("", ".lock"):
            Path(draft_of(f"{self.git_dir}/index") + ending).unlink(missing_ok=True)

    def _draft_index(self, index: str, draft: str, entries: dict[str, str]) -> None:
        self._clear_draft()
        before = os.stat(shutil.copy2(index, draft)) if os.path.exists(index) else None
        self.edit_index(draft, entries)
        if before:  # with a later time, git would believe entries whose files changed in the second of their staging
            os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))

    def read_index(self, file: str) -> dict[str, str]:
        index: dict[str, str] = {}
        listing = self.git("ls-files", "--stage", "--debug", "-z", GIT_INDEX_FILE=file)
        for entry, path, number in _ENTRY.findall(listing):
            bits = number != "0" and int(number, 16) & _ANY_FLAG
            line = f"{entry} {''.join(flag for flag, bit in _FLAGS.items() if bits & bit) if bits else ''}"
            index[path] = f"{index[path]}\n{line}" if path in index else line
        return index

    def _operation(self) -> str:
        return next((OPERATIONS[name] for name in OPERATIONS if os.path.exists(f"{self.git_dir}/{name}")), "")

    def _index_stamp(self) -> str:
        try:
            facts = os.stat(f"{self.git_dir}/index")
        except FileNotFoundError:
            return ""
        return f"{facts.st_ctime_ns} {facts.st_ino} {facts.st_size}"

    def _stashes(self) -> list[tuple[str, str]]:
        """Newest first."""
        log = self.git("log", "-g", "-z", "--no-show-signature", "--format=%H %gs", "--ignore-missing", STASH, "--")
        return [(commit, text) for commit, _, text in (entry.partition(" ") for entry in log.split("\0") if entry)]

    def _change_stashes(self, change: Change) -> None:
        for commit in change.drop_stashes:
            if commit in (stack := [each for each, _ in self._stashes()]):
                self._git_on([STASH, f"logs/{STASH}"], "stash", "drop", "-q", f"stash@{{{stack.index(commit)}}}")
        for commit, message in change.add_stashes.items():
            words = ("update-ref", "--create-reflog", "-m", message or "stash", STASH, f"{commit}^{{commit}}")
            self._git_on([STASH], *words)


def is_no_room(said: str) -> bool:
    return bool(_NO_ROOM.search(said))


def _is_full(folder: str) -> bool:
    """Git often blames something else, such as a missing directory that it had no room to make."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    lacks_bytes = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FEW_BYTES  # a total of 0 is not counted
    return lacks_bytes or (disk.f_files > 0 and disk.f_favail < _FEW_INODES)


def lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def rebasing(git_dir: str) -> str:
    return first_line(f"{git_dir}/rebase-merge/head-name") or first_line(f"{git_dir}/rebase-apply/head-name")


def _short(head: str) -> str:
    return head.removeprefix("refs/heads/")
