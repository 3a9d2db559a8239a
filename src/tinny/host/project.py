"""The project that a folder belongs to."""

from __future__ import annotations

import os

from tinny.base.digest import folder_name
from tinny.base.paths import state_path
from tinny.base.record import Record
from tinny.host.git import Repository, find_repository


class Project(Record):
    root: str
    workdir: str
    repository: Repository | None
    state: str  # its folder in tinny's state, which no box sees


def find_project(folder: str) -> Project:
    """The git work tree that holds `folder`, or else `folder` itself."""
    workdir = os.path.realpath(folder)
    repository = find_repository(workdir)
    root = repository.work_tree if repository else workdir
    return Project(root, workdir, repository, state_path("projects", folder_name(root)))
