"""Find the repositories in a folder that can be found without a walk through all of it."""

from __future__ import annotations

import os

from tinny.host.git import Repository, has_dot_git, repository_at
from tinny.host.git_ledger import guarded_before

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_NAMES = 2000
_SKIPPED = frozenset((".git", ".venv", "node_modules", "target", "__pycache__"))  # a tool makes these again


def repositories_in(folder: str, known: Repository | None, depth: int, met: Iterable[str] = ()) -> list[Repository]:
    """`known`, those in `met` or down to `depth` folders below `folder`, those guarded before, and all submodules."""
    found = {each.work_tree: each for each in (known, *known.submodules)} if known else {}
    earlier = (path.removesuffix("/.git") for path in guarded_before(folder) if path.endswith("/.git"))
    for work_tree in sorted({*_folders(folder, depth), *met, *earlier, *(known.inner_work_trees if known else ())}):
        is_new = work_tree not in found and has_dot_git(work_tree) and os.path.realpath(work_tree) == work_tree
        if is_new and (repository := repository_at(work_tree)):
            found |= {each.work_tree: each for each in (repository, *repository.submodules)}
    return list(found.values())


def _folders(top: str, depth: int) -> list[str]:
    found, level, budget = [top], [top], MAX_NAMES
    for _ in range(depth):
        start = len(found)
        for folder in level:
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if (budget := budget - 1) < 0:
                            return found
                        if entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED:
                            found.append(entry.path)
            except OSError:
                pass  # a box cannot list it either
        level = found[start:]
    return found
