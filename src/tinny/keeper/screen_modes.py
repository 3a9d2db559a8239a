"""Remember how a box's program has set the terminal, to put that back after a question of tinny's has reset it."""

from __future__ import annotations

# Those that `SCREEN_RESET` changes: private modes, and the two kinds of extended keyboard.
_SETTING = rb"\x1b\[(?:\?([\d;]{1,40})([hl])|([<>]\d{0,2}u)|(>4(?:;\d)?m))"
_OTHER_SCREEN = b"1049"
_MODES = (_OTHER_SCREEN, b"25", b"1000", b"1002", b"1003", b"1004", b"1006", b"2004")
_LONGEST = 48


class ScreenModes:
    def __init__(self) -> None:
        self._settings: dict[bytes, bytes] = {}
        self._tail = b""  # a sequence may be cut in two

    def follow(self, output: bytes) -> None:
        output = self._tail + output
        self._tail = output[-_LONGEST:]
        if b"\x1b[?" in output or b"\x1b[>" in output or b"\x1b[<" in output:
            import re

            for numbers, state, kitty, xterm in re.findall(_SETTING, output):
                self._settings.update((n, b"?" + n + state) for n in numbers.split(b";") if n in _MODES)
                self._settings.update((kind, found) for kind, found in ((b"u", kitty), (b"m", xterm)) if found)

    @property
    def on_other_screen(self) -> bool:
        """Which the question has wiped."""
        return self._settings.get(_OTHER_SCREEN, b"").endswith(b"h")

    @property
    def took_pastes(self) -> bool:
        """As a program does at which a person types."""
        return b"2004" in self._settings

    def again(self) -> bytes:
        order = (*_MODES[0 if self.on_other_screen else 1 :], b"u", b"m")  # each screen has its own keyboard
        return b"".join(b"\x1b[" + self._settings[kind] for kind in order if kind in self._settings)
