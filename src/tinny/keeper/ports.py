"""Carry connections from the host's loopback to a port in the box."""

from __future__ import annotations

import contextlib
import socket
import threading
from collections.abc import Callable

from tinny.base.problem import Problem
from tinny.config.options import Publish
from tinny.gate.tunnel import tunnel


class PublishedPort:
    def __init__(self, ports: Publish, dial: Callable[[int], int]) -> None:
        self._ports, self._dial = ports, dial
        try:
            self._listener = socket.create_server(("127.0.0.1", ports.host_port), backlog=socket.SOMAXCONN)
        except OSError as error:
            message = f"cannot publish port {ports.host_port}: {error.strerror}"
            fix = f"choose another port on the host, with --publish HOST_PORT:{ports.box_port}"
            raise Problem("port_in_use", message, fix=fix) from None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, outside: socket.socket) -> None:
        with outside, contextlib.suppress(OSError), socket.socket(fileno=self._dial(self._ports.box_port)) as inside:
            tunnel(outside, inside)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
        self._listener.close()
