"""Resolve a path without following any link that a box could have made."""

from __future__ import annotations

import os
import sys

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.host.writable import box_could_write

_MAX_LINKS = 40  # the kernel's own limit


def in_reach(path: str, writable: tuple[str, ...]) -> bool:
    """Whether the real path `path` lies in one of `writable`, or in a folder that an earlier box could write."""
    return any(is_within(path, folder) for folder in writable) or box_could_write(path)


def resolve(path: str, writable: tuple[str, ...]) -> str:
    """The real path of the absolute `path`, which need not exist."""
    real, ahead, followed = "/", path.split("/")[::-1], 0
    while ahead:
        step = os.path.normpath(os.path.join(real, ahead.pop()))
        try:
            target = os.readlink(step)
        except OSError:
            real = step
            continue
        if in_reach(real, writable):
            message = f"{step} is a link in a folder that a box can write, so it could lead anywhere"
            raise Problem("link_untrusted", message, fix="name the real path in its place", status=BAD_INPUT)
        if (followed := followed + 1) > _MAX_LINKS:
            raise Problem("link_loop", f"{path} is a loop of links", fix="repair the links", status=BAD_INPUT)
        real = "/" if target.startswith("/") else real
        ahead += target.split("/")[::-1]
    return _as_stored(real)


def _as_stored(path: str) -> str:
    """A Mac takes ~/.SSH for ~/.ssh, and every rule about paths compares names."""
    if sys.platform == "darwin":
        import fcntl

        try:
            descriptor = os.open(path, os.O_EVTONLY | os.O_NONBLOCK | os.O_NOFOLLOW_ANY)
        except OSError:
            return path
        try:
            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
        finally:
            os.close(descriptor)
    return path
