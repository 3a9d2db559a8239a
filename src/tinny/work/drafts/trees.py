"""Saved trees as a draft has them: with nothing in them that was left out."""

from __future__ import annotations

from tinny.work.saved.tree import Entry, below, children, listing, ways_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tinny.work.saved.store import Store


def without(store: Store, top: Entry, paths: Iterable[str]) -> Entry:
    gone = set(paths)
    on_the_way = ways_to(gone)

    def pruned(folder: Entry, path: str) -> Entry:
        kept = {name: entry for name, entry in children(store, folder).items() if below(path, name) not in gone}
        kept |= {name: pruned(kept[name], below(path, name)) for name in kept if below(path, name) in on_the_way}
        return folder.replace(key=store.put(listing(kept)))

    return pruned(top, "") if gone else top
