"""Print what listens on TCP in this box, one `ADDRESS PORT PROGRAM` a line. The address is in hexadecimal."""

from __future__ import annotations

import os
import sys

_LISTEN = "0A"


def main() -> None:
    rows = [row for table in ("tcp", "tcp6") for row in _rows(f"/proc/net/{table}") if row[3] == _LISTEN]
    programs = _programs()
    for row in rows:
        address, port = row[1].split(":")
        # Each word of an address is in this processor's byte order.
        packed = b"".join(int(address[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(address), 8))
        program = programs.get(f"socket:[{row[9]}]", b"")
        sys.stdout.buffer.write(b"%s %d %s\n" % (packed.hex().encode(), int(port, 16), program))


def _rows(path: str) -> list[list[str]]:
    try:
        with open(path) as table:
            return [line.split() for line in table][1:]
    except FileNotFoundError:  # IPv6 may be switched off
        return []


def _programs() -> dict[str, bytes]:
    """By what their descriptors lead to. The oldest process wins, as a server's workers inherit its socket."""
    found: dict[str, bytes] = {}
    for process in sorted(filter(str.isdigit, os.listdir("/proc")), key=int):
        try:
            # Not `comm`, in which Node calls itself MainThread.
            with open(f"/proc/{process}/cmdline", "rb") as file:
                name = os.path.basename(file.read(4096).partition(b"\0")[0]).partition(b"\n")[0]
            descriptors = os.listdir(f"/proc/{process}/fd")
        except OSError:
            continue
        for descriptor in descriptors:
            try:
                found.setdefault(os.readlink(f"/proc/{process}/fd/{descriptor}"), name)
            except OSError:
                continue
    return found
