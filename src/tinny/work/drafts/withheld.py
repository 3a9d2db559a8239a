"""What of a draft's files is never landed: the parts of a repository that make git run a program or look elsewhere."""

from __future__ import annotations

import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache

from tinny.base.files import MAX_CONFIG_BYTES
from tinny.work.git_search import looks_like_git_dir
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, Lookup, folders_above

_NEVER = frozenset("config config.worktree commondir hooks rebase-merge rebase-apply sequencer".split())
_ALTERNATES = ("objects/info/alternates", "objects/info/http-alternates")
_NAMES_SHA256 = re.compile(rb'(?im)^[ \t]*objectformat *= *"?sha256\b')
_SHA256_CONFIG = b"[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"


def withheld(store: Store, top: Entry, changes: Iterable[Change]) -> set[str]:
    """The paths among `changes`, which lead to the tree `top`."""
    tree = Lookup(top)

    @cache
    def is_git_dir(folder: str) -> bool:
        names = {name.lower() for name in tree.children(store, folder)}
        return looks_like_git_dir(names) or folder.rpartition("/")[2] == ".git"

    def is_withheld(path: str, new: Entry) -> bool:
        names = path.split("/")
        if any(name != ".git" and name.lower() == ".git" for name in names):  # the user's own, where case is ignored
            return True
        if names[-1] == ".git":
            return not new.is_folder
        inner = [path.removeprefix(f"{f}/").lower() for f in (*folders_above(path), "") if is_git_dir(f)]
        return any(stat.S_ISLNK(new.mode) or each.split("/")[0] in _NEVER or each in _ALTERNATES for each in inner)

    return {change.path for change in changes if change.new and is_withheld(change.path, change.new)}


def landable(store: Store, changes: Iterable[Change], held: set[str]) -> Iterator[Change]:
    """The changes that land. A new SHA-256 repository gets a config that says only that, or git could not read it."""
    for change in changes:
        folder, _, name = change.path.rpartition("/")
        if change.path not in held:
            yield change
        elif name == "config" and folder not in held and not change.old and (new := change.new):
            is_plain = stat.S_ISREG(new.mode) and new.key and new.size <= MAX_CONFIG_BYTES
            if is_plain and _NAMES_SHA256.search(store.read(new.key)):
                yield change.replace(new=new.replace(key=store.put(_SHA256_CONFIG), size=len(_SHA256_CONFIG)))
