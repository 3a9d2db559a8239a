"""Decide how two sets of changes to one tree go together. It reads and writes nothing itself."""

from __future__ import annotations

import stat
from collections.abc import Callable, Iterable

from tinny.base.record import Record
from tinny.work.saved.tree import Change, Entry, folders_above

# Takes the base, ours and theirs, all regular files. Returns one with their merged content, or None on a conflict.
MergeContent = Callable[[Entry, Entry, Entry], Entry | None]
# Takes removed and added files by path. Returns, by the old path, the new one of each that was renamed.
FindRenames = Callable[[dict[str, Entry], dict[str, Entry]], dict[str, str]]

BOTH_CHANGED = "changed on both sides"
BOTH_ADDED = "added on both sides"
REMOVED = "removed on one side and changed on the other"
RENAMED_TWICE = "renamed differently on each side"
NO_FOLDER = "a folder on one side and not on the other"


class Merge(Record):
    changes: tuple[Change, ...]  # what makes our tree the merged one; they count only if there is no conflict
    conflicts: dict[str, str]  # why, by path
    moved_to: tuple[str, ...] = ()  # the new paths of files that they renamed and we changed


def merge(
    ours: Iterable[Change], theirs: Iterable[Change], content: MergeContent, find: FindRenames = lambda *_: {}
) -> Merge:
    """Both are changes from the same base, as `tree.changes` gives them."""
    mine = {change.path: _bare(change) for change in ours}
    planned: dict[str, Change] = {}
    conflicts: dict[str, str] = {}
    other = {change.path: _bare(change) for change in theirs}
    we_moved, they_moved = _renames(mine, other, find), _renames(other, mine, find)
    settled: set[str] = set()
    for old, new in (we_moved | they_moved).items():
        sides = (mine[we_moved.get(old, old)].new, other[they_moved.get(old, old)].new)
        if old in we_moved and old in they_moved and we_moved[old] != new:
            conflicts[old] = RENAMED_TWICE
        elif all(sides):
            merged = merge_entry(mine[old].old, *sides, content)
            now = mine[new].new if new in mine else None
            if isinstance(merged, str):
                conflicts[new] = merged
            elif (old in we_moved or now in (None, merged)) and (old in they_moved or new not in other):
                settled |= {old, new}
                steps = (Change(old, mine[old].new, None), Change(new, now, merged))
                planned |= {step.path: step for step in steps if step.old != step.new}
    for change in (change for path, change in other.items() if path not in settled):
        now = mine[change.path].new if change.path in mine else change.old
        merged = merge_entry(change.old, now, change.new, content)
        if isinstance(merged, str):
            conflicts[change.path] = merged
        elif merged != now:
            planned[change.path] = Change(change.path, now, merged)

    # One side may have taken away a folder in which the other has put something.
    after = mine | planned
    for path in [path for path, change in after.items() if change.new and path not in conflicts]:
        for folder in (after[above] for above in folders_above(path) if above in after):
            if folder.new and not folder.new.is_folder:
                conflicts.setdefault(folder.path, NO_FOLDER)
            elif folder.new is None and folder.path in mine and mine[folder.path].new is None:
                planned[folder.path] = Change(folder.path, None, folder.old)
            elif folder.new is None:
                planned.pop(folder.path, None)
    moved_to = tuple(new for old, new in they_moved.items() if old in settled and old in planned)
    return Merge(tuple(planned[path] for path in sorted(planned)), conflicts, moved_to)


def _renames(side: dict[str, Change], other: dict[str, Change], find: FindRenames) -> dict[str, str]:
    """Those of one side that matter, since the other has touched the old path too."""
    removed = {path: c.old for path, c in side.items() if c.old and not c.new and _is_plain(c.old)}
    touched = {path for path in removed.keys() & other.keys() if other[path].new is None or _is_plain(other[path].new)}
    added = {path: c.new for path, c in side.items() if c.new and not c.old and _is_plain(c.new)}
    # All that were removed take part, or a file could be taken for the successor of its twin.
    return {old: new for old, new in find(removed, added).items() if old in touched} if touched and added else {}


def _is_plain(entry: Entry | None) -> bool:
    return entry is not None and stat.S_ISREG(entry.mode) and not entry.left_out


def merge_entry(
    base: Entry | None, ours: Entry | None, theirs: Entry | None, content: MergeContent
) -> Entry | str | None:
    """What one path becomes, or why that cannot be decided."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if ours is None or theirs is None:
        return REMOVED
    if ours.is_folder and theirs.is_folder:
        return ours
    if base is None:
        return BOTH_ADDED
    if not all(stat.S_ISREG(entry.mode) and not entry.left_out for entry in (base, ours, theirs)):
        return BOTH_CHANGED
    mode = base.mode ^ ((base.mode ^ ours.mode) | (base.mode ^ theirs.mode))  # each bit that either side turned
    if theirs.key in (base.key, ours.key):
        return ours.replace(mode=mode)
    merged = theirs if ours.key == base.key else content(base, ours, theirs)
    return merged.replace(mode=mode) if merged else BOTH_CHANGED


def _bare(change: Change) -> Change:
    """A folder counts by its mode alone, since what it holds has changes of its own."""
    old, new = (Entry(entry.mode) if entry and entry.is_folder else entry for entry in (change.old, change.new))
    return Change(change.path, old, new)
