"""Walk a tree as git sees it: without what `.gitignore` and its like leave out."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tinny.base.files import read_bytes
from tinny.base.paths import parents
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.pie.tools.globs import Matcher, glob_matcher

IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore")  # the later ones overrule


class Rule(Record):
    start: int  # where, in an absolute path, the part below the rule's folder begins
    matches: Matcher
    hides: bool
    folders_only: bool


class Ignores(Record):
    rules: tuple[Rule, ...] = ()  # the first that matches decides

    def within(self, folder: str) -> Ignores:
        """These rules, and those that `folder` adds."""
        rules = [rule for name in IGNORE_FILES for rule in _rules(folder, name)]
        return Ignores((*reversed(rules), *self.rules)) if rules else self

    def hides(self, path: str, is_folder: bool) -> bool:
        for rule in self.rules:
            if (is_folder or not rule.folders_only) and rule.matches(path[rule.start :]):
                return rule.hides
        return False


def up_to_repository(folder: str) -> list[str]:
    """`folder` and those above it, as far as the root of its repository if it is in one."""
    chain = [folder, *parents(folder)]
    return next((chain[: at + 1] for at, one in enumerate(chain) if os.path.exists(f"{one}/.git")), chain)


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def walk(root: str) -> Iterator[os.DirEntry[str]]:
    """No link is followed."""
    ignores = Ignores()
    for folder in reversed(up_to_repository(root)):
        ignores = ignores.within(folder)
    stack = [(entry, ignores) for entry in reversed(entries(root))]
    while stack:
        entry, ignores = stack.pop()
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name == ".git" or ignores.hides(entry.path, is_folder):
            continue
        yield entry
        if is_folder:
            inner = (Ignores() if os.path.exists(f"{entry.path}/.git") else ignores).within(entry.path)
            stack += [(child, inner) for child in reversed(entries(entry.path))]


def _rules(folder: str, name: str) -> Iterator[Rule]:
    try:
        data = read_bytes(os.path.join(folder, name)) or b""
    except Problem:
        return
    for line in data.decode("utf-8-sig", "surrogateescape").splitlines():
        line = line if line.endswith("\\ ") else line.rstrip(" ")
        if not line.startswith("#") and (glob := line.removeprefix("!").removesuffix("/")):
            yield Rule(len(folder.rstrip("/")) + 1, glob_matcher(glob, braces=False), line[0] != "!", line[-1] == "/")
