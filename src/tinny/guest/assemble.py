"""The first thing to run in a VM: bind the box's mounts from the shared folders, drop those, and go on to `confine`.

The VM's own /dev and /sys belong to root, which the box's user is as far as file modes go, so they are closed too.
"""

from __future__ import annotations

import _socket
import ctypes
import errno
import os
import sys

from tinny.guest import confine
from tinny.guest.wire import split_fields

MOUNTS_FILE = "/run/tinny/mounts"  # SOURCE TARGET rw|ro for each, parents first
SHARES = "/.tinny-shares"

_RDONLY, _NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND, _REC = 1, 2, 4, 8, 32, 4096, 16384
_DETACH = 2
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}


def main(*, wide: bool = True) -> None:
    """`wide`: the shares hold more than the box may see."""
    try:
        Assembly().run(wide)
    except OSError as error:
        sys.exit(f"tinny: the box cannot be put together: {error}")
    confine.main()


class Assembly:
    def __init__(self) -> None:
        self.libc = ctypes.CDLL(None, use_errno=True)

    def run(self, wide: bool) -> None:
        with open(MOUNTS_FILE, "rb") as file:
            fields = [os.fsdecode(field) for field in split_fields(file.read())]
        shares = os.listdir(SHARES)
        _socket.sethostname("tinny")
        self._open_low_ports()
        self._replace_devices()
        for path in ("/tmp", "/var/tmp", "/dev/shm"):
            self.scratch(path, _NOSUID | _NODEV, b"mode=1777")
        for at in range(0, len(fields), 3):
            source, target, mode = fields[at : at + 3]
            # A link that an earlier box left could lead to a part of a share that is not this box's.
            if wide and (os.path.realpath(source) != source or f"{os.path.realpath(target)}/".startswith(f"{SHARES}/")):
                raise OSError(errno.ELOOP, "a link is in the way", target)
            self._bind(source, target)
            self._restrict(target, _NOSUID | _NODEV | (_RDONLY if mode == "ro" else 0))
        for name in shares:
            self.check(self.libc.umount2(os.fsencode(f"{SHARES}/{name}"), _DETACH), name)
            os.rmdir(f"{SHARES}/{name}")
        if not os.path.ismount(SHARES):
            os.rmdir(SHARES)
        for path in (SHARES, "/", "/dev", "/sys", "/sys/fs/cgroup"):
            if os.path.ismount(path):
                self._restrict(path, _RDONLY)

    def _open_low_ports(self) -> None:
        """The gate answers for localhost:80 too."""
        self._bind("/proc/sys", "/proc/sys")
        self.mount("", "/proc/sys", _REMOUNT | _BIND | _NOSUID | _NODEV | _NOEXEC)
        with open("/proc/sys/net/ipv4/ip_unprivileged_port_start", "wb", buffering=0) as file:
            file.write(b"0")
        self._restrict("/proc/sys", _RDONLY)

    def _replace_devices(self) -> None:
        new = f"{SHARES}/dev"
        self.scratch(new, _NOSUID, b"mode=755")
        for name in (*_DEVICES, "pts"):
            self._bind(f"/dev/{name}", f"{new}/{name}")
            if name != "pts":
                self._restrict(f"{new}/{name}", _RDONLY)  # which stops `chmod`, but not reading and writing
        for name, target in _DEVICE_LINKS.items():
            os.symlink(target, f"{new}/{name}")
        self.mount(new, "/dev", _BIND | _REC)
        self.check(self.libc.umount2(os.fsencode(new), _DETACH), new)
        os.rmdir(new)

    def scratch(self, path: str, flags: int, options: bytes) -> None:
        os.makedirs(path, exist_ok=True)
        self.mount("tmpfs", path, flags, b"tmpfs", options)

    def _bind(self, source: str, target: str) -> None:
        if not os.path.exists(target):
            os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
            if not os.path.isdir(source):
                if os.path.islink(target):  # as an image's /etc/resolv.conf may be
                    os.unlink(target)
                os.close(os.open(target, os.O_CREAT | os.O_EXCL, 0o444))
        self.mount(source, target, _BIND)

    def _restrict(self, path: str, flags: int) -> None:
        kept = os.statvfs(path).f_flag & (_RDONLY | _NOSUID | _NODEV | _NOEXEC)
        self.mount("", path, _REMOUNT | _BIND | kept | flags)

    def mount(self, source: str, target: str, flags: int, kind: bytes = b"", options: bytes = b"") -> None:
        paths = map(os.fsencode, (source, target))
        self.check(self.libc.mount(*paths, kind, ctypes.c_ulong(flags), options), target)

    def check(self, result: int, path: str) -> None:
        if result:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
