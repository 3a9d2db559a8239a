"""The Unix sockets that programs on the host listen on."""

import os
import stat


def bound_sockets() -> tuple[str, ...]:
    """Their real paths. Asking the kernel spares a walk through every mounted folder."""
    try:
        with open("/proc/net/unix", "rb") as table:
            names = {line.partition(b" /")[2] for line in table.read().split(b"\n")}
    except OSError:
        return ()  # not Linux, where no host socket works in a box
    paths = (os.fsdecode(b"/" + name) for name in names if name and not name.startswith((b"run/", b"var/run/")))
    return tuple(sorted(os.path.realpath(path) for path in paths if _is_socket(path)))


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.lstat(path).st_mode)
    except OSError:
        return False
