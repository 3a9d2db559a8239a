"""Which changed files the host would run unasked. The knowledge is in `config/data/host_runs.txt`."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.files import list_folder, read_text
from tinny.base.paths import is_within, package_path
from tinny.host.git import repository_at
from tinny.work.git_search import changed_since

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tinny.base.cache import Watch

_GIT_PATH_KEYS = ("core.hookspath", "core.fsmonitor")


def among_files(root: str, paths: Iterable[str], work_trees: Iterable[str]) -> dict[str, str]:
    """By path from `root`, what would run it. `work_trees` are the real paths of the repositories there."""
    rules = [(rule.split("/"), why) for rule, why in _rules() if rule[0] != "+"]
    by_git = [path for work_tree in work_trees for path in _named_by_git(work_tree)]
    starting: dict[str, list[tuple[list[str], str]]] = {}  # by name, as most come up again and again
    exact = {parts[0] for parts, _ in rules}
    wild = [first for first in exact if "*" in first]
    found = {}
    for path in paths:
        names, real = path.lower().split("/"), f"{root}/{path}".lower()
        for at, name in enumerate(names):
            if name not in starting:
                is_known = name in exact or any(_fits(name, first) for first in wild)
                starting[name] = [rule for rule in rules if _fits(name, rule[0][0])] if is_known else []
            for parts, why in starting[name]:
                # A link that stands for a folder on the way counts too.
                if all(map(_fits, names[at:], parts)):
                    found[path] = why
        if any(is_within(real, named) or is_within(named, real) for named in by_git):
            found[path] = "git"
    return found


def among_rebuilt(root: str, folders: Iterable[str], since: int) -> dict[str, str]:
    """The same for folders that no checkpoint holds, going by when each file last changed."""
    folders = [folder for folder in folders if not folder.endswith("__pycache__")]
    rules = [(rule[1:].split("/"), why) for rule, why in _rules() if rule[0] == "+"] if folders else []
    found: dict[str, str] = {}
    for folder in folders:
        for parts, why in rules:
            found |= dict.fromkeys(_changed_below(root, folder, parts, since), why)
    return found


def _changed_below(root: str, folder: str, parts: list[str], since: int) -> list[str]:
    changed = []
    try:
        for name in os.listdir(f"{root}/{folder}"):
            if _fits(name.lower(), parts[0]):
                facts = os.lstat(real := f"{root}/{folder}/{name}")
                if parts[1:] and not os.path.islink(real):
                    changed += _changed_below(root, f"{folder}/{name}", parts[1:], since)
                elif parts[1:] and "/" not in (target := os.readlink(real)) and _fits(target.lower(), parts[0]):
                    continue  # as `lib64` or `libz.so`: what it leads to is looked at under its own name
                elif changed_since(facts, since) and name != "__pycache__":
                    changed.append(f"{folder}/{name}")
    except OSError:
        pass  # no folder, or one that is being rebuilt
    return changed


def _fits(name: str, pattern: str) -> bool:
    start, star, end = pattern.partition("*")
    return name.startswith(start) and name[len(start) :].endswith(end) if star else name == pattern


def _rules() -> list[tuple[str, str]]:
    rules, why = [], ""
    for line in (read_text(package_path("config", "data", "host_runs.txt")) or "").splitlines():
        if line.startswith("["):
            why = line[1:-1]
        elif line and not line.startswith("#"):
            rules.append((line.lower(), why))
    return rules


def _named_by_git(work_tree: str) -> list[str]:
    """In lower case: its hooks path, its included config, and what its hooks are links to."""
    repository = repository_at(work_tree)
    if repository is None or repository.foreign:
        return []

    def look(watch: Watch) -> list[str]:
        from tinny.host.git_config import read_config

        entries = read_config(watch, repository.git_dir, repository.common_dir)
        hooks = watch(f"{repository.common_dir}/hooks")
        named = [os.path.expanduser(each.value) for each in entries if each.key in _GIT_PATH_KEYS and each.value]
        named += [each.origin for each in entries]
        named += [hooks, *(f"{hooks}/{name}" for name in list_folder(hooks))]
        paths = {
            way(os.path.join(work_tree, name)) for name in set(named) for way in (os.path.normpath, os.path.realpath)
        }
        return sorted(path.lower() for path in paths if not is_within(work_tree, path))

    return cached("git-runs", (work_tree, repository.git_dir), look)
