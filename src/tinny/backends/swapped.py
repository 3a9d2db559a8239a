"""Check that a started box got the user's mounts, and not what another box put in their place meanwhile."""

import os
import stat
import sys

from tinny.base.paths import parents
from tinny.base.problem import BAD_INPUT, Problem
from tinny.host.writable import box_could_write
from tinny.plan.spec import Mount, mount_points

if sys.platform == "linux":
    _O_PATH = os.O_PATH
else:
    _O_PATH = os.O_RDONLY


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
        raise _swapped(mount.source)


def _look(root: str, path: str) -> tuple[os.stat_result, bool]:
    """What is at `path`, reached through no link, and whether something is mounted there."""
    opened = [os.open(root, _O_PATH)]
    try:
        for name in path.split("/")[1:]:
            opened.append(os.open(name, _O_PATH | os.O_NOFOLLOW, dir_fd=opened[-1]))
        return os.fstat(opened[-1]), _mount_id(opened[-1]) != _mount_id(opened[-2])
    finally:
        for descriptor in opened:
            os.close(descriptor)


def _mount_id(descriptor: int) -> bytes:
    with open(f"/proc/self/fdinfo/{descriptor}", "rb") as facts:
        return facts.read().partition(b"mnt_id:")[2].split()[0]


class SwapWatch:
    """The same check where the box's root cannot be looked at, as in a VM. Make it before the engine is called.

    To swap a path and swap it back changes both the entry and its folder, and no box can set that time back.
    """

    def __init__(self, mounts: list[Mount]) -> None:
        """`mounts` are all of the box's. Those that are `checked` are watched, and so are their mount points."""
        checked = [mount for mount in mounts if mount.checked]
        points = mount_points(mounts, [mount.target for mount in checked])
        ends = (*(mount.source for mount in checked), *filter(os.path.lexists, points))
        paths = {path for end in ends for path in (end, *parents(end)[:-1])}
        self._before = {path: _stamps(path) for path in sorted(paths) if box_could_write(os.path.dirname(path))}

    def check(self) -> None:
        """Call it before anything runs in the box."""
        for path, (identity, changed, folder_changed) in self._before.items():
            now = _stamps(path)
            if now[0] != identity or (now[1] != changed and now[2] != folder_changed):
                raise _swapped(path)


def _stamps(path: str) -> tuple[tuple[int, int], int, int]:
    try:
        folder, entry = os.lstat(os.path.dirname(path)), os.lstat(path)
    except OSError:
        raise _swapped(path) from None
    if stat.S_ISLNK(entry.st_mode):
        raise _swapped(path)
    return (entry.st_dev, entry.st_ino), entry.st_ctime_ns, folder.st_ctime_ns


def _swapped(path: str) -> Problem:
    message = f"{path} was replaced while the box was starting"
    return Problem("mount_swapped", message, fix="see what changed it, then try again", status=BAD_INPUT)
