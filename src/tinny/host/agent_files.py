"""Find which of the user's files an agent's box gets. Imported only on a cache miss."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tinny.base.files import list_folder
from tinny.base.links import follow_links
from tinny.base.paths import is_within, parents
from tinny.base.problem import Problem
from tinny.config.agent import Agent, Copy, SettingsFile, is_listed
from tinny.host.agent import Carried, host_path
from tinny.host.sensitive import may_be_sensitive, why_sensitive
from tinny.host.writable import box_could_write, marks_folder

if TYPE_CHECKING:
    from tinny.base.cache import Watch

SEARCH_DEPTH = 4  # reaches the top of each plugin; every folder searched costs a `stat` at each start
_HIDDEN = (".git",)  # its config may hold a remote's password


@dataclass
class AgentFiles:
    agent: Agent
    moves: tuple[tuple[str, str], ...]  # paths from the home that the user's variables have moved, and where to
    projects: tuple[str, ...]
    watch: Watch

    def __post_init__(self) -> None:
        self.watch(marks_folder())

    def copies(self) -> tuple[Copy, ...]:
        files = (file.replace(path=path) for file in self.agent.settings for path in self._matches(file.path))
        return tuple(map(self._copy, files))

    def _copy(self, file: SettingsFile) -> Copy:
        origin, empty = self._on_host(file.path), Copy(file.path, file.around({}, []))
        real = self._resolve(origin)
        if real is None:
            return empty.replace(notices=(f"{origin} is left out: it leads through a link that a box could change",))
        if not os.path.exists(real):
            return empty
        from tinny.base.settings import read_settings
        from tinny.config.settings_filter import SettingsFilter

        trusted = not self._in_reach(real)

        def locate(name: str) -> str | None:
            path = self._resolve(os.path.join(os.path.dirname(origin), os.path.expanduser(name))) if trusted else None
            return path if path and os.path.isfile(path) and not self._in_reach(path) else None

        copy = SettingsFilter(self.agent, file, origin, self.projects, locate).copy(read_settings(real) or {})
        if trusted:
            return copy
        urls = {name for key in self.agent.keys for name in key.url_variables}
        if urls.intersection(dict(copy.variables)):
            # Without its URL, the key would go to the vendor.
            message = f"{origin} sets the model's URL, but lies where a box can write it ({real})"
            raise Problem("settings_untrusted", message, fix="set that URL in a variable, or move the file")
        notice = f"the hosts and keys in {origin} are not used, since a box can write {real}; see `--allow`"
        return copy.replace(keys=(), servers=(), notices=(notice,) if copy.keys or copy.servers else copy.notices)

    def carried(self) -> Carried:
        mounts: dict[str, str] = {}  # by target
        links, notices = [], []
        for path in (path for pattern in self.agent.carry for path in self._matches(pattern)):
            origin = self._on_host(path)
            pending = [(path, origin, True)]
            while pending:
                name, place, is_top = pending.pop(0)
                if not is_top and not os.path.islink(place):
                    links.append((name, f"{origin}/{os.path.basename(name)}"))
                    continue
                real = self._resolve(place)
                if real and not os.path.exists(real):
                    continue
                if real is None or (reason := why_sensitive(real)):
                    notices.append(f"{place} is left out: {f'{real} {reason}' if real else 'a box could redirect it'}")
                    continue
                target = origin if is_top else real
                mounts[target] = real
                if is_top and os.path.isdir(real):
                    # A link for each entry, so that the box can add its own beside them.
                    entries = [entry for entry in list_folder(real) if not entry.startswith(".")]
                    pending += [(f"{name}/{entry}", f"{real}/{entry}", False) for entry in entries]
                else:
                    links.append((name, target))
        own = (*self.agent.dot_dirs, *(path for file in self.agent.settings for path in self._matches(file.path)))
        loaded = {*mounts.values(), *filter(None, (self._resolve(self._on_host(path), watch=False) for path in own))}
        for real in sorted(real for real in loaded if self._in_project(real) and os.path.exists(real)):
            if real in self.projects:
                notices.append(f"{self.agent.name} on the host loads this project, so review the box's changes first")
            elif not any(other not in self.projects and other in parents(real) for other in loaded):
                mounts[real] = real
                notices.append(f"{real} is read-only in the box, since {self.agent.name} on the host loads it")
        covers = [
            (target + path.removeprefix(real), os.path.isdir(path))
            for target, real in mounts.items()
            if not self._in_project(target)
            for path in self._private(real, SEARCH_DEPTH)
        ]
        return Carried(tuple(mounts.items()), tuple(links), tuple(covers), tuple(notices))

    def _matches(self, pattern: str) -> list[str]:
        folder, name = os.path.split(pattern)
        if "*" not in name:
            return [pattern]
        entries = list_folder(self.watch(self._on_host(folder)))
        return [f"{folder}/{entry}" for entry in entries if is_listed(entry, (name,)) and not entry.startswith(".")]

    def _private(self, folder: str, depth: int) -> list[str]:
        """Files such as a skill's `.env`."""
        found = []
        for name in list_folder(self.watch(folder)) if os.access(folder, os.R_OK | os.X_OK) else ():
            path = f"{folder}/{name}"
            if os.path.islink(path):
                continue
            if name in _HIDDEN or (may_be_sensitive(name) and why_sensitive(path)):
                found.append(path)
            elif depth > 1 and name not in ("node_modules", ".venv") and os.path.isdir(path):
                found += self._private(path, depth - 1)
        return found

    def _on_host(self, path: str) -> str:
        return host_path(path, self.moves)

    def _in_project(self, path: str) -> bool:
        return any(is_within(path, project) for project in self.projects)

    def _in_reach(self, real: str) -> bool:
        return self._in_project(real) or box_could_write(real)

    def _resolve(self, path: str, *, watch: bool = True) -> str | None:
        """The real path, or None if the way to it has a link that is not the user's own."""
        if watch:
            self.watch(path)
        route = follow_links(path, lambda link: not self._in_reach(os.path.dirname(link)))
        if route.links or not route.is_whole:
            self.watch(path)  # its stamp is that of wherever it leads
            self.watch(route.end)
        return route.end if route.is_whole else None
