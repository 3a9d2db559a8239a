"""Work out an edit. Of the text that a model quotes, only what it changed is touched."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from tinny.base.excerpts import common_start
from tinny.pie.tools.diffs import Splice, changed_lines, lines_of
from tinny.pie.tools.protocol import ToolError

EXACT = r"\r\n"
# Blanks at the end of a line, a letter with its accents, or any other character beyond ASCII.
LOOSE = r"(?<![ \t])[ \t]++\r?\n|\r\n|[^\s][\u0300-\u036f]+|[^\x00-\x7f]"
PLAIN = {
    **dict.fromkeys(range(0x2018, 0x201C), "'"),
    **dict.fromkeys(range(0x201C, 0x2020), '"'),
    **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
    **dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd"),  # how `read` shows a byte that is not UTF-8
}


class View:
    """Text in which each match of a pattern has become one plain character, and the way between the two."""

    def __init__(self, source: str, pattern: str) -> None:
        self._here, self._there = [0], [0]  # the places just after each stretch that became shorter

        def plain(match: re.Match[str]) -> str:
            one = "\n" if match[0][-1] == "\n" else unicodedata.normalize("NFKC", match[0]).translate(PLAIN)
            if len(one) != 1:
                return match[0]
            if len(match[0]) > 1:
                self._here.append(self._here[-1] + match.start() - self._there[-1] + 1)
                self._there.append(match.end())
            return one

        self.text = re.sub(pattern, plain, source)

    def to_source(self, place: int) -> int:
        at = bisect_right(self._here, place) - 1
        return self._there[at] + place - self._here[at]

    def from_source(self, place: int) -> int:
        """A place inside a shortened stretch counts as its start."""
        at = bisect_right(self._there, place) - 1
        here = self._here[at] + place - self._there[at]
        return min(here, self._here[at + 1] - 1) if at + 1 < len(self._here) else here


def plan_edits(text: str, edits: Sequence[tuple[str, str]]) -> list[Splice]:
    """What to replace in `text`, in order. Each old text must be in it once: exactly, or failing that loosely."""
    views: dict[str, View] = {}
    planned = []
    for number, edit in enumerate(edits):
        old, new = (side.replace("\r\n", "\n") for side in edit)
        if text.startswith("\ufeff") and old.startswith("\ufeff") and not new.startswith("\ufeff"):
            old = old[1:]
        if not old:
            raise ToolError(f"edits[{number}].oldText is empty")
        for pattern in EXACT, LOOSE:
            view = views[pattern] = views.get(pattern) or View(text, pattern)
            quote = View(old, pattern)
            if (at := view.text.find(quote.text)) >= 0:
                break
        else:
            raise ToolError(f"edits[{number}].oldText is not in the file. Read it again, and copy the text exactly.")
        if view.text.find(quote.text, at + 1) >= 0:
            raise ToolError(f"edits[{number}].oldText is in the file more than once. Quote more of what is around it.")
        splices: list[Splice] = []
        planned.append((view.to_source(at), view.to_source(at + len(quote.text)), number, splices))
        for start, end, put in _differences(old, new):
            # Widen it to whole characters of the view.
            low, high = quote.from_source(start), quote.from_source(end)
            high += quote.to_source(high) < end
            put = old[quote.to_source(low) : start] + put + old[end : quote.to_source(high)]
            start, end = view.to_source(at + low), view.to_source(at + high)
            splices.append((start, end, put.replace("\n", _line_ending(text, start)) if "\n" in put else put))
    planned.sort()
    for (_, end, one, _), (start, _, other, _) in pairwise(planned):
        if start < end:
            raise ToolError(f"edits[{one}] and edits[{other}] overlap. Make them one edit.")
    return [splice for *_, splices in planned for splice in splices]


def _differences(old: str, new: str) -> Iterator[Splice]:
    before, after = lines_of(old), lines_of(new)
    starts = [0, *accumulate(map(len, before))]
    for low, high, new_low, new_high in changed_lines(before, after):
        gone, come = before[low:high], after[new_low:new_high]
        # Line for line where that is possible, so that each keeps its own ending.
        pairs = zip(gone, come, strict=True) if len(gone) == len(come) else [("".join(gone), "".join(come))]
        at = starts[low]
        for was, now in pairs:
            head = common_start(was, now)
            tail = common_start(was[head:][::-1], now[head:][::-1])
            yield at + head, at + len(was) - tail, now[head : len(now) - tail]
            at += len(was)


def _line_ending(text: str, place: int) -> str:
    newline = found if (found := text.find("\n", place)) >= 0 else text.rfind("\n")
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"
