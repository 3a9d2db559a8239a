"""Say what runs in the box besides tinny's own processes.

The first line is JSON: `youngest`, the newest process's age in seconds or null, and `multiplexer`.
If a herdr server is there, its own list of agents follows.
"""

from __future__ import annotations

import json
import os
import sys


def main() -> None:
    uptime, tick = float(_read("uptime").split()[0]), os.sysconf("SC_CLK_TCK")
    own = {_read(f"{pid}/cmdline").partition(b"\0")[0] for pid in ("1", "self")}
    ages, names = [], set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            program, status = _read(f"{pid}/cmdline").partition(b"\0")[0], _read(f"{pid}/stat")
        except OSError:
            continue  # it has just ended
        name, _, rest = status.partition(b"(")[2].rpartition(b")")
        if program and program not in own and not name.startswith(b"sshd"):  # a zombie has no program
            ages.append(uptime - int(rest.split()[19]) / tick)
            names.add(name.partition(b":")[0])
    has_herdr = bool(ages) and os.path.exists(os.environ.get("HERDR_SOCKET_PATH", ""))
    multiplexer = has_herdr or not names.isdisjoint((b"tmux", b"herdr"))
    print(json.dumps({"youngest": min(ages, default=None), "multiplexer": multiplexer}), flush=True)
    if has_herdr:
        path = f"{os.environ['PATH']}:{os.environ['HOME']}/.local/bin"  # where its client installs it
        try:
            os.execvpe("herdr", ["herdr", "agent", "list"], dict(os.environ, PATH=path))
        except OSError as error:
            sys.exit(str(error))


def _read(path: str) -> bytes:
    with open(f"/proc/{path}", "rb") as file:
        return file.read()
