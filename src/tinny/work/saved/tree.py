"""A saved folder as a tree of entries, each named by the hash of its content, and how two trees differ."""

from __future__ import annotations

import os
import stat

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from tinny.work.saved.store import Store

# Why something was left out. Only its mode is known then.
REBUILT, GIT, LARGE, UNREADABLE, SPECIAL = "rebuilt", "git", "large", "unreadable", "special"


class Entry(Record):
    mode: int  # kind and permissions, as in `st_mode`
    key: str = ""  # in the store: a file's bytes, a link's target or a folder's listing
    size: int = 0  # of a file
    left_out: str = ""

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder whose content was saved."""
        return stat.S_ISDIR(self.mode) and not self.left_out


class Change(Record):
    path: str  # from the top of the tree, which is ""
    old: Entry | None
    new: Entry | None


def listing(entries: Mapping[str, Entry]) -> bytes:
    lines = (f"{e.mode:o} {e.key} {e.size} {e.left_out} {name}\0" for name, e in sorted(entries.items()))
    return os.fsencode("".join(lines))


def children(store: Store, entry: Entry | None) -> dict[str, Entry]:
    """What a saved folder holds. Anything else holds nothing."""
    if entry is None or not entry.is_folder:
        return {}
    rows = (line.split(" ", 4) for line in os.fsdecode(store.read(entry.key)).split("\0")[:-1])
    return {name: Entry(int(mode, 8), key, int(size), left_out) for mode, key, size, left_out, name in rows}


def entry_at(store: Store, top: Entry, path: str) -> Entry | None:
    entry: Entry | None = top
    for name in path.split("/") if path else ():
        entry = children(store, entry).get(name)
    return entry


def changes(store: Store, old: Entry | None, new: Entry | None, path: str = "") -> Iterator[Change]:
    """Each path that differs, a folder before what it holds. A folder itself differs only by its mode or kind."""
    if old == new:
        return
    if not (old and new and old.is_folder and new.is_folder and old.mode == new.mode):
        yield Change(path, old, new)
    before, after = children(store, old), children(store, new)
    for name in sorted(before.keys() | after.keys()):
        yield from changes(store, before.get(name), after.get(name), below(path, name))


def below(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def is_in(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")
