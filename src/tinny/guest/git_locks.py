"""Git's locks are files, so a kill leaves them. This tells ours from those of a git at work, and clears them."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_CLOCK_SLACK, _TAKEN_WITHIN, _NO_GIT_HOLDS_LONGER = 0.05, 10, 1  # seconds


@dataclass
class Locking:
    """A step that takes `locks`. With a `witness`, it moves HEAD's commit and then the index, under the first lock."""

    locks: list[str]
    began: float
    witness: tuple[str, str] | None = None  # a file, and its first line once the commit has moved

    def clear(self) -> None:
        """The step was cut short, and no git of it runs."""
        found = {lock: facts for lock in self.locks if (facts := self._ours(lock))}
        if found:
            newest = max(facts.st_mtime for facts in found.values())
            time.sleep(min(max(newest + _NO_GIT_HOLDS_LONGER - time.time(), 0), _NO_GIT_HOLDS_LONGER))
        for lock, facts in found.items():
            if (now := self._ours(lock)) and (now.st_ino, now.st_ctime_ns) == (facts.st_ino, facts.st_ctime_ns):
                self.complete()
                Path(lock).unlink(missing_ok=True)

    def complete(self) -> None:
        """Or the user's next commit would take back the one that has just arrived."""
        if self.witness and first_line(self.witness[0]) == self.witness[1]:
            index = self.locks[0].removesuffix(".lock")
            with suppress(FileNotFoundError):
                os.replace(draft_of(index), index)

    def _ours(self, lock: str) -> os.stat_result | None:
        with suppress(OSError):
            if -_CLOCK_SLACK < (facts := os.lstat(lock)).st_mtime - self.began < _TAKEN_WITHIN:
                return facts
        return None


def draft_of(index: str) -> str:
    return f"{index}.tinny"


def first_line(path: str) -> str:
    try:
        return Path(path).read_bytes().partition(b"\n")[0].decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return ""
