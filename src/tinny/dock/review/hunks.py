"""A file's hunks as rows with line numbers, and with the part of a line that changed set off."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from tinny.base.excerpts import common_start

_HEADING = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "add", "-": "del", " ": "same", "@": "hunk", "\\": "hunk"}


class Row(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: tuple[str, str, str]  # before the changed part, that part, and after it


def rows_of(lines: list[str]) -> Iterator[Row]:
    old = new = 0
    for line, text in zip(lines, _split(lines), strict=True):
        kind = _KINDS[line[0]]
        if heading := _HEADING.match(line):
            old, new = int(heading[1]), int(heading[2])
        in_old, in_new = kind in ("same", "del"), kind in ("same", "add")
        yield Row(kind, old if in_old else None, new if in_new else None, (line, "", "") if kind == "hunk" else text)
        old, new = old + in_old, new + in_new


def _split(lines: list[str]) -> list[tuple[str, str, str]]:
    """Removed lines are paired with the added ones after them, if there are as many."""
    texts = [(line[1:], "", "") for line in lines]
    runs = [(mark, [at for at, _ in run]) for mark, run in groupby(enumerate(lines), lambda pair: pair[1][0])]
    for (mark, removed), (next_mark, added) in pairwise(runs):
        if (mark, next_mark, len(removed)) == ("-", "+", len(added)):
            for one, other in zip(removed, added, strict=True):
                texts[one], texts[other] = _differing(lines[one][1:], lines[other][1:])
    return texts


def _differing(*pair: str) -> list[tuple[str, str, str]]:
    start = common_start(*pair)
    end = common_start(*(text[start:][::-1] for text in pair))
    if 3 * (start + end) < max(map(len, pair)):  # little is left of it
        return [(text, "", "") for text in pair]
    return [(text[:start], text[start : len(text) - end], text[len(text) - end :]) for text in pair]
