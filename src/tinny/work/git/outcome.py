"""What came back from git in a box."""

from __future__ import annotations

from tinny.base.record import Record
from tinny.base.text import first_few

_NAMED_SETTINGS = 6


class Conflict(Record):
    what: str  # a branch or tag, `HEAD`, or `the index`
    why: str
    kept: str  # the ref under refs/tinny/ that holds the box's side


class GitOutcome(Record):
    """Of one repository. Names and subjects were written in a box: pass them through `printable`."""

    work_tree: str
    commits: tuple[tuple[str, str], ...] = ()  # the id and subject of each that is new on a branch, oldest first
    branches: tuple[str, ...] = ()  # those that the box made or moved
    conflicts: tuple[Conflict, ...] = ()
    unfinished: tuple[str, ...] = ()  # what has not come back, and what to do about it
    dropped: tuple[str, ...] = ()  # the config keys and `hooks/NAME` that the box set, which never come back

    def since(self, earlier: GitOutcome | None) -> GitOutcome:
        """What is new after an `earlier` outcome of the same box."""
        if earlier is None:
            return self
        known = {*earlier.commits, *earlier.conflicts}
        return self.replace(
            commits=tuple(commit for commit in self.commits if commit not in known),
            conflicts=tuple(conflict for conflict in self.conflicts if conflict not in known),
            dropped=() if self.dropped == earlier.dropped else self.dropped,
        )

    @property
    def warnings(self) -> list[str]:
        """What the user must be told, one line each."""
        told = [f"{each.what} {each.why}; the box's version is kept as {each.kept}" for each in self.conflicts]
        if self.dropped:
            names = first_few(list(self.dropped), _NAMED_SETTINGS)
            told.append(f"config and hooks do not leave a box; set these yourself if you want them: {names}")
        return [f"git in {self.work_tree}: {line}" for line in (*told, *self.unfinished)]
