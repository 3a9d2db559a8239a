"""A saved folder as a tree of entries, each named by the hash of its content, and how two trees differ."""

from __future__ import annotations

import os
import stat

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from tinny.work.saved.store import Store

# Why something was left out. Only its mode is known then.
REBUILT, GIT, LARGE, UNREADABLE, SPECIAL = "rebuilt", "git", "large", "unreadable", "special"


class Entry(Record):
    mode: int  # kind and permissions, as in `st_mode`
    key: str = ""  # in the store: a file's bytes, a link's target or a folder's listing
    size: int = 0  # of a file
    left_out: str = ""

    def __init__(self, mode: int, key: str = "", size: int = 0, left_out: str = "") -> None:
        """There is one for each file, and this is several times as quick as a record's own."""
        self.__dict__.update(mode=mode, key=key, size=size, left_out=left_out)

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
    return _parsed(_lines(store, entry))


def differing(store: Store, old: Entry | None, new: Entry | None) -> tuple[dict[str, Entry], dict[str, Entry]]:
    """The children of each, less those that are the same in both."""
    before, after = _lines(store, old), _lines(store, new)
    if before and after:
        before, after = [*{*before}.difference(after)], [*{*after}.difference(before)]
    return _parsed(before), _parsed(after)


def _lines(store: Store, entry: Entry | None) -> list[str]:
    return os.fsdecode(store.read(entry.key)).split("\0")[:-1] if entry and entry.is_folder else []


def _parsed(lines: list[str]) -> dict[str, Entry]:
    rows = (line.split(" ", 4) for line in lines)
    return {name: Entry(int(mode, 8), key, int(size), left_out) for mode, key, size, left_out, name in rows}


class Lookup:
    """Finds paths in the tree `top`, and reads each folder only once."""

    def __init__(self, top: Entry | None) -> None:
        self._top = top
        self._folders: dict[str, dict[str, Entry]] = {}

    def entry(self, store: Store, path: str) -> Entry | None:
        entry, folder = self._top, ""
        for name in path.split("/") if path else ():
            entry, folder = self._listed(store, folder, entry).get(name), below(folder, name)
        return entry

    def children(self, store: Store, path: str) -> dict[str, Entry]:
        return self._listed(store, path, self.entry(store, path))

    def _listed(self, store: Store, path: str, entry: Entry | None) -> dict[str, Entry]:
        if path not in self._folders:
            self._folders[path] = children(store, entry)
        return self._folders[path]


def changes(store: Store, old: Entry | None, new: Entry | None, path: str = "") -> Iterator[Change]:
    """Each path that differs, a folder before what it holds. A folder itself differs only by its mode or kind."""
    if old == new:
        return
    if not (old and new and old.is_folder and new.is_folder and old.mode == new.mode):
        yield Change(path, old, new)
    before, after = differing(store, old, new)
    for name in sorted(before.keys() | after.keys()):
        yield from changes(store, before.get(name), after.get(name), below(path, name))


def below(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def folders_above(path: str) -> Iterator[str]:
    """Nearest first, and without the top."""
    while path := path.rpartition("/")[0]:
        yield path


def ways_to(paths: Iterable[str]) -> set[str]:
    """The folders above them, with the top."""
    return {"", *(folder for path in paths for folder in folders_above(path))}
