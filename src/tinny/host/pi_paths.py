"""Work out what a box must see for paths of the host to lead where they do there."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tinny.base.files import read_bytes
from tinny.base.links import follow_links
from tinny.base.paths import is_within, outermost
from tinny.host.pi import Shown
from tinny.host.sensitive import may_be_sensitive, why_sensitive
from tinny.host.tool_data import holds_credential, names_in
from tinny.host.writable import box_could_write

if TYPE_CHECKING:
    from tinny.base.cache import Watch

_SEARCH_DEPTH = 5  # every folder that is searched costs a `stat` at each start


class Showing:
    def __init__(self, project: str, private: list[str], watch: Watch) -> None:
        self._project, self._private, self._watch = project, private, watch
        self._paths: list[str] = []
        self._links: dict[str, str] = {}
        self._hidden: dict[str, bool] = {}
        self._guarded: set[str] = set()
        self.notices: list[str] = []

    def is_hostile(self, real: str) -> bool:
        return is_within(real, self._project) or box_could_write(real)

    def resolve(self, path: str) -> tuple[str, dict[str, str]]:
        """The real path, and the links on the way. It ends early, at the link, if a box could have made that."""

        def may_follow(link: str) -> bool:
            if self.is_hostile(os.path.dirname(link)):
                return False
            self._watch(link)
            return True

        route = follow_links(path, may_follow)
        return route.end, route.links

    def show(self, path: str) -> bool:
        """Make `path` readable in the box, if it exists and may be."""
        if not os.path.exists(self._watch(path)):
            return False
        real, links = self.resolve(path)
        if is_within(real, self._project):
            self.guard(real)
        elif reason := self._why_not(real):
            self.notices.append(f"Pi does not get {path}: {'it' if real == path else real} {reason}")
            return False
        elif not any(is_within(real, shown) for shown in self._paths):
            self._paths.append(real)
            self._search(real, _SEARCH_DEPTH)
        self._links |= links
        return True

    def guard(self, real: str, *, hide: bool = False) -> None:
        """Keep the box from changing a part of the project that the host's Pi loads."""
        if real == self._project or os.path.islink(real):
            self.notices.append(f"the host's Pi loads {real} in every project, and the box can change it")
            return
        self._guarded.add(real)
        if hide:
            self._hidden[real] = os.path.isdir(real)

    def shown(self) -> Shown:
        paths = tuple(sorted(outermost(self._paths)))
        links = [link for link in self._links.items() if not any(is_within(link[0], path) for path in paths)]
        hidden = [(path, self._hidden[path]) for path in sorted(outermost(self._hidden))]
        return Shown(paths, tuple(links), tuple(hidden), tuple(sorted(outermost(self._guarded))))

    def _why_not(self, real: str) -> str | None:
        if os.path.islink(real):
            return "is a link in a folder that a box can write"
        if not (os.path.isfile(real) or os.path.isdir(real)) or not os.access(real, os.R_OK):
            return "is no file or folder that can be read"
        return why_sensitive(real) or next((f"holds {path}" for path in self._private if is_within(path, real)), None)

    def _search(self, folder: str, depth: int) -> None:
        """Follow the links in a folder, and hide the credentials in it."""
        for name in names_in(self._watch(folder)):
            path = f"{folder}/{name}"
            if os.path.islink(path):
                self.show(path)
            elif path == self._project:
                self.guard(path)
            elif name == ".git":
                if os.path.isdir(path) and holds_credential(read_bytes(self._watch(f"{path}/config")) or b""):
                    self._hidden[path] = True
            elif may_be_sensitive(name) and why_sensitive(path):
                self._hidden[path] = os.path.isdir(path)
            elif depth and name not in ("node_modules", ".venv", "__pycache__") and os.path.isdir(path):
                self._search(path, depth - 1)
