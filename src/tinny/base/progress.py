"""Show on a terminal that long work is moving. Short work shows nothing."""

from __future__ import annotations

import _thread
import os
import time

from tinny.base.text import count, say, size_text, status_line

_QUIET_SECONDS, _REDRAW_SECONDS, _LOG_SECONDS = 1.0, 0.2, 30.0

_open: list[Progress] = []  # the last is the one that shows


class Progress:
    """For the length of a `with`, a line such as `saving a checkpoint, 3s: 812 files, 4.0 MiB`.

    One inside another takes its place. Meanwhile, write to the terminal only with `say`.
    Where stderr is no terminal it shows nothing, but `logged` work, which takes minutes, says a line now and then.
    """

    def __init__(self, doing: str, *, logged: bool = False) -> None:
        self.doing, self.detail = doing, ""
        self._files = self._bytes = 0
        self._drawn = status_line.is_possible()
        self._ticks = self._drawn or (logged and not os.isatty(2))

    def advance(self, files: int = 0, size: int = 0) -> None:
        self._files += files
        self._bytes += size

    def __enter__(self) -> Progress:
        if self._ticks:
            self._began, self._working = time.monotonic(), _thread.allocate_lock()
            self._working.acquire()
            with status_line.lock:
                _open.append(self)
            try:
                _thread.start_new_thread(self._tick, (self._working,))
            except RuntimeError:
                pass  # no thread is to be had, and the work, such as ending a box, must still be done
        return self

    def __exit__(self, *_: object) -> None:
        if self._ticks:
            with status_line.lock:
                _open.remove(self)
                if not _open:
                    status_line.clear()
            self._working.release()

    def _tick(self, working: _thread.LockType) -> None:
        while not working.acquire(timeout=_REDRAW_SECONDS if self._drawn else _LOG_SECONDS):
            with status_line.lock:
                if _open[-1:] == [self] and time.monotonic() - _open[0]._began >= _QUIET_SECONDS:
                    (status_line.draw if self._drawn else say)(self._text())

    def _text(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        text = f"{self.doing}, {minutes}m {seconds}s" if minutes else f"{self.doing}, {seconds}s"
        if self._files or self._bytes:
            return f"{text}: {count(self._files, 'file')}, {size_text(self._bytes)}"
        return f"{text}: {self.detail}" if self.detail else text
