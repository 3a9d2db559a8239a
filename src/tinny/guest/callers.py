"""Print which session has made each connection to a port of this box: its password at the gate, or `?`.

callers PORT SOURCE_PORT     the second is 0 if it is not known
"""

from __future__ import annotations

import sys

from tinny.guest.sockets import LOCAL, REMOTE, STATE, holders, read_of, tcp_rows

_CONNECTED = "01"
_PROXY = b"\0http_proxy=http://tinny:"


def main() -> None:
    port, source = (f":{int(word):04X}" for word in sys.argv[1:])
    rows = [row for row in tcp_rows() if row[STATE] == _CONNECTED and row[REMOTE].endswith(port)]
    for process in holders([row for row in rows if source == ":0000" or row[LOCAL].endswith(source)]):
        sys.stdout.buffer.write(_password_of(process) + b"\n")


def _password_of(process: str | None) -> bytes:
    """One that was started without the variable has its parent's."""
    while status := read_of(process, "stat"):
        if password := (b"\0" + read_of(process, "environ")).partition(_PROXY)[2].partition(b"@")[0]:
            return password
        process = status.rpartition(b")")[2].split()[1].decode()
    return b"?"
