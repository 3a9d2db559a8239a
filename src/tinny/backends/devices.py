"""Keep a box that root starts from changing the modes of the host's device files.

bwrap binds the host's own /dev/null and its kin, root owns them, and the box's user is root as far as
file modes go. A read-only mount stops `chmod` but not reading and writing, and bwrap's binds inherit it.
"""

import os

from tinny.base.problem import Problem

_ctypes = __import__("_ctypes")  # `ctypes` builds far more than two calls need, which takes 1.5 ms

_CLONE_NEWNS = 0x20000
_RDONLY, _NOSUID, _REMOUNT, _BIND, _REC, _SLAVE = 1, 2, 32, 4096, 1 << 14, 1 << 19
_DEVICES = (b"/dev/null", b"/dev/zero", b"/dev/full", b"/dev/random", b"/dev/urandom", b"/dev/tty")


def seal_devices() -> None:
    """Give the calling thread, and no other, a mount table in which the device files are read-only."""
    convention = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
    function = type("function", (_ctypes.CFuncPtr,), {"_flags_": convention})  # returns an int
    ulong = type("ulong", (_ctypes._SimpleCData,), {"_type_": "L"})
    libc = {name: function(_ctypes.dlsym(_ctypes.dlopen(None), name)) for name in ("mount", "unshare")}

    def mount(path: bytes, flags: int) -> int:
        return int(libc["mount"](None, path, None, ulong(flags), None))

    failed = libc["unshare"](_CLONE_NEWNS) or mount(b"/", _REC | _SLAVE)
    if not failed:
        for path in (b"/dev", *_DEVICES):  # in a rootless container each device is a mount of its own
            mount(path, _REMOUNT | _BIND | _RDONLY | _NOSUID)
    if failed or not all(os.statvfs(path).f_flag & os.ST_RDONLY for path in _DEVICES):
        reason = os.strerror(_ctypes.get_errno())
        message = f"cannot protect the host's device files from a box that root starts: {reason}"
        raise Problem("root_unconfined", message, fix="run tinny as an ordinary user")
