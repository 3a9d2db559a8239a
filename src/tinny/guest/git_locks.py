"""Git's locks are files, so a kill leaves them. This tells ours from those of a git at work, and clears them."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_CLOCK_SLACK, _TAKEN_WITHIN, _NONE_IS_HELD_LONGER = 0.05, 10, 1  # seconds


@dataclass
class Locking:
    """A step that takes `locks`. With a `witness`, it moves HEAD's commit and then the index, under the first lock."""

    locks: list[str]
    began: float
    witness: tuple[str, str] | None = None  # a file, and its first line once the commit has moved

    def clear(self) -> None:
        """The step was cut short, and no git of it runs."""
        ours = {
            lock: facts
            for lock, facts in _present(self.locks).items()
            if -_CLOCK_SLACK < facts.st_mtime - self.began < _TAKEN_WITHIN
        }
        for lock in _staying(ours):
            self.complete()
            Path(lock).unlink(missing_ok=True)

    def complete(self) -> None:
        """Or the user's next commit would take back the one that has just arrived."""
        if self.witness and first_line(self.witness[0]) == self.witness[1]:
            index = self.locks[0].removesuffix(".lock")
            with suppress(FileNotFoundError):
                os.replace(draft_of(index), index)


def clear_orphans(view: Path, *, abandoned: bool) -> None:
    """In a box, where every process is in sight. An agent's time limit can kill its git."""
    locks = _present(map(str, (*view.glob("*.lock"), *view.glob("refs/**/*.lock"))))
    if locks and (abandoned or not _is_git_running()):
        for lock in locks if abandoned else _staying(locks):
            Path(lock).unlink(missing_ok=True)


def _is_git_running() -> bool:
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            if first_line(f"/proc/{name}/comm").startswith("git"):
                return True
    return False


def _present(locks: Iterable[str]) -> dict[str, os.stat_result]:
    found = {}
    for lock in locks:
        with suppress(OSError):
            found[lock] = os.lstat(lock)
    return found


def _staying(locks: dict[str, os.stat_result]) -> list[str]:
    """Those that are still the same once they are too old to be anyone's."""
    newest = max((facts.st_mtime for facts in locks.values()), default=0)
    time.sleep(min(max(newest + _NONE_IS_HELD_LONGER - time.time(), 0), _NONE_IS_HELD_LONGER))
    return [lock for lock, now in _present(locks).items() if now.st_ctime_ns == locks[lock].st_ctime_ns]


def draft_of(index: str) -> str:
    return f"{index}.tinny"


def first_line(path: str) -> str:
    try:
        return Path(path).read_bytes().partition(b"\n")[0].decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return ""
