"""The project that a folder belongs to."""

from __future__ import annotations

import os

from tinny.base.digest import folder_name
from tinny.base.paths import state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.host.git import Repository, find_repository
from tinny.host.sensitive import is_system_folder, why_sensitive


class Project(Record):
    root: str
    workdir: str
    repository: Repository | None
    state: str  # its folder in tinny's state, which no box sees


class Member(Record):
    """A project of a named workspace."""

    name: str  # in /workspace
    project: Project  # what the box sees
    whole: Project  # what its checkpoints are of: more than that, if it is only a part of a work tree


def real_folder(folder: str) -> str:
    try:
        path = os.path.realpath(folder)
    except FileNotFoundError:
        fix = "change to a folder that exists; if it was made again, run `cd .`"
        raise Problem("folder_missing", "the current folder has been deleted", fix=fix, status=BAD_INPUT) from None
    except ValueError:  # a NUL, or half of a surrogate pair
        path = folder
    if not os.path.isdir(path):
        raise Problem("folder_missing", f"{path} is not a folder", fix="name the project's folder", status=BAD_INPUT)
    return path


def find_project(folder: str) -> Project:
    """The git work tree that holds `folder`, or else `folder` itself."""
    workdir = real_folder(folder)
    repository = find_repository(workdir)
    root = repository.work_tree if repository else workdir
    reason = _why_no_project(root)
    if reason and root != workdir:  # a home that is kept in git is not the project of every folder in it
        root, repository, reason = workdir, None, _why_no_project(workdir)
    if reason:
        message = f"{root} {reason}, so it cannot be a box's project"
        fix = "change to a project's own folder, or make one: mkdir ~/my-project && cd ~/my-project"
        raise Problem("project_refused", message, fix=fix, status=BAD_INPUT)
    return Project(root, workdir, repository, state_of(root))


def state_of(root: str) -> str:
    return state_path("projects", folder_name(root))


def _why_no_project(root: str) -> str | None:
    return "is a system folder" if is_system_folder(root) else why_sensitive(root)
