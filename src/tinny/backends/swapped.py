"""Check that a started box got the user's mounts, and not what another box put in their place meanwhile."""

import os

from tinny.base.problem import BAD_INPUT, Problem
from tinny.host.writable import box_could_write
from tinny.plan.spec import Mount


def refuse_swapped(mounts: list[Mount], box_root: str) -> None:
    """Call it before anything runs in the box. bwrap takes paths, and follows a link that is there by then."""
    for mount in mounts:
        if not any(box_could_write(os.path.dirname(path)) for path in (mount.source, mount.target)):
            continue
        try:
            wanted, _ = _look("/", mount.source)
            found, is_mount = _look(box_root, mount.target)
            if is_mount and os.path.samestat(wanted, found):
                continue
        except OSError:
            pass
        message = f"{mount.source} was replaced while the box was starting"
        raise Problem("mount_swapped", message, fix="see what changed it, then try again", status=BAD_INPUT)


def _look(root: str, path: str) -> tuple[os.stat_result, bool]:
    """What is at `path`, reached through no link, and whether something is mounted there."""
    opened = [os.open(root, os.O_PATH)]
    try:
        for name in path.split("/")[1:]:
            opened.append(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=opened[-1]))
        return os.fstat(opened[-1]), _mount_id(opened[-1]) != _mount_id(opened[-2])
    finally:
        for descriptor in opened:
            os.close(descriptor)


def _mount_id(descriptor: int) -> bytes:
    with open(f"/proc/self/fdinfo/{descriptor}", "rb") as facts:
        return facts.read().partition(b"mnt_id:")[2].split()[0]
