"""Process 1 of tinny's own VM: mount what the kernel provides, run the box, then hand over the kernel's log and end.

The arguments are those of `tinny.guest.confine`. The box has process numbers of its own, so its end is no panic.
"""

from __future__ import annotations

import _socket
import fcntl
import os
import sys
import time

from tinny.guest import assemble
from tinny.guest.assemble import SHARES, Assembly
from tinny.guest.wire import split_fields

ENV_FILE = "/run/tinny/env"  # NAME=VALUE for each of an image's variables
LIVE = "live"  # the share with all that can change
LINK_PORT, NOTES_PORT = 1, 2  # the keeper answers a first byte on the second with its time, and logs the rest
TIME_BYTES = 8

_NOSUID, _NODEV, _NOEXEC = 2, 4, 8
_SEALED = _NOSUID | _NODEV | _NOEXEC
_CLONE_NEWPID, _SET_FLAGS, _UP = 0x20000000, 0x8914, 1
_READ_LOG, _RESTART = 3, 0x1234567
_MAX_LOG = 1 << 18


def main() -> None:
    kernel = Assembly()
    notes = _open_port(NOTES_PORT)
    time.clock_settime_ns(time.CLOCK_REALTIME, int.from_bytes(os.read(notes, TIME_BYTES), "big"))  # the RTC has seconds
    kernel.check(kernel.libc.unshare(_CLONE_NEWPID), "unshare")
    if (box := os.fork()) == 0:
        os.close(notes)
        _prepare(kernel)
        return assemble.main(wide=False)
    os.waitpid(box, 0)
    log = bytes(_MAX_LOG)
    with open(notes, "wb", closefd=False) as port:
        port.write(log[: kernel.libc.klogctl(_READ_LOG, log, _MAX_LOG)])
    kernel.libc.reboot(_RESTART)  # at which QEMU ends


def _prepare(kernel: Assembly) -> None:
    link = _open_port(LINK_PORT)
    for number in (0, 1):
        os.dup2(link, number)
    os.close(link)
    os.mkdir("/dev/pts")
    kernel.mount("devpts", "/dev/pts", _NOSUID | _NOEXEC, b"devpts", b"ptmxmode=666,mode=620")
    kernel.mount("proc", "/proc", _SEALED, b"proc")
    kernel.mount("sysfs", "/sys", _SEALED, b"sysfs")
    kernel.scratch(SHARES, _SEALED, b"mode=755")
    os.mkdir(f"{SHARES}/{LIVE}")
    kernel.mount(LIVE, f"{SHARES}/{LIVE}", _NOSUID | _NODEV, b"virtiofs")
    # As in a container, where `memory` limits what is used and not what is reserved.
    with open("/proc/sys/vm/overcommit_memory", "wb", buffering=0) as setting:
        setting.write(b"1")
    fcntl.ioctl(asker := _socket.socket(), _SET_FLAGS, b"lo".ljust(16, b"\0") + _UP.to_bytes(24, sys.byteorder))
    asker.close()
    os.environ.clear()
    with open(ENV_FILE, "rb") as file:
        os.environb.update(setting.partition(b"=")[::2] for setting in split_fields(file.read()))


def _open_port(number: int) -> int:
    """A port appears a little after its driver. Until a write has passed, a read could take it for hung up."""
    while not (names := [name for name in os.listdir("/dev") if name.startswith("vport") and name[-1] == str(number)]):
        time.sleep(0.005)
    os.write(port := os.open(f"/dev/{names[0]}", os.O_RDWR), b"\n")
    return port
