"""Resolve a path without following any link that a box could have made."""

from __future__ import annotations

import os
import sys

from tinny.base.held import path_of
from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.host.writable import box_could_write


def in_reach(path: str, writable: tuple[str, ...]) -> bool:
    """Whether the real path `path` lies in one of `writable`, or in a folder that an earlier box could write."""
    return any(is_within(path, folder) for folder in writable) or box_could_write(path)


def resolve(path: str, writable: tuple[str, ...]) -> str:
    """The real path of the absolute `path`, which need not exist."""
    from tinny.base.links import follow_links

    route = follow_links(path, lambda link: not in_reach(os.path.dirname(link), writable))
    if route.is_whole:
        return _as_stored(route.end)
    if in_reach(os.path.dirname(route.end), writable):
        message = f"{route.end} is a link in a folder that a box can write, so it could lead anywhere"
        raise Problem("link_untrusted", message, fix="name the real path in its place", status=BAD_INPUT)
    raise Problem("link_loop", f"{path} is a loop of links", fix="repair the links", status=BAD_INPUT)


def _as_stored(path: str) -> str:
    """A Mac takes ~/.SSH for ~/.ssh, and every rule about paths compares names."""
    if sys.platform == "darwin":
        try:
            descriptor = os.open(path, os.O_EVTONLY | os.O_NONBLOCK | os.O_NOFOLLOW_ANY)
        except OSError:
            return path
        try:
            return path_of(descriptor)
        finally:
            os.close(descriptor)
    return path
