"""A small file system of this process's own, which can be made full."""

import ctypes
import os
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_REMOUNT, _ALL_PRIVATE = 0x20, 0x44000
_ROOMY = "size=256m,nr_inodes=50000"


class Disk:
    """It is in a mount namespace that ends with this process, which must have no threads yet."""

    def __init__(self, folder):
        user, group = os.getuid(), os.getgid()
        assert _LIBC.unshare(_NEW_MOUNTS | (_NEW_USERS if user else 0)) == 0
        if user:
            maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
            for name, text in maps.items():
                Path("/proc/self", name).write_text(text)
        assert _LIBC.mount(None, b"/", None, _ALL_PRIVATE, None) == 0
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        assert self._mount(0, f"{_ROOMY},mode=700")

    def leave(self, what, number):
        """Only that many `blocks` or `inodes`."""
        while True:  # it is refused if more has been used meanwhile
            now = os.statvfs(self._folder)
            used = now.f_blocks - now.f_bfree if what == "blocks" else now.f_files - now.f_ffree
            if self._mount(_REMOUNT, f"nr_{what}={max(used + number, 1)}"):
                return

    def make_room(self):
        assert self._mount(_REMOUNT, _ROOMY)

    def _mount(self, flags, options):
        return _LIBC.mount(b"faults", os.fsencode(self._folder), b"tmpfs", flags, options.encode()) == 0
