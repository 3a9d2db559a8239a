"""Give the worktrees and submodules that a box set up git directories on the host. Nothing of the box's is copied."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from tinny.base.paths import is_within, parents
from tinny.guest.folders import OpenFolders
from tinny.guest.git_side import Side
from tinny.host.git import Repository, repository_at
from tinny.work.git.far_side import Report
from tinny.work.git.host_side import side_at

MAX_OFFSPRING = 100
_UNBORN = "refs/heads/tinny-new"
_PLAIN_NAME = re.compile(r"\w[\w.+@ -]{0,99}")


def is_checkout(repository: Repository) -> bool:
    """Whether its work tree is on the host as the box saw it. A draft's is not."""
    found = repository_at(repository.work_tree)
    return found is not None and found.git_dir == repository.git_dir


def make_offspring(
    parent: Repository, side: Side, report: Report, *, abandoned: bool
) -> Iterator[tuple[str, Repository]]:
    """The place of each in the view, and a repository on the host for the caller to fill.

    It is tied to its work tree only afterwards, so that a failure leaves it to be tried again.
    """
    for name, dot_git in list(report.worktrees.items())[:MAX_OFFSPRING]:
        work_tree, place = os.path.dirname(dot_git), f"worktrees/{name}"
        if _PLAIN_NAME.fullmatch(name) and _is_waiting(parent, work_tree, place, abandoned):
            child = _add_worktree(parent, work_tree, name, side.empty)
            yield place, child
            _tie(parent, child, side.empty)
    listing = (report.state.index or {}).get(".gitmodules", "").split(" ")[1:2]  # the host has that blob by now
    for name in report.modules[:MAX_OFFSPRING] if listing else ():
        if all(map(_PLAIN_NAME.fullmatch, name.split("/"))):
            path = side.git("config", "--blob", *listing, f"submodule.{name}.path", check=False).rstrip("\n")
            work_tree, place = f"{parent.work_tree}/{path}", f"modules/{name}"
            if _is_waiting(parent, work_tree, place, abandoned) and (module := _add_module(side, work_tree, name)):
                yield place, module
                _tie(parent, module, side.empty)


def _is_waiting(parent: Repository, work_tree: str, place: str, abandoned: bool) -> bool:
    """Whether this is a folder of the project that only `place` makes a work tree."""
    below = work_tree.removeprefix(parent.work_tree)
    if not below.startswith("/") or "\n" in below or ".git" in below.lower().split("/"):
        return False
    if (
        os.path.realpath(work_tree) != work_tree
        or not os.path.isdir(work_tree)
        or is_within(work_tree, parent.common_dir)
    ):
        return False
    try:
        with OpenFolders(parent.work_tree) as folders:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(".git", flags, dir_fd=folders.open(below[1:])), "rb") as file:
                pointer = file.read(4096) or b""
    except FileNotFoundError:
        return abandoned  # it was set aside, as it led nowhere
    except OSError:
        return False
    return pointer.endswith(os.fsencode(f"/{place}\n")) and repository_at(work_tree) is None


def _add_worktree(parent: Repository, work_tree: str, name: str, empty: str) -> Repository:
    folders = (Path(parent.common_dir, "worktrees", f"{name}{number or ''}") for number in count())
    folder = next(each for each in folders if not each.exists())
    folder.mkdir(parents=True)
    (folder / "commondir").write_text("../..\n")
    if parent.reftable:  # its HEAD is in tables of its own
        (folder / "reftable").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/.invalid\n")
        side_at(str(folder), parent.common_dir, empty).git("symbolic-ref", "HEAD", _UNBORN)
    else:
        (folder / "HEAD").write_text(f"ref: {_UNBORN}\n")
    return Repository(work_tree, str(folder), parent.common_dir, reftable=parent.reftable)


def _add_module(parent: Side, work_tree: str, name: str) -> Repository | None:
    """One that `git submodule deinit` left is used again."""
    git_dir = f"{parent.git_dir}/modules/{name}"
    side, exists = side_at(git_dir, git_dir, parent.empty), os.path.exists(f"{git_dir}/HEAD")
    if any(os.path.exists(f"{above}/HEAD") for above in parents(git_dir)[: name.count("/")]):
        return None  # it would lie inside another
    if side.git("config", "core.worktree", check=False) if exists else os.path.exists(git_dir):
        return None
    if not exists:
        os.makedirs(git_dir)
        side.git("init", "-q", f"--object-format={parent.git('rev-parse', '--show-object-format').strip()}")
        side.git("config", "--unset", "core.worktree")
        side.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        # Not the URL in .gitmodules: a remote is a host that later boxes may reach.
        if url := parent.git("config", f"submodule.{name}.url", check=False).rstrip("\n"):
            side.git("config", "--", "remote.origin.url", url)
    return Repository(work_tree, git_dir, git_dir)


def _tie(parent: Repository, child: Repository, empty: str) -> None:
    if (target := child.git_dir) != child.common_dir:
        Path(target, "gitdir").write_bytes(os.fsencode(f"{child.dot_git}\n"))
    else:
        side_at(target, target, empty).git("config", "--", "core.worktree", os.path.relpath(child.work_tree, target))
        target = os.path.relpath(target, child.work_tree)
    with OpenFolders(parent.work_tree) as folders:
        folder = folders.open(os.path.relpath(child.work_tree, parent.work_tree))
        with suppress(FileNotFoundError):
            os.unlink(".git", dir_fd=folder)
        with open(os.open(".git", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
            file.write(os.fsencode(f"gitdir: {target}\n"))
