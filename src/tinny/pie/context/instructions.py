"""Find the `AGENTS.md` and `CLAUDE.md` files that apply in a folder."""

import os

from tinny.base.files import read_text
from tinny.base.paths import parents
from tinny.base.pi_layout import CONTEXT_FILES
from tinny.base.problem import Problem
from tinny.pie.tools.ignoring import up_to_repository


def instruction_files(cwd: str, agent_dir: str) -> list[str]:
    """The user's, then one for each folder from the root down."""
    found: dict[str, str] = {}
    twin = _main_checkouts_copy(cwd)
    for folder in (agent_dir, *reversed(parents(cwd)), cwd):
        if (name := _name_in(folder)) and (os.path.realpath(folder), name) != twin:
            path = os.path.join(folder, name)
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def _name_in(folder: str) -> str | None:
    return next((name for name in CONTEXT_FILES if os.path.isfile(os.path.join(folder, name))), None)


def _main_checkouts_copy(cwd: str) -> tuple[str, str | None] | None:
    """A worktree inside its main checkout would otherwise get the repository's instructions twice."""
    root = up_to_repository(cwd)[-1]
    try:
        pointer = read_text(f"{root}/.git") or ""
    except Problem:  # a folder, as in any main checkout
        return None
    main, linked, _ = os.path.join(root, pointer.removeprefix("gitdir:").strip()).rpartition("/.git/worktrees/")
    return (os.path.realpath(main), _name_in(root)) if linked else None
