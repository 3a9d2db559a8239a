"""What a draft did in one of its repositories."""

from __future__ import annotations

from functools import cached_property

from tinny.guest.git_side import Side, State
from tinny.host.git import Repository
from tinny.work.drafts.private import start_of
from tinny.work.git.host_side import host_side
from tinny.work.git.merge import REMOTES


class DraftHistory:
    def __init__(self, private: Repository) -> None:
        self.private = private
        self._at_start = private.replace(git_dir=start_of(private), common_dir=start_of(private))
        with host_side(private) as side:
            self.now: State = side.read(with_index=False)
            with host_side(self._at_start) as start:
                self.start: State = start.read(with_index=False)
            new = dict(self.now.refs.items() - self.start.refs.items())
            new |= {f"refs/stash/{n}": tip for n, tip in enumerate(self.now.stashes) if tip not in self.start.stashes}
            # The branches, tags and stashes that landing HEAD would not bring along.
            self.others = {
                name: tip
                for name, tip in sorted(new.items())
                if not name.startswith((REMOTES, "refs/tinny/pins/", "refs/tinny-undo/"))
                and (name.startswith("refs/tags/") or _count(side, tip, self.now.tip))
            }
            self.commits = _count(side, self.now.tip, self.start.tip)

    @cached_property
    def first_index(self) -> dict[str, str]:
        """`now` and `start` come without theirs, which is slow to read and seldom needed."""
        with host_side(self._at_start) as start:
            return start.read().index or {}

    @property
    def moved(self) -> bool:
        return self.now.tip not in ("", self.start.tip)

    def subjects(self, limit: int) -> list[str]:
        """Of its newest commits, each after its short id."""
        if not self.commits:
            return []
        span = [self.now.tip, *([f"^{self.start.tip}"] if self.start.tip else [])]
        with host_side(self.private) as side:
            listed = side.git("rev-list", f"-{limit}", "--format=%h %s", *span, "--")
        return listed.split("\n")[1::2]


def _count(side: Side, tip: str, known: str) -> int:
    return int(side.git("rev-list", "--count", tip, *([f"^{known}"] if known else []), "--")) if tip else 0
