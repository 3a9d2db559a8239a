"""The hunks between pairs of texts. Git finds them, since `difflib` takes quadratic time on some."""

import re
from collections.abc import Sequence

from tinny.base.problem import Problem
from tinny.work.scratch_git import git_on

_HEADING = re.compile(rb"^diff --git a/old/(\d+) .*\n(?:[^@].*\n)*", re.MULTILINE)
_MAX_MATCHED_LINES = 400_000  # past it even git can take minutes


def hunks_of(pairs: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    hard = {
        number: (old, new)
        for number, (old, new) in enumerate(pairs)
        if old and new and old != new and old.count(b"\n") + new.count(b"\n") <= _MAX_MATCHED_LINES
    }
    found = _ask_git(hard) if hard else {}
    return [found[number] if number in hard else _one_hunk(*pair) for number, pair in enumerate(pairs)]


def _ask_git(pairs: dict[int, tuple[bytes, bytes]]) -> dict[int, bytes]:
    files = {f"{side}/{number}": pair[at] for at, side in enumerate(("old", "new")) for number, pair in pairs.items()}
    result = git_on(files, "diff", "--no-index", "--text", "--no-renames", "old", "new")
    _, *parts = _HEADING.split(result.stdout)
    if result.returncode != 1 or len(parts) != 2 * len(pairs):
        message = f"git cannot compare files: {result.stderr.decode(errors='replace').strip()}"
        raise Problem("git_failed", message, fix="free some memory or disk space, and try again")
    return dict(zip(map(int, parts[::2]), parts[1::2], strict=True))


def _one_hunk(old: bytes, new: bytes) -> bytes:
    """All from the first line that differs to the last, with a line of context on each side."""
    if old == new:
        return b""
    start = old.rfind(b"\n", 0, _common_start(old, new)) + 1
    same = _common_start(old[start:][::-1], new[start:][::-1])
    cut = old.find(b"\n", len(old) - same)
    tail = old[cut + 1 :] if cut >= 0 else b""
    before = old[old.rfind(b"\n", 0, max(start - 1, 0)) + 1 : start]
    after = tail[: tail.find(b"\n") + 1 or len(tail)]
    old_part, new_part = (text[start : len(text) - len(tail)] for text in (old, new))
    first = old.count(b"\n", 0, start - len(before)) + 1
    sizes = (_line_count(before + part + after) for part in (old_part, new_part))
    heading = "@@ -{} +{} @@\n".format(*(f"{first},{size}" if size else "0,0" for size in sizes))
    return b"".join((heading.encode(), *map(_marked, (b" ", b"-", b"+", b" "), (before, old_part, new_part, after))))


def _common_start(one: bytes, other: bytes) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _line_count(text: bytes) -> int:
    return text.count(b"\n") + (text[-1:] not in (b"", b"\n"))


def _marked(mark: bytes, text: bytes) -> bytes:
    ending = b"\n" if text.endswith(b"\n") else b"\n\\ No newline at end of file\n"
    return text and mark + text.removesuffix(b"\n").replace(b"\n", b"\n" + mark) + ending
