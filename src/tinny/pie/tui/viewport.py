"""The part of the transcript that is on the screen: scrolling, searching and selecting with the mouse."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tinny.pie.tui.blocks import Block, Look, Prompt
from tinny.pie.tui.text import Line, fitting, plain

Place = tuple[int, int]  # a block, and one of its lines
Point = tuple[Place, int]  # and a column


class Viewport:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks, self.look, self.height = blocks, Look(), 24
        self.top: Place | None = None  # None while it follows the end
        self.selection: tuple[Point, Point] | None = None
        self._shown: list[Place] = []

    def visible(self, width: int, height: int) -> list[Line]:
        if width != self.look.width:
            self.look, self.selection = self.look.replace(width=width), None
        self.height = height
        self._shown = list(itertools.islice(self._from(self.top), height + 1)) if self.top else []
        if len(self._shown) <= height:
            self.top, self._shown = None, self.last(height)
        return [self._marked(place) for place in self._shown[:height]]

    def last(self, rows: int) -> list[Place]:
        return list(itertools.islice(self._before((len(self.blocks), 0)), rows))[::-1]

    def line(self, place: Place) -> Line:
        return self.blocks[place[0]].lines(self.look)[place[1]]

    def scroll(self, rows: int) -> None:
        if top := self._first():
            places = self._before(top) if rows < 0 else self._from((top[0], top[1] + 1))
            self.top = [top, *itertools.islice(places, abs(rows))][-1]

    def to_prompt(self, step: int) -> None:
        at = (self._first() or (0, 0))[0] + step
        found = (i for i in range(at, -1 if step < 0 else len(self.blocks), step) if isinstance(self.blocks[i], Prompt))
        self.top = next(((index, 0) for index in found), (0, 0) if step < 0 else None)

    def find(self, text: str) -> bool:
        """Scroll to the nearest match above, and select its line."""
        before = self.selection[0][0] if self.selection else (len(self.blocks), 0)
        for index in reversed(range(min(before[0] + 1, len(self.blocks)))):
            if text.lower() in self.blocks[index].source().lower():
                lines = self.blocks[index].lines(self.look)
                hits = [at for at, line in enumerate(lines) if text.lower() in plain(line).lower()] or [1]
                if places := [(index, at) for at in hits if (index, at) < before]:
                    self.top, self.selection = places[-1], ((places[-1], 0), (places[-1], self.look.width))
                    self.scroll(-self.height // 3)
                    return True
        self.selection = None
        return False

    def drag(self, column: int, row: int, *, begin: bool) -> None:
        if self._shown:
            point = (self._shown[min(row, self.height - 1, len(self._shown) - 1)], column)
            self.selection = (point if begin or not self.selection else self.selection[0], point)
            if not begin and not 0 < row < self.height:
                self.scroll(1 if row else -1)

    def selected_text(self) -> str:
        if not self.selection or self.selection[0] == self.selection[1]:
            return ""
        first, last = sorted(self.selection)
        places = itertools.takewhile(lambda place: place <= last[0], self._from(first[0]))
        lines = []
        for place in places:
            text, (start, end) = plain(self.line(place)), self._span(place)
            lines.append(text[max(start, 2 if text.startswith("▎") else 1) : end].rstrip())
        return "\n".join(lines)

    def _span(self, place: Place) -> tuple[int, int]:
        """The selected characters of a line."""
        if not self.selection or self.selection[0] == self.selection[1]:
            return 0, 0
        (first, left), (last, right) = sorted(self.selection)
        if not first <= place <= last:
            return 0, 0
        text = plain(self.line(place))
        return fitting(text, left) if place == first else 0, fitting(text, right) + 1 if place == last else len(text)

    def _marked(self, place: Place) -> Line:
        line, (start, end) = self.line(place), self._span(place)
        if start == end:
            return line
        each = ((style, character) for style, text in line for character in text)
        return [(style + " reverse" * (start <= at < end), character) for at, (style, character) in enumerate(each)]

    def _first(self) -> Place | None:
        return self.top or next(iter(self.last(self.height)), None)

    def _from(self, place: Place) -> Iterator[Place]:
        for index in range(place[0], len(self.blocks)):
            for at in range(place[1] if index == place[0] else 0, len(self.blocks[index].lines(self.look))):
                yield index, at

    def _before(self, place: Place) -> Iterator[Place]:
        for index in reversed(range(min(place[0] + 1, len(self.blocks)))):
            size = len(self.blocks[index].lines(self.look))
            for at in reversed(range(min(place[1], size) if index == place[0] else size)):
                yield index, at
