"""Collect the mounts and links that make paths of the host work in a box. Every tool mount passes these checks."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from tinny.base.paths import is_within, parents
from tinny.host.sensitive import why_sensitive
from tinny.host.writable import writable_folders

if TYPE_CHECKING:
    from tinny.base.cache import Watch

MAX_LINKS = 40  # the kernel's limit


class Route:
    """Where a path leads, and through which links."""

    def __init__(self, real: str, links: dict[str, str]) -> None:
        self.real, self.links = real, links


class Reach:
    def __init__(self, project: str, broad: Iterable[str], watch: Watch) -> None:
        self.project, self.watch = project, watch
        self.writable = {project, *writable_folders(watch)}
        self.mounts: dict[str, str] = {}  # why, by real path
        self._links: dict[str, str] = {}
        self._broad = set(map(os.path.realpath, broad))
        self._target = cache(_target)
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
        real, links, hops = "", {}, 0
        ahead = path.split("/")[::-1]
        while ahead:
            if (name := ahead.pop()) == "..":
                real = real.rpartition("/")[0]
            elif name not in ("", "."):
                step = f"{real}/{name}"
                if (target := self._target(step)) is None:
                    real = step
                elif self.is_writable(step):
                    return None
                elif not target or (hops := hops + 1) > MAX_LINKS:
                    self.watch(step)
                    return None
                else:
                    links[step] = target
                    real = "" if target.startswith("/") else real
                    ahead += target.split("/")[::-1]
        return Route(real or "/", links)

    def keep(self, route: Route, *, partly: bool = False) -> None:
        """Give the box the links of a route whose end it has, or has `partly`."""
        if self.has(route.real) or (partly and any(is_within(path, route.real) for path in self.mounts)):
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


_THE_BOXES = ("/etc/", "/proc/", "/dev/", "/sys/", "/run/tinny/")


def _lies_in(path: str, folders: set[str] | dict[str, str]) -> bool:
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return bool(path)


def _target(path: str) -> str | None:
    """A link's target; None for anything else that exists, and "" for what is missing."""
    try:
        return os.readlink(path)
    except OSError:
        return None if os.path.lexists(path) else ""
