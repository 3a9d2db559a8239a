"""As much of the difference between two saved trees as a page can hold, with flagged files first."""

import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tinny.dock.review.flags import LABELS, Flag, flags_of
from tinny.work.diff import changed_files, status_of
from tinny.work.diff_patch import FileDiff, diff_trees
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Entry

MAX_PROMPTS, MAX_FILES, MAX_LINES = 30, 300, 6000  # for one resident or draft
MAX_PAGE_PROMPTS, MAX_PAGE_FILES, MAX_PAGE_LINES = 600, 3000, 40_000
MAX_FILE_LINES, MAX_LINE_CHARACTERS = 1000, 400
_ROW_CHARACTERS = 120  # a line that wraps takes more room
_RANKS = {kind: rank for rank, kind in enumerate(LABELS)}


@dataclass(frozen=True)
class File:
    path: str  # from the top of the project
    status: str  # added, modified or deleted
    insertions: int
    deletions: int
    note: str  # what lines do not tell, such as "binary, 1.0 KiB -> 2.0 KiB"
    flags: list[Flag]
    lines: list[str] = field(repr=False)  # of its hunks
    lines_left_out: int
    lines_shortened: int


@dataclass(frozen=True)
class Diff:
    files: list[File]
    changed: int  # how many files, with those that were left out
    flagged: dict[str, list[str]]  # the paths of those too, by kind of flag
    command: list[str]  # that shows it all


@dataclass
class Room:
    """What is left of one resident's or draft's share of the page."""

    prompts: int
    files: int
    lines: int

    @classmethod
    def one_of(cls, shares: int) -> "Room":
        limits = ((MAX_PROMPTS, MAX_PAGE_PROMPTS), (MAX_FILES, MAX_PAGE_FILES), (MAX_LINES, MAX_PAGE_LINES))
        return cls(*(max(min(own, page // shares), 1) for own, page in limits))


@dataclass
class Differ:
    """Makes the diffs of one resident or draft."""

    room: Room
    checked_by: set[str] = field(default_factory=set)  # the real paths that its checks name

    def diff(
        self,
        root: str,
        store: Store,
        trees: tuple[Entry, Entry],
        command: list[str],
        *,
        repositories: Iterable[str] = (),
        urgent: Collection[str] = (),
    ) -> Diff:
        """`repositories` are the work trees below `root`. `urgent` paths come before all others."""
        statuses = {change.path: status_of(change) for change in changed_files(store, *trees)}
        flags = flags_of(root, statuses, {root, *repositories}, self.checked_by)
        ranks = {path: _RANKS[its[0].kind] for path, its in flags.items()} | dict.fromkeys(urgent, -1)
        chosen = sorted(statuses, key=lambda path: ranks.get(path, len(_RANKS)))[: self.room.files]
        self.room.files -= len(chosen)
        found = diff_trees(store, *trees, chosen) if chosen else ()
        wanted = set(chosen)  # a folder whose mode changed brings along what it holds
        hunks = {each.path: (each.replace(patch=b""), *_hunks(each.patch)) for each in found if each.path in wanted}
        files = [self._file(*hunks[path], flags.get(path, [])) for path in chosen]
        flagged: dict[str, list[str]] = {}
        for path, its in flags.items():
            for flag in its:
                flagged.setdefault(flag.kind, []).append(path)
        return Diff(files, len(statuses), flagged, command)

    def _file(self, found: FileDiff, raw: list[bytes], total: int, flags: list[Flag]) -> File:
        lines, long = [], 0
        for text in (line.decode(errors="surrogateescape") for line in raw):
            if self.room.lines <= 0:
                break
            long += (is_long := len(text) > MAX_LINE_CHARACTERS)
            lines.append(f"{text[:MAX_LINE_CHARACTERS]}…" if is_long else text)
            self.room.lines -= 1 + len(ascii(lines[-1])) // _ROW_CHARACTERS
        counts = found.insertions, found.deletions
        return File(found.path or ".", found.status, *counts, _note(found), flags, lines, total - len(lines), long)


def _note(found: FileDiff) -> str:
    old, new = found.old_mode or 0, found.new_mode or 0
    if stat.S_ISLNK(new or old):
        return "link"
    return found.note or ("executable" if not old and new & stat.S_IXUSR else "")


def _hunks(patch: bytes) -> tuple[list[bytes], int]:
    """The first lines of a file's hunks, and how many there are. A file that became a link has two sections."""
    sections = (section.partition(b"\n@@ ") for section in patch.removesuffix(b"\n").split(b"\ndiff --git "))
    body = b"\n".join(b"@@ " + hunks for _, found, hunks in sections if found)
    lines = body.split(b"\n", MAX_FILE_LINES)[:MAX_FILE_LINES] if body else []
    return [line[: 4 * MAX_LINE_CHARACTERS + 4] for line in lines], body.count(b"\n") + bool(body)
