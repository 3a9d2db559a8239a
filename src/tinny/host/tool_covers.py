"""Find the credentials and other people's work that lie among mounted tools."""

from __future__ import annotations

import os
import stat
from typing import Any

from tinny.base.cache import unwatched
from tinny.base.paths import is_within, package_path, parents
from tinny.config.knowledge import knowledge
from tinny.host.tool_data import holds_credential, is_like, matching, mode_of, names_in, start_of
from tinny.host.tool_reach import Reach

_CODE_FOLDERS = ("lib", "lib32", "lib64", "libexec", "include", "share")


class Covers:
    def __init__(self, rules: dict[str, Any], reach: Reach) -> None:
        self._rules, self._reach, self._watch = rules, reach, reach.watch
        self._hidden: dict[str, str] = {}
        self._searched: set[str] = set()

    def hide(self, path: str, why: str) -> None:
        route = self._reach.follow(path)
        if route and not (os.path.islink(path) and os.path.isdir(path)):  # such a link may lead to tools
            self._hidden.setdefault(route.end, why)

    def search(self, folder: str) -> None:
        """Look through a prefix, or a folder of programs, where credentials are usually kept."""
        if folder in self._searched or not os.path.isdir(folder):
            return
        self._searched.add(folder)
        rules = self._rules["credentials"]
        for path in matching(folder, rules["names"], self._watch):
            if not _is_code(path):
                self.hide(path, "may hold credentials")
        if os.path.basename(folder) in _CODE_FOLDERS:
            return
        deep = [
            *rules["deep"],
            *(f"{package}/{name}" for package in rules["packages"] for name in rules["in_packages"]),
        ]
        for patterns, watch in ((rules["suspects"], self._watch), (deep, unwatched)):
            for path in matching(folder, patterns, watch):
                mode = mode_of(path)
                if not stat.S_ISREG(mode) or mode & 0o111 or is_like(os.path.basename(path), rules["innocent"]):
                    continue
                if self._reach.has(path) and (_is_private(watch(path)) or holds_credential(start_of(path))):
                    self.hide(self._watch(path), "holds credentials")
        if self._reach.has(f"{folder}/bin") and not folder.startswith("/usr"):
            self.search(f"{folder}/bin")

    def hide_repositories(self, folder: str) -> None:
        for name in names_in(folder):
            path = f"{folder}/{name}"
            if (name == ".git" or os.path.lexists(f"{path}/.git")) and not os.path.islink(path):
                self.hide(path, "another project")

    def search_usr(self) -> None:
        rules = self._rules["usr"]
        settings = [pattern.partition("/")[0] for pattern in knowledge("etc", self._watch)["copy"]]
        for folders, public in ((rules["settings"], settings), (rules["private"], rules["public"])):
            for folder in filter(os.path.isdir, map(self._watch, folders)):
                names = names_in(folder)
                private = [f"{folder}/{name}" for name in names if not is_like(name, public)]
                for path in [folder] if private and len(private) == len(names) else private:
                    if not os.path.islink(path):
                        self.hide(path, "the host's settings or work")
        for path in matching("/usr/local", ["*"], self._watch):
            if os.path.isdir(path) and not os.path.islink(path) and os.path.basename(path) not in _CODE_FOLDERS:
                self.search(path)
                # Root owns these, and the box's user is root as far as file modes go.
                for inner in (path, *matching(path, ["*"], self._watch)):
                    if os.path.isdir(inner) and _is_private(inner):
                        self.hide(inner, "private on the host")

    def found(self) -> tuple[tuple[tuple[str, bool, str], ...], list[tuple[str, str, str]]]:
        """The covers, and the mounts of stand-ins for files that cannot be covered."""
        reach, stand_ins = self._reach, self._rules["credentials"]["stand_ins"]
        for folder in reach.writable - {reach.project}:
            if folder not in reach.mounts and reach.has(folder) and os.path.lexists(f"{self._watch(folder)}/.git"):
                self._hidden.setdefault(folder, "another project")
        covers, mounts = [], []
        for path, why in sorted(self._hidden.items()):
            hidden_already = any(folder in self._hidden for folder in parents(path))
            if reach.has(path) and not (hidden_already or reach.is_writable(path) or is_within(path, reach.project)):
                if name := stand_ins.get(os.path.basename(path)):
                    mounts.append((package_path("config", "data", name), path, why))
                else:
                    covers.append((path, os.path.isdir(path), why))
        return tuple(covers), mounts


def _is_code(path: str) -> bool:
    """A program or a package may be called `token` or `secrets`."""
    if path.endswith((".py", ".js", ".h")):
        return True
    if any(os.path.exists(f"{path}/{name}") for name in ("package.json", "__init__.py")):
        return True
    is_executable = os.path.isfile(path) and bool(os.stat(path).st_mode & 0o111)
    return is_executable and start_of(path, 2) in (b"#!", b"\x7fE")  # a script, or ELF


def _is_private(path: str) -> bool:
    """Whether it is closed to others, in a folder that is not."""
    return not mode_of(path) & 0o044 and bool(mode_of(os.path.dirname(path)) & stat.S_IROTH)
