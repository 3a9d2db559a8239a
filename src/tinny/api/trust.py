"""Approve what a project's file asks for, or withdraw the approval."""

from __future__ import annotations

import os

from tinny.api.outside import need_host
from tinny.api.projectfile import ProjectFile, file_path, look_project_file
from tinny.config.options import parse_options
from tinny.host.project import find_project, real_folder
from tinny.host.trusted import in_force, put_in_force


class Trust:
    """The trust in the file of the project that holds `folder`, or in `config` for that project."""

    def __init__(self, folder: str = ".", config: str | None = None) -> None:
        need_host("trust")
        self._project = find_project(folder)
        self._config = parse_options({"config": config}, real_folder(".")).config
        self.path = file_path(self._project, self._config)

    def read(self) -> ProjectFile:
        return look_project_file(self._project, self._config, os.environ)

    def give(self, file: ProjectFile) -> None:
        """Trust the bytes that `read` returned, whatever the file holds by now."""
        put_in_force(self._project.state, file.path, file.content)

    def withdraw(self) -> bool:
        """Whether there was any trust to withdraw."""
        before = in_force(self._project.state, self.path)
        if not (before and before.trusted):
            return False
        put_in_force(self._project.state, self.path, before.content, trusted=False)
        return True
