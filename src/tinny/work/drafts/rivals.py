"""Which drafts can no longer be landed once another has been."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from tinny.work.drafts.landing import Landing
from tinny.work.saved.tree import folders_above

SURE_PAIRS, MAX_PAIRS = 200, 1000

Pair = tuple[str, str]
# By pair of names, why each path conflicts; and the drafts that were not compared with all that they meet.
Rivalry = tuple[dict[Pair, dict[str, str]], set[str]]


def conflicts_between(landings: Mapping[str, Landing], wanted: Collection[str]) -> Rivalry:
    """Of the `wanted` drafts with any other."""
    pairs = (pair for pair in _meeting(landings) if pair[0] in wanted or pair[1] in wanted)
    return compare_pairs(pairs, lambda first, second: landings[second].conflicts_after(landings[first]))


def compare_pairs(pairs: Iterable[Pair], compare: Callable[[str, str], dict[str, str]]) -> Rivalry:
    """Each file of a pair costs a run of git. So beyond `SURE_PAIRS`, only a draft's first conflict is looked for."""
    found: dict[Pair, dict[str, str]] = {}
    contested, unchecked, compared = set[str](), set[str](), 0
    for pair in pairs:
        if compared >= (SURE_PAIRS if contested.issuperset(pair) else MAX_PAIRS):
            unchecked.update(pair)
            continue
        compared += 1
        if conflicts := compare(*pair):
            found[pair] = conflicts
            contested.update(pair)
    return found, unchecked


def _meeting(landings: Mapping[str, Landing]) -> Iterator[Pair]:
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
