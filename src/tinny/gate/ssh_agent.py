"""Let a box list the keys of the user's SSH agent and sign with them, and nothing else."""

from __future__ import annotations

import contextlib
import socket
import time

from tinny.gate.line import Line
from tinny.host.ssh_agent import connect_agent

MAX_MESSAGE = 256 << 10  # as in OpenSSH
_WAIT_SECONDS = 300  # for the box's next request, or for the user to touch a key
_MAX_SOCKETS = 16
_FAILURE = b"\0\0\0\1\5"
_LIST, _SIGN = b"\x0b", b"\x0d"
# It can only narrow what a connection may do, and the agent signs with no key from `ssh-add -h` without it.
_SESSION_BIND = b"\x1b\0\0\0\x18session-bind@openssh.com"


def may_pass(message: bytes) -> bool:
    """`message` is without its length."""
    return message == _LIST or message.startswith((_SIGN, _SESSION_BIND))


class AgentFilter:
    def __init__(self) -> None:
        self._sockets: list[str] = []

    def offer(self, path: str) -> None:
        """A shared box outlives logins, so it uses the agent of the latest session whose agent still answers."""
        if path:
            self._sockets = list(dict.fromkeys((path, *self._sockets)))[:_MAX_SOCKETS]

    def serve(self, box: Line, early: bytes) -> None:
        """Each caller gets a connection of its own, since the agent keeps the bindings by connection."""
        connection = next(filter(None, map(connect_agent, self._sockets)), None)
        with connection or contextlib.nullcontext(), contextlib.suppress(OSError):
            requests = bytearray(early)
            while True:
                request = _take_message(box, requests)
                box.send_all(_ask(connection, request) if connection and may_pass(request[4:]) else _FAILURE)


def _ask(connection: socket.socket, request: bytes) -> bytes:
    (agent := Line(connection)).send_all(request)
    return _take_message(agent, bytearray())


def _take_message(line: Line, received: bytearray) -> bytes:
    """With its length. What follows it stays in `received`."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        if len(received) >= 4:
            if not 0 < (length := int.from_bytes(received[:4])) <= MAX_MESSAGE:
                raise ConnectionError("this is no message of an SSH agent")
            if len(received) >= 4 + length:
                message = bytes(received[: 4 + length])
                del received[: 4 + length]
                return message
        if not (more := line.read_by(deadline)):
            raise ConnectionResetError("it has hung up")
        received += more
