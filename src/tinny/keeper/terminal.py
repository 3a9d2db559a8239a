"""The user's terminal, lent to a box by way of a terminal of the box's own."""

from __future__ import annotations

import fcntl
import os
import termios

from tinny.guest.modes import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.keeper.session import Session

# What a full-screen program that was killed leaves on: the other screen, a hidden cursor, mouse and focus
# reports, bracketed paste, the extended keyboard and colours. The cursor is saved first, since leaving the
# other screen moves it to where it was last saved.
SCREEN_RESET = b"\x1b7\x1b[?1049l\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u\x1b[>4m\x1b[0m"
_REDRAW_SECONDS = 0.2


class Terminal:
    """With `interactive`, keys go to the box as they are typed. Otherwise the user's terminal keeps its modes."""

    def __init__(self, outer: int, session: Session, *, interactive: bool) -> None:
        self._outer, self._interactive = outer, interactive
        self._session = session
        self._saved: list[Any] | None = None
        self._taken_before = False
        modes = termios.tcgetattr(outer)
        modes[1] &= ~termios.OPOST  # until it is taken, the user's terminal does that
        session.tell("modes", describe(modes))
        self.copy_size()

    def copy_size(self) -> None:
        try:
            self._session.tell("size", fcntl.ioctl(self._outer, termios.TIOCGWINSZ, bytes(8)))
        except OSError:
            pass  # the window was closed

    def ask_for_redraw(self) -> None:
        """A program draws all of its screen again only for another size."""
        import struct
        import time

        columns, rows = os.get_terminal_size(self._outer)
        self._session.tell("size", struct.pack("HHHH", rows, max(columns - 1, 1), 0, 0))
        time.sleep(_REDRAW_SECONDS)
        self.copy_size()

    def take(self) -> None:
        if not self._interactive or not in_foreground(0):
            return
        self._saved = self._saved or termios.tcgetattr(0)
        if not self._taken_before:
            self._session.tell("modes", describe(self._saved))
            self._taken_before = True
        raw = termios.tcgetattr(0)
        raw[0] &= ~(termios.BRKINT | termios.ICRNL | termios.INLCR | termios.IGNCR | termios.ISTRIP | termios.IXON)
        raw[1] &= ~termios.OPOST
        raw[3] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
        raw[6][termios.VMIN], raw[6][termios.VTIME] = 1, 0
        termios.tcsetattr(0, termios.TCSADRAIN, raw)

    def give_back(self, *, reset_screen: bool = False) -> None:
        saved, self._saved = self._saved, None
        try:
            if saved and reset_screen:
                os.write(self._outer, SCREEN_RESET)
            if saved:
                # Flushing drops the terminal's answers to the box's queries, which the user's shell would read.
                termios.tcsetattr(0, termios.TCSAFLUSH, saved)
        except (OSError, termios.error):
            pass  # the window was closed


def in_foreground(terminal: int) -> bool:
    """Whether using this terminal would not get us stopped."""
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:
        return os.isatty(terminal)  # not our controlling terminal, so job control does not apply
