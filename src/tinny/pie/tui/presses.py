"""prompt_toolkit's key presses under Pi's names, with the sequences that it leaves in pieces put together."""

from __future__ import annotations

import re
from collections import deque

from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from tinny.pie.tui.keymap import key_id

# Both ways of telling Shift+Enter from Enter: kitty's and xterm's.
EXTENDED_ON, EXTENDED_OFF = "\x1b[>1u\x1b[>4;2m", "\x1b[<u\x1b[>4m"
_EXTENDED = re.compile(r"\x1b\[(?:(\d{1,6})(?::\d*)*(?:;(\d{1,3}))?u|27;(\d{1,3});(\d{1,6})~)")
_CODES = {9: "tab", 13: "enter", 27: "escape", 127: "backspace", 57414: "enter"}
_NAMES = {"c-m": "enter", "c-i": "tab", "c-h": "backspace", "c-_": "ctrl+-", "c-@": "ctrl+space"}
_WHOLE = {"[": re.compile(r"(?s)\x1b\[.*[@-~]"), "]": re.compile(r"(?s).*(\x07|\x1b\\)")}


def name_of(press: KeyPress, waiting: deque[KeyPress]) -> str:
    """A character, a key's name, or a whole sequence that is no key. It takes from `waiting` what belongs to it."""
    if press.key != Keys.Escape or not waiting or waiting[0].data.startswith("\x1b") or waiting[0].data == "_Flush":
        return _extended(press.data) or _single(press)
    following = waiting.popleft()
    sequence = press.data + following.data
    if (whole := _WHOLE.get(following.data)) and waiting:
        while waiting and not whole.fullmatch(sequence):
            sequence += waiting.popleft().data
        return _extended(sequence) or sequence
    return key_id(f"alt+{'shift+' * following.data.isupper()}{_single(following)}")


def _single(press: KeyPress) -> str:
    if not isinstance(press.key, Keys):
        return press.key
    name = press.key.value
    return _NAMES.get(name) or name.replace("c-", "ctrl+").replace("s-", "shift+")


def _extended(sequence: str) -> str | None:
    if not (match := _EXTENDED.fullmatch(sequence)):
        return None
    code, held = int(match[1] or match[4]), int(match[2] or match[3] or 1) - 1
    modifiers = [name for bit, name in enumerate(("shift", "alt", "ctrl", "super")) if held >> bit & 1]
    if code not in _CODES and chr(code).isprintable() and modifiers in ([], ["shift"]):
        return chr(code)
    return key_id("+".join([*modifiers, _CODES.get(code) or ("space" if code == 32 else chr(code))]))
