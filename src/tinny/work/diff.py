"""Which files differ between two saved trees, as a person would count them."""

from __future__ import annotations

import stat

from tinny.work.saved.tree import REBUILT, Change, Entry, below, differing, ways_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tinny.work.saved.store import Store


def changed_files(store: Store, old: Entry | None, new: Entry | None, paths: Sequence[str] = ()) -> Iterator[Change]:
    """Those at or below `paths`, which are from the top; all if there are none.

    A folder counts only for its mode, or if it came or went empty. A `.git` is one thing, and what a tool rebuilds
    is nothing.
    """
    wanted, on_the_way = set(paths or ("",)), ways_to(paths)

    def walk(old: Entry | None, new: Entry | None, path: str, chosen: bool) -> Iterator[Change]:
        chosen = chosen or path in wanted
        if old == new or not (chosen or path in on_the_way):
            return
        if path.rpartition("/")[2] == ".git":
            if not (old and new and old.left_out != new.left_out):  # or else only tinny's way of keeping it changed
                yield Change(path, old, new)
            return
        old, new = (None if each and each.left_out == REBUILT else each for each in (old, new))
        before, after = differing(store, old, new)
        if old and new and old.is_folder and new.is_folder:
            own = Change(path, old, new) if old.mode != new.mode else None
        elif old and new and stat.S_ISDIR(old.mode) and stat.S_ISDIR(new.mode):  # one of them was not saved
            own, before, after = Change(path, old, new), {}, {}
        else:
            own = Change(path, None if before else old, None if after else new)
        if chosen and own and (own.old or own.new):
            yield own
        for name in sorted(before.keys() | after.keys()):
            yield from walk(before.get(name), after.get(name), below(path, name), chosen)

    return walk(old, new, "", False)


def status_of(change: Change) -> str:
    return "modified" if change.old and change.new else "added" if change.new else "deleted"
