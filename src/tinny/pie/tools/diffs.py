"""Apply replacements to text, and show them as the two diffs in the details of an edit."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from tinny.pie.messages import Json

Splice = tuple[int, int, str]  # from, to, and what goes there
Change = tuple[int, int, int, int]  # lines from and to, before and after
CONTEXT = 4
MAX_PAIRS = 4_000_000  # of lines to compare; a larger block counts as changed throughout


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def spliced(text: str, splices: Sequence[Splice], at: int = 0, stop: int | None = None) -> str:
    parts = []
    for start, end, put in splices:
        parts += [text[at:start], put]
        at = end
    return "".join(parts) + text[at:stop]


def changed_lines(before: list[str], after: list[str]) -> list[Change]:
    if len(before) * len(after) > MAX_PAIRS:
        return [(0, len(before), 0, len(after))]
    matcher = SequenceMatcher(None, before, after)
    return [(a, b, c, d) for kind, a, b, c, d in matcher.get_opcodes() if kind != "equal"]


def describe(name: str, text: str, splices: Sequence[Splice]) -> Json:
    before, after = (lines_of(_shown(one)) for one in (text, spliced(text, splices)))
    hunks: list[list[Change]] = []
    for change in _changes(text, splices):
        if not hunks or change[0] - hunks[-1][-1][1] > 2 * CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    width = len(str(max(len(lines) + "".join(lines[-1:]).endswith("\n") for lines in (before, after))))
    gap = f" {'':{width}} ..."
    diff, patch, high = [], f"--- {name}\n+++ {name}\n", 0
    for hunk in hunks:
        low, high = max(hunk[0][0] - CONTEXT, 0), min(hunk[-1][1] + CONTEXT, len(before))
        new_low, new_high = low + hunk[0][2] - hunk[0][0], high + hunk[-1][3] - hunk[-1][1]
        patch += f"@@ -{low + (high > low)},{high - low} +{new_low + (new_high > new_low)},{new_high - new_low} @@\n"
        diff += [gap] * (low > 0)
        for start, end, new_start, new_end in [*hunk, (high, high, 0, 0)]:
            for sign, lines, a, b in (
                (" ", before, low, start),
                ("-", before, start, end),
                ("+", after, new_start, new_end),
            ):
                for number, line in enumerate(lines[a:b], a + 1):
                    diff.append(f"{sign}{number:{width}} " + line.removesuffix("\n"))
                    patch += sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
            low = end
    diff += [gap] * (high < len(before))
    return {"diff": "\n".join(diff), "patch": patch, "firstChangedLine": hunks[0][0][2] + 1 if hunks else 1}


def _shown(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _changes(text: str, splices: Sequence[Splice]) -> Iterator[Change]:
    """Only the lines that are touched get compared, however large the file."""
    groups: list[tuple[int, int, list[Splice]]] = []
    for splice in splices:
        start, end = text.rfind("\n", 0, splice[0]) + 1, text.find("\n", splice[1]) + 1 or len(text)
        members: list[Splice] = []
        if groups and start <= groups[-1][1]:
            start, _, members = groups.pop()
        members.append(splice)
        groups.append((start, end, members))
    line = at = growth = 0
    for start, end, members in groups:
        line, at = line + text.count("\n", at, start), start
        before, after = lines_of(text[start:end]), lines_of(spliced(text, members, start, end))
        for a, b, c, d in changed_lines(before, after):
            yield line + a, line + b, line + growth + c, line + growth + d
        growth += len(after) - len(before)
