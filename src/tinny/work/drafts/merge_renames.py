"""Pair removed files with the added ones that they became. Git judges the likeness, outside any repository."""

import os
from collections.abc import Callable

from tinny.work.saved.tree import Entry
from tinny.work.scratch_git import git_on

MAX_COMPARED_FILES, MAX_COMPARED_BYTES = 1000, 64 << 20


def find_renames(removed: dict[str, Entry], added: dict[str, Entry], read: Callable[[str], bytes]) -> dict[str, str]:
    """By old path, the new one. `read` takes a key. Past the limits, only exact renames are found."""
    olds, news = _by_content(removed), _by_content(added)
    same = olds.keys() & news.keys()
    found = {olds[key][0]: news[key][0] for key in same if len(olds[key]) == len(news[key]) == 1 and read(key)}
    for key in same:  # twins are told apart by their names
        before, after = _by_name(olds[key]), _by_name(news[key])
        found |= {before[name]: after[name] for name in before.keys() & after.keys()}
    rest = [
        {paths[0]: key for key, paths in side.items() if key not in same and not paths[1:]} for side in (olds, news)
    ]
    if not all(0 < len(side) <= MAX_COMPARED_FILES for side in rest):
        return found
    if sum(removed[path].size for path in rest[0]) + sum(added[path].size for path in rest[1]) > MAX_COMPARED_BYTES:
        return found
    return found | _similar(rest, read)


def _by_content(files: dict[str, Entry]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for path, entry in files.items():
        paths.setdefault(entry.key, []).append(path)
    return paths


def _by_name(paths: list[str]) -> dict[str, str]:
    """Those whose name no other has."""
    names: dict[str, str] = {}
    for path in paths:
        name = os.path.basename(path)
        names[name] = "" if name in names else path
    return {name: path for name, path in names.items() if path}


def _similar(sides: list[dict[str, str]], read: Callable[[str], bytes]) -> dict[str, str]:
    paths: dict[str, str] = {}  # by the number that stands for each
    files, budget = {}, MAX_COMPARED_BYTES  # an entry from git has no size
    for name, side in zip(("old", "new"), sides, strict=True):
        for path, key in side.items():
            file = f"{name}/{len(paths)}"
            paths[file], files[file] = path, read(key)
            if (budget := budget - len(files[file])) < 0:
                return {}
    listed = git_on(files, "diff", "--no-index", "-M", "-l0", "--diff-filter=R", "--name-status", "old", "new")
    return {paths[old]: paths[new] for _, old, new in map(str.split, listed.stdout.decode().splitlines())}
