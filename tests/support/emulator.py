"""A terminal whose screen can be read, for programs that paint all of it."""

import os
import re
import select

import pyte

from support.terminal import Terminal

_KEY_MODES = re.compile(rb"\x1b\[[<>][\d;]*[um]")  # which pyte takes for other commands


class Emulator(Terminal):
    def __init__(self, machine, argv, *, rows=30, columns=80, env=None, **keywords):
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        env = {"TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})}
        super().__init__(machine, argv, rows=rows, columns=columns, env=env, **keywords)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        super().resize(rows, columns)

    @property
    def rows(self):
        cells, screen = self.screen.buffer, self.screen
        return ["".join(cells[y][x].data for x in range(screen.columns)).rstrip() for y in range(screen.lines)]

    @property
    def text(self):
        return "\n".join(self.rows)

    def shows(self, *texts, without=()):
        try:
            self.until(lambda: all(t in self.text for t in texts) and not any(t in self.text for t in without))
        except AssertionError:
            raise AssertionError(f"wanted {texts} without {without} on:\n{self.text}") from None

    def cell(self, text):
        """The first one of this text, on a row with no wide character."""
        row = next(y for y, line in enumerate(self.rows) if text in line)
        return self.screen.buffer[row][self.rows[row].index(text)]

    def _read(self, seconds):
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        data = os.read(self.master, 65536)
        self.seen += data.decode(errors="replace")
        self._stream.feed(_KEY_MODES.sub(b"", data))
        return True
