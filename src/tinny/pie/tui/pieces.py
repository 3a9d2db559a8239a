"""Cuts long Markdown into pieces that render alone, so that a frame costs the same however long a reply is."""

from __future__ import annotations

import re

from tinny.base.record import Record

LIMIT = 2500
_FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,})")


class Cut(Record):
    piece: str
    used: int  # how much of the text that is
    reopening: str  # what the rest must start with: the fence or the head of the table that the cut is in
    gap: bool  # whether it is between two blocks


def first_piece(text: str) -> Cut:
    """Of more than LIMIT characters: up to the last block that starts in them, or else line, or else word."""
    head = text[:LIMIT]
    lines = [line + "\n" for line in head.split("\n")[:-1]]
    fence = opener = previous = ""
    at = block = 0
    for line in lines:
        mark = _FENCE.match(line)
        if not fence and at and not previous.strip() and line[0] not in " \t\n":
            block = at
        if mark and not fence:
            fence, opener = mark[1], line
        elif mark and mark[1].startswith(fence) and not line[mark.end() :].strip():
            fence = opener = ""
        at, previous = at + len(line), line
    if block:
        return Cut(head[:block], block, "", True)
    if not fence and len(lines) > 2 and previous.startswith("|") and re.fullmatch(r"[-|: ]+\n", lines[1]):
        opener = lines[0] + lines[1]
    opener = opener if len(opener) < LIMIT // 4 else ""
    used = at if at > len(opener) else max(head.rfind(" ") + 1, LIMIT // 2)
    return Cut(head[:used], used, opener, not opener and not previous.strip() and used == at)
