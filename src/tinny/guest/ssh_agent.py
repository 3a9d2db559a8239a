"""The box's SSH_AUTH_SOCK: a socket that leads to the keeper. `tinny.gate.ssh_agent` decides what passes."""

from __future__ import annotations

import _socket
import _thread
import os
import sys
import time

from tinny.guest.connect import open_tunnel
from tinny.guest.signals import signal

_TRIES, _PAUSE_SECONDS = 300, 0.1


def main() -> None:
    """Returns once the socket listens, and leaves a process behind that serves it until the box ends."""
    gate_port, place, path = sys.argv[1:]
    listener = _socket.socket(_socket.AF_UNIX)
    os.umask(0o077)
    listener.bind(path)
    listener.listen(_socket.SOMAXCONN)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if os.fork():
        return
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    while True:
        try:
            client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            _thread.start_new_thread(_carry, (client, int(gate_port), place))
        except (OSError, RuntimeError):
            time.sleep(_PAUSE_SECONDS)  # out of descriptors or threads, until a call ends


def _carry(client: _socket.socket, gate_port: int, place: str) -> None:
    for _ in range(_TRIES):
        try:
            gate, _ = open_tunnel(gate_port, place)
        except SystemExit:  # too many calls: a rebase that signs each commit should slow down, not fail
            time.sleep(_PAUSE_SECONDS)
        else:
            _thread.start_new_thread(_copy, (client, gate))
            return _copy(gate, client)


def _copy(source: _socket.socket, sink: _socket.socket) -> None:
    """Each socket closes when both directions have let go of it."""
    try:
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        finally:
            sink.shutdown(_socket.SHUT_WR)
    except OSError:
        pass
