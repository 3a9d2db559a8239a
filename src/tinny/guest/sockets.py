"""The box's TCP sockets and the processes that hold them, as /proc tells."""

from __future__ import annotations

import os
from collections.abc import Iterator

LOCAL, REMOTE, STATE = 1, 2, 3  # columns of a row


def tcp_rows() -> Iterator[list[str]]:
    for table in ("tcp", "tcp6"):
        try:
            with open(f"/proc/net/{table}") as lines:
                yield from [line.split() for line in lines][1:]
        except FileNotFoundError:  # IPv6 may be switched off
            continue


def holders(rows: list[list[str]]) -> list[str | None]:
    """For each row its oldest process, as a server's workers inherit its socket."""
    found: dict[str, str] = {}
    for process in sorted(filter(str.isdigit, os.listdir("/proc")), key=int):
        try:
            descriptors = os.listdir(f"/proc/{process}/fd")
        except OSError:
            continue
        for descriptor in descriptors:
            try:
                found.setdefault(os.readlink(f"/proc/{process}/fd/{descriptor}"), process)
            except OSError:
                continue
    return [found.get(f"socket:[{row[9]}]") for row in rows]


def read_of(process: str | None, name: str) -> bytes:
    """Empty if it has ended."""
    try:
        with open(f"/proc/{process}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""
