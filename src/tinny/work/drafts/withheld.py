"""What of a draft's files is never landed: the parts of a repository that make git run a program or look elsewhere."""

from __future__ import annotations

import stat
from collections.abc import Iterable
from functools import cache

from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, children, entry_at, folders_above

_NEVER = frozenset("config config.worktree commondir hooks rebase-merge rebase-apply sequencer".split())
_ALTERNATES = ("objects/info/alternates", "objects/info/http-alternates")


def withheld(store: Store, top: Entry, changes: Iterable[Change]) -> set[str]:
    """The paths among `changes`, which lead to the tree `top`."""

    @cache
    def is_git_dir(folder: str) -> bool:
        names = {name.lower() for name in children(store, entry_at(store, top, folder))}
        looks_so = "head" in names and ("commondir" in names or {"objects", "refs"} <= names)
        return looks_so or folder.rpartition("/")[2] == ".git"

    def is_withheld(path: str, new: Entry) -> bool:
        names = path.split("/")
        if any(name != ".git" and name.lower() == ".git" for name in names):  # the user's own, where case is ignored
            return True
        if names[-1] == ".git":
            return not new.is_folder
        inner = [path.removeprefix(f"{f}/").lower() for f in (*folders_above(path), "") if is_git_dir(f)]
        return any(stat.S_ISLNK(new.mode) or each.split("/")[0] in _NEVER or each in _ALTERNATES for each in inner)

    return {change.path for change in changes if change.new and is_withheld(change.path, change.new)}
