"""Outside text made harmless, and styled lines measured, wrapped and cut in terminal cells."""

from __future__ import annotations

import re
from collections.abc import Iterator

from prompt_toolkit.utils import get_cwidth

Line = list[tuple[str, str]]  # prompt_toolkit's style, and text

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
# Controls, halves of characters, and what reorders the text around it.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_WORD = re.compile(r" +|[^ ]+")


def clean(text: str) -> str:
    """Without escape sequences, and with no control character but the line feed."""
    return _CONTROL.sub("", _ESCAPE.sub("", text)).replace("\t", "    ")


def spelled(text: str) -> str:
    """For a command or a path, of which nothing may be hidden."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text).replace("\t", "    ")


def one_line(text: str) -> str:
    return clean(text[:2000]).replace("\n", " ")


def cells(text: str) -> int:
    return len(text) if text.isascii() else sum(map(get_cwidth, text))


def width_of(line: Line) -> int:
    return sum(cells(text) for _, text in line)


def plain(line: Line) -> str:
    return "".join(text for _, text in line)


def fitting(text: str, room: int) -> int:
    """How many of the first characters fit."""
    for index, character in enumerate(text):
        room -= get_cwidth(character)
        if room < 0:
            return index
    return len(text)


def clipped(line: Line, width: int) -> Line:
    if width_of(line) <= width:
        return line
    kept, room = [], width - 1
    for style, text in line:
        kept.append((style, text[: fitting(text, room)]))
        if (room := room - cells(text)) < 0:
            break
    return [*kept, ("class:dim", "…")]


def padded(line: Line, width: int) -> Line:
    return [*line, ("", " " * (width - width_of(line)))]


def under(style: str, line: Line) -> Line:
    return [(f"{style} {own}", text) for own, text in line]


def split_lines(pieces: Line) -> list[Line]:
    lines: list[Line] = [[]]
    for style, text in pieces:
        first, *more = text.split("\n")
        lines[-1].append((style, first))
        lines += [[(style, part)] for part in more]
    return lines


def wrap(pieces: Line, width: int) -> list[Line]:
    return [row for line in split_lines(pieces) for row in _rows(line, max(width, 2))]


def _rows(line: Line, width: int) -> Iterator[Line]:
    if width_of(line) <= width:
        yield line
        return
    row: Line = []
    room = width
    for style, text in line:
        for word in _WORD.findall(text):
            size = cells(word)
            if size > room and word[0] == " ":
                room = 0
                continue
            if room < size <= min(width, len(word)):  # wide scripts break anywhere
                yield row
                row, room = [], width
            at = 0
            while size > room:
                part = word[at : at + width * 4]
                part = part[: fitting(part, room)]
                yield [*row, (style, part)]
                row, room, at, size = [], width, at + len(part), size - cells(part)
            row.append((style, word[at:]))
            room -= size
    yield row
