"""Ask the user something on the real terminal, while the box can neither write to it nor read from it."""

from __future__ import annotations

import os
import re
import secrets
import select
import time
from collections.abc import Callable, Sequence
from types import TracebackType

from tinny.base.files import read_text, write_atomic
from tinny.base.paths import state_path
from tinny.base.text import printable
from tinny.keeper.streams import pump, write_all
from tinny.keeper.terminal import SCREEN_RESET

QUIET_SECONDS = 0.25
_MAX_LINE = 16 << 10
# End any sequence that the box left open, and undo what would hide or disguise text: character sets, margins, and a
# picture that is held back. Then a blank screen of our own.
_OPEN = b"\x18\x1b\\" + SCREEN_RESET + b"\x1b[?1049h\x0f\x1b(B\x1b[?6;69;2026l\x1b[?7h\x1b[r\x1b[H\x1b[2J"
# A terminal keeps the screen that it leaves, and a box could bring that back, with the mark, to ask for a key itself.
_CLOSE = b"\x1b[H\x1b[J\x1b[?1049l"
_PASTE_MARKS = re.compile(rb"\x1b\[20[01]~")


def _mark() -> str:
    """A word that stays the same and that no box is told, by which the user can tell an imitation of this screen."""
    if not (mark := read_text(path := state_path("mark-1"))):
        mark = "".join(secrets.choice("bdfgklmnprstvz") + secrets.choice("aeiou") for _ in range(3))
        write_atomic(path, mark)
    return printable(mark.strip())


class Declined(Exception):
    """The user said no, or something else took the question away."""


class Dialog:
    """`others` are descriptors to watch. When one is readable, `carry_on` says whether the question still stands.

    What was typed ahead is no answer, and neither is what the terminal replies to a query of the box's: that starts
    with a control character, which declines. So do `seconds` without a key.
    """

    def __init__(
        self, terminal: int, others: Sequence[int], carry_on: Callable[[list[int]], bool], seconds: float | None = None
    ) -> None:
        self._seconds = seconds
        self.terminal, self._carry_on = terminal, carry_on
        self._watched = dict.fromkeys((0, *others), select.POLLIN)

    def __enter__(self) -> Dialog:
        write_all(self.terminal, _OPEN)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        try:
            self._drain()  # the rest of a pasted key must not reach the box
        finally:
            write_all(self.terminal, _CLOSE)

    def show(self, *lines: str) -> None:
        write_all(self.terminal, "\r\n".join(map(printable, lines)).encode())

    def key(self, *lines: str) -> bytes:
        self._ask(lines)
        return self.next_keys()

    def next_keys(self) -> bytes:
        if not (keys := self._read(self._seconds)):
            raise Declined
        return keys

    def line(self, *lines: str, secret: bool = False) -> str:
        self._ask(lines)
        typed = bytearray()
        while True:
            for byte in _PASTE_MARKS.sub(b"", self.next_keys()):
                if byte in b"\r\n":
                    return typed.decode().strip()
                if byte in b"\x7f\b\x15":
                    erased = len(typed) if byte == 0x15 else len(typed[-1:])
                    del typed[len(typed) - erased :]
                    write_all(self.terminal, b"\b \b" * erased)
                elif 0x20 <= byte < 0x7F and len(typed) < _MAX_LINE:
                    typed.append(byte)
                    write_all(self.terminal, b"*" if secret else bytes([byte]))
                else:
                    raise Declined

    def _ask(self, lines: Sequence[str]) -> None:
        self._drain()
        write_all(self.terminal, f"\x1b[7m tinny, outside the box \x1b[0m  your mark: {_mark()}\r\n\r\n".encode())
        self.show(*lines)

    def _drain(self) -> None:
        while self._read(QUIET_SECONDS):
            pass

    def _read(self, seconds: float | None) -> bytes:
        """Empty if nothing came in that time."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while ready := pump((), self._watched, None if deadline is None else max(0, deadline - time.monotonic())):
            if (others := [descriptor for descriptor in ready if descriptor]) and not self._carry_on(others):
                raise Declined
            if 0 in ready:
                if not (data := os.read(0, _MAX_LINE)):
                    raise Declined
                return data
        return b""
