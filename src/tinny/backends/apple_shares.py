"""Decide which folders of the host a VM is given. The guest binds the box's mounts from these, and then drops them.

So no file is ever a mount of the engine's, which would silently cost the mount of its folder, and a target may have
any name. Mounts that lie in one another cost one share.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import is_utf8

MAX_SHARES = 22  # with more, VMs have failed to start


class Share(Record):
    folder: str
    writable: bool

    def holds(self, other: Share) -> bool:
        return is_within(other.folder, self.folder) and (self.writable or not other.writable)


def choose_shares(needed: Iterable[Share], room: int, may_widen: Callable[[str], bool]) -> list[Share]:
    """Only when there are more than `room` do neighbours become the folder around them, the deepest first.

    There are more in the end if `may_widen` allows no such folder: a start that may fail is the lesser harm.
    """
    shares = _outermost(_nameable(share, may_widen) for share in needed)
    while len(shares) > room:
        around = {
            Share(os.path.commonpath([one.folder, other.folder]), writable)
            for writable in (False, True)
            for one, other in itertools.pairwise(share for share in shares if share.writable == writable)
        }
        ranked = sorted(around, key=lambda share: (-share.folder.count("/"), share.folder, share.writable))
        if not (wider := next((share for share in ranked if may_widen(share.folder)), None)):
            break
        shares = _outermost([*shares, wider])
    return shares


def share_words(share: Share, target: str) -> list[str]:
    if ":" not in share.folder:
        return ["--volume", f"{share.folder}:{target}{'' if share.writable else ':ro'}"]
    return ["--mount", f"type=virtiofs,source={share.folder},target={target}{'' if share.writable else ',readonly'}"]


def _outermost(shares: Iterable[Share]) -> list[Share]:
    kept: list[Share] = []
    for share in sorted(shares, key=lambda share: (share.folder.split("/"), not share.writable)):
        if not any(outer.holds(share) for outer in kept):
            kept.append(share)
    return kept


def _nameable(share: Share, may_widen: Callable[[str], bool]) -> Share:
    """Neither option has quoting: --volume is split at colons, and --mount at commas and equals signs."""
    folder = share.folder
    while (":" in folder and ("," in folder or "=" in folder)) or not is_utf8(folder):
        if not may_widen(folder := os.path.dirname(folder)):
            message = f"Apple's container cannot be told the name of {share.folder!a}"
            raise Problem("backend_unable", message, fix="rename it, without a colon", status=BAD_INPUT)
    return share.replace(folder=folder)
