"""What an extension prints while the window is open becomes notes, since it would tear the screen."""

from __future__ import annotations

import asyncio
import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any


class _Notes(io.RawIOBase):
    def __init__(self, note: Callable[[str], None]) -> None:
        self._note, self._loop = note, asyncio.get_running_loop()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        text = bytes(data).decode(errors="replace").rstrip()
        if text and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._note, text)
        return len(data)


@contextlib.contextmanager
def prints_to(note: Callable[[str], None]) -> Iterator[None]:
    stream = io.TextIOWrapper(io.BufferedWriter(_Notes(note)), "utf-8", "replace", line_buffering=True)
    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
        yield
