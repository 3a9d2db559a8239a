"""Tell somebody's work, which a box must not see, from a folder that an installed program needs."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from tinny.base.paths import is_within
from tinny.host.tool_data import expand, is_like, names_in
from tinny.host.tool_reach import Reach

_VERSION = re.compile(r"\d+\.\d+")


class Folders:
    def __init__(self, rules: dict[str, Any], reach: Reach, environ: Mapping[str, str]) -> None:
        self._rules, self._reach = rules, reach
        self._install_places = [os.path.split(place) for place in expand(rules["install_places"], environ)]

    def is_project(self, real: str) -> bool:
        return any(os.path.lexists(f"{real}/{sign}") for sign in self._rules["project_signs"])

    def in_project(self, real: str) -> bool:
        """Whether the folder is part of somebody's work, as opposed to an installed program."""
        return any(self.is_project(folder) and not self._is_install_place(folder) for folder in self._reach.above(real))

    def in_other_project(self, real: str, prefix: str) -> bool:
        return not is_within(real, prefix) and self.in_project(real)

    def is_bundle(self, real: str) -> bool:
        """Whether the folder is one program with its files, as an unpacked archive is."""
        parent, name = os.path.split(real)
        has_version = bool(_VERSION.search(name))
        if self.is_project(real) and (os.path.exists(f"{real}/.git") or not has_version):
            return False
        if is_within(self._reach.project, real):
            return False
        signs = self._rules["bundle_signs"]
        return has_version or parent == "/opt" or any(is_like(entry, signs) for entry in names_in(real))

    def _is_install_place(self, folder: str) -> bool:
        parent, name = os.path.split(folder)
        return any(parent == place and is_like(name, [pattern]) for place, pattern in self._install_places)
