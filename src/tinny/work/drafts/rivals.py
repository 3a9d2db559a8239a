"""Which drafts can no longer be landed once another has been."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from tinny.work.drafts.landing import Landing
from tinny.work.saved.tree import folders_above

MAX_PAIRS = 1000


def conflicts_between(landings: Mapping[str, Landing]) -> tuple[dict[tuple[str, str], dict[str, str]], set[str]]:
    """By pair of names, why each path conflicts; and the drafts that were not compared with all that they meet."""
    found, unchecked = {}, set[str]()
    for number, (first, second) in enumerate(_meeting(landings)):
        if number >= MAX_PAIRS:
            unchecked |= {first, second}
        elif conflicts := landings[second].conflicts_after(landings[first]):
            found[first, second] = conflicts
    return found, unchecked


def _meeting(landings: Mapping[str, Landing]) -> Iterator[tuple[str, str]]:
    """The pairs of which one replaces or removes a path that the other touches or needs as a folder."""
    replacing, needing = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for name, landing in landings.items():
        for path, change in landing.touched.items():
            replacing_it = not (change.new and change.new.is_folder)
            (replacing if replacing_it else needing)[path].add(name)
            for folder in folders_above(path):
                needing[folder].add(name)
    groups = {(frozenset(names), frozenset(names | needing[path])) for path, names in replacing.items()}
    pairs = {(min(one, other), max(one, other)) for some, all_ in groups for one in some for other in all_ - {one}}
    yield from sorted(pairs)
