"""The programs that make a VM: where they are, and the namespaces that each runs in."""

from __future__ import annotations

import contextlib
import os
import struct
import subprocess
import sys
import tempfile

from tinny.backends.bubblewrap import seccomp_rules
from tinny.backends.seccomp import pretend_to_set_groups
from tinny.base.cache import cached
from tinny.base.problem import Problem
from tinny.host.programs import find_program, need_program

_MACHINE = "x86_64"
_SYSTEM = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store")
_FILE_SERVERS = ("/usr/libexec/virtiofsd", "/usr/lib/virtiofsd", "/usr/lib/qemu/virtiofsd")
_INTERPRETER = 3  # PT_INTERP


def find_qemu() -> str:
    if (sys.platform, os.uname().machine) != ("linux", _MACHINE):
        fix = "choose another back end with --backend"
        raise Problem("platform_unsupported", f"the vm back end needs Linux on {_MACHINE}", fix=fix)
    name = f"qemu-system-{_MACHINE}"
    return _found(find_program(name), name, "qemu-system-x86")


def find_file_server() -> str:
    path = find_program("virtiofsd") or next((path for path in _FILE_SERVERS if os.access(path, os.X_OK)), None)
    return _found(path, "virtiofsd", "virtiofsd (qemu-system-common on Debian 12)")


def find_busybox() -> str:
    """It starts the VM, where there are no libraries yet."""
    paths = filter(None, map(find_program, ("busybox", "busybox.static", "busybox-static")))
    return _found(next(filter(_is_static, paths), None), "a static busybox", "busybox-static")


def _found(path: str | None, name: str, package: str) -> str:
    if not path:
        raise Problem("program_missing", f"{name} is not installed", fix=f"install the package {package}")
    return os.path.realpath(path)


def _is_static(program: str) -> bool:
    with open(program, "rb") as file:
        head = file.read(4096)
    if not head.startswith(b"\x7fELF\2"):
        return False
    start, size, count = struct.unpack_from("<Q14xHH", head, 32)
    return _INTERPRETER not in (struct.unpack_from("<I", head, start + at * size)[0] for at in range(count))


def options_of(program: str) -> str:
    return cached(
        "help", program, lambda watch: subprocess.run([watch(program), "--help"], capture_output=True, env={}).stdout
    ).decode(errors="replace")


class Handed(contextlib.ExitStack):
    """Descriptors for a program that is about to start. They are closed at the end of the `with`."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptors: list[int] = []

    def give(self, descriptor: int) -> str:
        self.callback(os.close, descriptor)
        self.descriptors.append(descriptor)
        return str(descriptor)

    def data(self, content: bytes) -> str:
        with tempfile.TemporaryFile() as file:
            number = self.give(descriptor := os.dup(file.fileno()))
        os.pwrite(descriptor, content, 0)
        return number


def confined(handed: Handed, *programs: str) -> list[str]:
    """bwrap with a box's filter, no network, and of the host's files only what these programs need to start.

    QEMU's virtiofsd ends if it cannot drop the user's groups. A bubblewrap box keeps them too.
    """
    rules = pretend_to_set_groups(_MACHINE) + seccomp_rules(_MACHINE, for_root=os.getuid() == 0)
    own = (path for path in programs if not path.startswith("/usr/"))
    return [
        *(need_program("bwrap", "bubblewrap"), "--unshare-all", "--unshare-user", "--as-pid-1", "--cap-drop", "ALL"),
        *("--seccomp", handed.data(rules), "--chdir", "/", "--proc", "/proc", "--remount-ro", "/proc"),
        *(word for path in (*_SYSTEM, *own) for word in ("--ro-bind-try", path, path)),
    ]
