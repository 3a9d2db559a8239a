"""Print what listens on TCP in this box, one `ADDRESS PORT PROGRAM` a line. The address is in hexadecimal."""

from __future__ import annotations

import os
import sys

from tinny.guest.sockets import LOCAL, STATE, holders, read_of, tcp_rows

_LISTEN = "0A"


def main() -> None:
    rows = [row for row in tcp_rows() if row[STATE] == _LISTEN]
    for row, process in zip(rows, holders(rows)):
        address, port = row[LOCAL].split(":")
        # Each word of an address is in this processor's byte order.
        packed = b"".join(int(address[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(address), 8))
        # Not `comm`, in which Node calls itself MainThread.
        program = os.path.basename(read_of(process, "cmdline")[:4096].partition(b"\0")[0]).partition(b"\n")[0]
        sys.stdout.buffer.write(b"%s %d %s\n" % (packed.hex().encode(), int(port, 16), program))
