"""Collect the mounts and links that make paths of the host work in a box. Every tool mount passes these checks."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from tinny.base.links import Route, follow_links, target_or_missing
from tinny.base.paths import is_within, parents
from tinny.host.sensitive import why_sensitive
from tinny.host.writable import writable_folders

if TYPE_CHECKING:
    from tinny.base.cache import Watch

_THE_BOXES = ("/etc/", "/proc/", "/dev/", "/sys/", "/run/tinny/")


class Reach:
    def __init__(self, project: str, broad: Iterable[str], watch: Watch) -> None:
        self.project, self.watch = project, watch
        self.writable = {project, *writable_folders(watch)}
        self.mounts: dict[str, str] = {}  # why, by real path
        self._links: dict[str, str] = {}
        self._broad = set(map(os.path.realpath, broad))
        self._target = cache(target_or_missing)
        self._refused = cache(why_sensitive)

    def is_writable(self, real: str) -> bool:
        """Whether a box could have put something else in this path's place."""
        return _lies_in(real.rpartition("/")[0], self.writable)

    def is_broad(self, real: str) -> bool:
        return any(is_within(folder, real) for folder in self._broad) or bool(self._refused(real))

    def has(self, real: str) -> bool:
        return is_within(real, self.project) or _lies_in(real, self.mounts)

    def follow(self, path: str) -> Route | None:
        """None if the path is missing, or passes through a link that a box could have made."""
        route = follow_links(path, lambda link: not self.is_writable(link), self._target)
        if route.is_whole:
            return route
        if not self.is_writable(route.end):
            self.watch(route.end)  # it may appear, or be repaired
        return None

    def keep(self, route: Route, *, partly: bool = False) -> None:
        """Give the box the links of a route whose end it has, or has `partly`."""
        if self.has(route.end) or (partly and any(is_within(path, route.end) for path in self.mounts)):
            self._links |= route.links
            for link in route.links:
                if not self.has(link) and not link.startswith("/etc/") and self.above(os.path.realpath(link)):
                    self.watch(link)  # it may be turned to another version

    def mount(self, real: str, why: str, *, own: bool = False) -> bool:
        """Whether the box has the path now. `own` is for what tinny itself runs from, and so trusts already."""
        if not self.has(real) and (own or not (_lies_in(real, self.writable) or self.is_broad(real))):
            self.mounts[real] = why
        return self.has(real)

    def outermost(self) -> dict[str, str]:
        return {p: why for p, why in sorted(self.mounts.items()) if not _lies_in(p.rpartition("/")[0], self.mounts)}

    def links(self) -> dict[str, str]:
        """Those that no mount brings along. The box's /etc is a copy, with its own."""
        return {p: to for p, to in sorted(self._links.items()) if not self.has(p) and not p.startswith(_THE_BOXES)}

    def above(self, real: str) -> list[str]:
        """The folder and those above it, up to the first that holds a bit of everything."""
        return [f for f in (real, *parents(real)) if not any(is_within(broad, f) for broad in self._broad)]


def _lies_in(path: str, folders: set[str] | dict[str, str]) -> bool:
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return bool(path)
