"""Follow a path one name at a time, as the kernel does, so that the caller can judge each link on the way."""

from __future__ import annotations

import os

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_LINKS = 40  # the kernel's own limit
MISSING = ""  # in place of a link's target, which is never empty


class Route(Record):
    end: str  # the real path, or else the place where the way was cut
    links: dict[str, str]  # those that were followed: where each really lies, and its target
    is_whole: bool


def link_target(path: str) -> str | None:
    """None for what is no link."""
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return None


def target_or_missing(path: str) -> str | None:
    """As `link_target`, for a route that is to be cut where nothing exists."""
    return link_target(path) or (None if os.path.lexists(path) else MISSING)


def follow_links(
    path: str, may_follow: Callable[[str], bool] = lambda link: True, read: Callable[[str], str | None] = link_target
) -> Route:
    """The way along an absolute path. It is cut at a link that may not be followed, or that is one too many."""
    real, links, followed = "", dict[str, str](), 0
    ahead = path.split("/")[::-1]
    while ahead:
        name = ahead.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{real}/{name}"
            if (target := read(step)) is None:
                real = step
                continue
            if target == MISSING or followed == MAX_LINKS or not may_follow(step):
                return Route(step, links, is_whole=False)
            links[step] = target
            followed += 1
            real = "" if target.startswith("/") else real
            ahead += target.split("/")[::-1]
    return Route(real or "/", links, is_whole=True)
