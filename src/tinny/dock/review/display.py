"""How values are written on the page. Whatever a reader could not see is spelled out."""

import re
import shlex
from collections.abc import Iterable
from datetime import datetime

from markupsafe import Markup, escape

from tinny.gate.spend import dollars

# `isprintable` passes these, but they draw nothing. One variation selector after a symbol is only an emoji.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]"
    "|(?<![\u2030-\u3299\U0001f000-\U0001faff])[\ufe0e\ufe0f]"
)
_UNUSUAL = re.compile(r"[^ -~]")


def visible(text: str, keep: str = "") -> Markup:
    """HTML for `text`, with each unseen character marked, but for those in `keep`."""
    pieces, at = [], 0
    for start in _unseen(text, keep):
        pieces += [escape(text[at:start]), f"<mark>{ascii(text[start])[1:-1]}</mark>"]
        at = start + 1
    return Markup("".join([*pieces, escape(text[at:])]))


def command_line(words: Iterable[str]) -> str:
    """For a shell. A word with unseen characters is written as bash, zsh and POSIX.1-2024 take it: $'...'."""
    return " ".join(_dollar_quoted(word) if _unseen(word, "") else shlex.quote(word) for word in words)


def _dollar_quoted(word: str) -> str:
    data = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\!" else f"\\{b:03o}" for b in data) + "'"


def _unseen(text: str, keep: str) -> list[int]:
    places = (found.start() for found in _UNUSUAL.finditer(text))
    return [at for at in places if text[at] not in keep and (not text[at].isprintable() or _UNSEEN.match(text, at))]


def money(cost: float) -> str:
    """In whole cents, unless it is only a few."""
    return dollars(round(cost, 2) if cost >= 0.1 else cost)


def rounded(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.0f}"


def clock(time: float, now: float) -> str:
    """Local time, with the day unless that is today."""
    moment = datetime.fromtimestamp(time)
    return f"{moment:%H:%M}" if moment.date() == datetime.fromtimestamp(now).date() else f"{moment:%b %-d, %H:%M}"
