"""Process 1 of a box. It answers the keeper, and the box ends when the keeper hangs up.

seed HOME (PATH ACTION CONTENT)...   prepare the home
socket FAMILY                        reply with a TCP socket of the box's network
session + a socket                   serve `tinny.guest.session` on it
"""

import _socket
import os
import sys

from tinny.guest.restraints import limit_tasks, shut_out_host_sockets
from tinny.guest.session import serve_session
from tinny.guest.signals import signal
from tinny.guest.wire import MAX_REQUEST, Wire, close_all


def main() -> None:
    keeper = Wire(int(sys.argv[1]))
    os.closerange(keeper.fileno() + 1, 1 << 16)  # whatever tinny's own caller left open
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 never gets a signal that it does not handle
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps orphans for us
    try:
        keeper.send("ok")
        shut_out_host_sockets()  # while the keeper makes its first request
        limit_tasks()
        while True:
            fields, descriptors = keeper.receive(MAX_REQUEST)
            try:
                results = _answer(keeper, fields[0], fields[1:], descriptors)
            except OSError as error:
                keeper.send("error", str(error))
            else:
                keeper.send("ok", descriptors=results)
                close_all(results)
            close_all(descriptors)
    except ConnectionError:
        os._exit(0)


def _answer(keeper: Wire, verb: bytes, arguments: list[bytes], descriptors: list[int]) -> list[int]:
    if verb == b"socket":
        return [_socket.socket(int(arguments[0])).detach()]
    if verb == b"seed":
        from tinny.guest.seed import plant_all

        plant_all(arguments)
    elif verb == b"session" and os.fork() == 0:
        try:
            keeper.close()
            serve_session(Wire(descriptors[0]))
        finally:
            os._exit(0)
    return []
