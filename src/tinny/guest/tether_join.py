"""The two ways to a pod's tether: that of a keeper's connection, and that of the box.

tether_join FOLDER                       give the tether our standard input and output, and last while it uses them
tether_join FOLDER MODULE [ARGUMENT...]  take the box's from it, and become another module of the guest
"""

from __future__ import annotations

import _socket
import os
import sys
import time

from tinny.guest.wire import Wire

DOOR, RELEASED = "door", "released"  # in the tether's folder
_PAUSE, _TRIES = 0.01, 3000


def box_address(folder: str) -> str:
    """An abstract one, since the containers of a pod share their network."""
    return f"\0{folder}"


def main() -> None:
    folder, *arguments = sys.argv[1:]
    tether = _reach(box_address(folder) if arguments else f"{folder}/{DOOR}")
    if arguments:
        stream = tether.receive()[1][0]
        tether.close()
        run_module(stream, arguments)
    else:
        tether.send("keeper", descriptors=(0, 1))
        tether.socket.recv(1)


def run_module(stream: int, arguments: list[str]) -> None:
    """With `stream` as its standard input and output, and nothing else of ours."""
    for number in (0, 1):
        os.dup2(stream, number)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    sys.argv[:] = arguments
    try:
        __import__(f"tinny.guest.{arguments[0]}", fromlist=["main"]).main()
    finally:
        sys.stdout.flush()


def _reach(address: str) -> Wire:
    """The tether may itself be starting."""
    for _ in range(_TRIES):
        connection = _socket.socket(_socket.AF_UNIX)
        if connection.connect_ex(address) == 0:
            return Wire(connection.detach())
        connection.close()
        time.sleep(_PAUSE)
    sys.exit("tinny: the pod's tether does not answer")
