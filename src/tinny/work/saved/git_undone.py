"""What an undo does in one repository. It stands apart from `git_undoing.py`, which most undos never load."""

from __future__ import annotations

from tinny.base.record import Record


class GitUndo(Record):
    folder: str  # of the repository, in the project
    head: tuple[str, str] | None  # from and to: a branch's name or a commit
    branches: dict[str, tuple[str, str]]  # from and to; empty for no such branch
    index: list[str]  # the paths whose entries change
    left: dict[str, str]  # what stays as it is, and why

    @property
    def moves(self) -> bool:
        return bool(self.head or self.branches or self.index)
