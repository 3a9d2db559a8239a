"""A terminal's modes by name, since their numbers on a Mac are not those in the box."""

from __future__ import annotations

import termios

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FLAGS = {
    0: "IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IXON IXANY IXOFF IMAXBEL IUTF8".split(),
    1: "OPOST ONLCR OCRNL ONOCR ONLRET".split(),
    3: "ISIG ICANON IEXTEN ECHO ECHOE ECHOK ECHONL ECHOCTL ECHOPRT ECHOKE NOFLSH TOSTOP".split(),
}
_KEYS = "VINTR VQUIT VERASE VKILL VEOF VEOL VEOL2 VSTART VSTOP VSUSP VREPRINT VWERASE VLNEXT VDISCARD VMIN VTIME"
_NUMBERS = {"IUTF8": 0x4000, **vars(termios)}  # the same on Linux and macOS, and Python has it only from 3.13


def describe(modes: list[Any]) -> str:
    """`modes` are as `termios.tcgetattr` gives them."""
    words = [name for at, names in _FLAGS.items() for name in names if modes[at] & _NUMBERS[name]]
    for name in _KEYS.split():
        key = modes[6][_NUMBERS[name]]
        words.append(f"{name}={key if isinstance(key, int) else key[0] % 255}")  # no key is 255 on a Mac, 0 on Linux
    return " ".join(words)


def apply(terminal: int, description: str) -> None:
    modes = termios.tcgetattr(terminal)
    given = dict(word.partition("=")[::2] for word in description.split())
    for at, names in _FLAGS.items():
        for name in names:
            modes[at] = modes[at] | _NUMBERS[name] if name in given else modes[at] & ~_NUMBERS[name]
    for name in _KEYS.split():
        modes[6][_NUMBERS[name]] = int(given[name])
    termios.tcsetattr(terminal, termios.TCSANOW, modes)
