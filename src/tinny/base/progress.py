"""Show that long work is moving. Short work shows nothing."""

from __future__ import annotations

import os
import sys
import time

from tinny.base.text import count, printable, say, size_text

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS, _LOG_SECONDS = 0.1, 10.0


class Progress:
    """One line that is redrawn on a terminal, and elsewhere a line now and then."""

    def __init__(self, doing: str) -> None:
        self._doing, self._files, self._bytes = doing, 0, 0
        self._next = time.monotonic() + _QUIET_SECONDS
        self._drawn = False

    def advance(self, files: int = 0, size: int = 0) -> None:
        self._files += files
        self._bytes += size
        if (now := time.monotonic()) < self._next:
            return
        line = f"{self._doing}: {count(self._files, 'file')}, {size_text(self._bytes)}"
        self._drawn = os.isatty(2)
        self._next = now + (_REDRAW_SECONDS if self._drawn else _LOG_SECONDS)
        if self._drawn:
            print(f"\rtinny: {printable(line)}\x1b[K", end="", file=sys.stderr, flush=True)
        else:
            say(line)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn and os.isatty(2):
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
