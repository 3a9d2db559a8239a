"""Keep a box that root starts from changing the modes of the host's device files.

bwrap binds the host's own /dev/null and its kin, root owns them, and the box's user is root as far as
file modes go. A read-only mount stops `chmod` but not reading and writing, and bwrap's binds inherit it.
"""

import os

from tinny.base import libc
from tinny.base.problem import Problem

_CLONE_NEWNS = 0x20000
_RDONLY, _NOSUID, _REMOUNT, _BIND, _REC, _SLAVE = 1, 2, 32, 4096, 1 << 14, 1 << 19
_DEVICES = (b"/dev/null", b"/dev/zero", b"/dev/full", b"/dev/random", b"/dev/urandom", b"/dev/tty")


def seal_devices() -> None:
    """Give the calling thread, and no other, a mount table in which the device files are read-only."""
    try:
        libc.call("unshare", _CLONE_NEWNS)
        libc.call("mount", None, b"/", None, _REC | _SLAVE, None)
        for path in (b"/dev", *_DEVICES):  # in a rootless container each device is a mount of its own
            if not os.statvfs(path).f_flag & os.ST_RDONLY:
                _make_read_only(path)
    except OSError as error:
        message = f"cannot protect the host's device files from a box that root starts: {error.strerror}"
        raise Problem("root_unconfined", message, fix="run tinny as an ordinary user") from None


def _make_read_only(path: bytes) -> None:
    try:
        libc.call("mount", None, path, None, _REMOUNT | _BIND | _RDONLY | _NOSUID, None)
    except OSError:
        if path in _DEVICES:
            raise
