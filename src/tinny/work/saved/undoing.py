"""Decide what undoing a run does to the files, from three trees: before it, after it, and now."""

from __future__ import annotations

import stat
from collections.abc import Callable, Sequence

from tinny.work.saved.store import Store
from tinny.work.saved.tree import (
    GIT,
    LARGE,
    REBUILT,
    SPECIAL,
    UNREADABLE,
    Change,
    Entry,
    below,
    children,
    differing,
    folders_above,
    ways_to,
)

_WHAT = {
    REBUILT: "a folder that a tool rebuilds",
    GIT: "a repository's own folder",
    LARGE: "too large for a checkpoint",
    UNREADABLE: "not readable",
    SPECIAL: "a socket, pipe or device",
}


class FilePlan:
    """`paths` limit it. `is_newer` tells whether a file was written after the run, for those that `after` lacks.

    `resuming` says that an earlier try was cut short, so that what is missing or half made is that try's doing.
    """

    def __init__(self, store: Store, paths: Sequence[str], is_newer: Callable[[str], bool], *, resuming: bool) -> None:
        self._store, self._is_newer, self._resuming = store, is_newer, resuming
        self._paths, self._on_the_way = set(paths or [""]), ways_to(paths)
        self.changes: list[Change] = []  # from now to before
        self.changed_later: list[str] = []
        self.cannot: dict[str, str] = {}  # why
        self.closed: list[str] = []  # what the run made unreadable. It has to be opened, and planned again

    def add(self, path: str, before: Entry | None, after: Entry | None, now: Entry | None, blind: bool = False) -> None:
        """`blind` is for what lay in a folder that the run left unreadable."""
        chosen = "" in self._paths or not self._paths.isdisjoint((path, *folders_above(path)))
        if not (chosen or path in self._on_the_way):
            return
        if before == now or (before == after and not blind):
            return
        if before and before.left_out:
            if chosen and not (now and now.left_out == before.left_out):
                self.cannot[path] = f"it was {_WHAT[before.left_out]}, so it was not saved"
            return
        if blind or (after and after.left_out == UNREADABLE):
            if now and not now.is_folder and not now.left_out and self._is_newer(path):
                return self.changed_later.append(path)
            after, blind = now, True
        if before and now and before.is_folder and now.is_folder:
            if chosen and now.mode != before.mode:
                self._add_mode(path, before, after, now)
        elif after and now and now.left_out == GIT:  # the run's end may have saved it as files
            self.cannot[path] = "the run made this repository, and it stays with its commits: remove it yourself"
            return
        elif not self._is_as_left(after, now):
            return self.changed_later.append(path)
        elif now and now.left_out == UNREADABLE:
            self.closed.append(path)
            return self.changes.append(Change(path, now, before))
        elif now and now.left_out and now.left_out != SPECIAL:
            then = "move it away, and undo again" if before else "remove it yourself"
            self.cannot[path] = f"it is {_WHAT[now.left_out]}, and undo removes only what it has saved: {then}"
            return
        elif chosen or (before and before.is_folder):
            return self._add_replacement(Change(path, now, before), after, blind)
        self._add_content(path, before, after, now, blind)

    def _add_mode(self, path: str, before: Entry, after: Entry | None, now: Entry) -> None:
        ends = (before.mode, after.mode if after else 0, stat.S_IFDIR)
        if (after and now.mode == after.mode) or (self._resuming and now.mode in [e | stat.S_IRWXU for e in ends]):
            self.changes.append(Change(path, now, before))
        elif after and after.mode != before.mode:
            self.changed_later.append(path)

    def _add_replacement(self, change: Change, after: Entry | None, blind: bool) -> None:
        """A folder can go only if all that it holds does."""
        start = len(self.changes)
        self.changes.append(change)
        held = self._add_content(change.path, change.new, after, change.old, blind)
        going = {each.path for each in self.changes[start:]} if held else set()
        if not going.issuperset(held):
            del self.changes[start]
            if change.new:
                self.cannot[change.path] = "a folder is there now, with files that undo leaves alone"

    def _add_content(
        self, path: str, before: Entry | None, after: Entry | None, now: Entry | None, blind: bool
    ) -> list[str]:
        """Returns the paths that the folder holds now."""
        if not ((before and before.is_folder) or (now and now.is_folder)):
            return []
        old, new = differing(self._store, before, now)
        left = children(self._store, after)
        held = left.copy() if now == after else children(self._store, now)
        if path.rpartition("/")[2] == ".git" and now and after and not blind and not self._resuming:
            # Half a repository is of no use. `git status` rewrites the index, so that alone is no change.
            left |= {name: entry for name, entry in held.items() if name == "index"}
            if left != held:
                self.changed_later.append(path)
                return [below(path, name) for name in held]
        for name in sorted(old.keys() | new.keys()):
            self.add(below(path, name), old.get(name), left.get(name), held.get(name), blind)
        return [below(path, name) for name in held]

    def _is_as_left(self, after: Entry | None, now: Entry | None) -> bool:
        if now is None:
            return after is None or self._resuming or bool(after.left_out)
        return now == after or bool(after and after.is_folder and now.is_folder)
