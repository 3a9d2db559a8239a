"""Boot the box that the same command had last time, while this time's is still being planned.

It is only a guess, and holds nothing but the guest. It is used if the plan comes to the very same bwrap command and
nothing that it mounts has changed since; otherwise it is ended.
"""

from __future__ import annotations

import os
import stat

from tinny.base.cache import put_by, take
from tinny.host.programs import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tinny.backends.bubblewrap_process import Bwrap

    Launch = tuple[list[str], bytes]  # bwrap's command and filter

_NAME = "head-start"
_current: list[HeadStart] = []


class HeadStart:
    """For a process that is about to start one box. `key` is what the user asked for, in the current folder."""

    def __init__(self, key: object) -> None:
        self._key = key, _identities(["."]), os.getuid()
        self._guess: Bwrap | None = None
        self._launch: Launch | None = None
        _current.append(self)
        if last := take(_NAME, self._key):
            (command, rules), identities = last
            # bwrap would make a mount point that has gone, in the user's project. And a box may have replaced bwrap.
            if identities == _identities(identities) and command[0] == find_program("bwrap"):
                from tinny.backends.bubblewrap_process import Bwrap

                self._changes = _changes(identities)
                self._launch, self._guess = (command, rules), Bwrap(command, rules, {})

    def claim(self, launch: Launch) -> Bwrap | None:
        if guess := self._guess:
            if launch == self._launch and self._changes == _changes(self._changes):
                self._guess = None
                return guess
            guess.wire.close()  # it ends by itself, and `close` waits for that
        return None

    def remember(self, launch: Launch, paths: Iterable[str]) -> None:
        """`paths` are those on the host that the launch mounts, or mounts on."""
        identities = _identities(paths)
        if all(identities.values()):  # one that has gone since the launch would be made by the guess
            put_by(_NAME, self._key, (launch, identities))

    def close(self) -> None:
        if self._guess:
            self._guess.stop()


def head_start() -> HeadStart | None:
    """For the first box of this process to ask."""
    return _current.pop() if _current else None


def _look(paths: Iterable[str]) -> dict[str, os.stat_result | None]:
    found: dict[str, os.stat_result | None] = {}
    for path in paths:
        try:
            found[path] = os.lstat(path)
        except OSError:
            found[path] = None
    return found


def _identities(paths: Iterable[str]) -> dict[str, object]:
    return {path: it and (it.st_dev, it.st_ino, stat.S_IFMT(it.st_mode)) for path, it in _look(paths).items()}


def _changes(paths: Iterable[str]) -> dict[str, object]:
    return {path: it and (it.st_dev, it.st_ino, it.st_ctime_ns) for path, it in _look(paths).items()}
