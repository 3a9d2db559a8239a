"""Carry connections from the host's loopback to a port in the box."""

from __future__ import annotations

import contextlib
import errno
import socket
import threading
import time
from collections.abc import Callable

from tinny.base.problem import Problem
from tinny.config.options import Publish
from tinny.gate.tunnel import tunnel


class PublishedPort:
    """`fix` is what to do if the host's port cannot be had."""

    def __init__(self, ports: Publish, dial: Callable[[int], int], fix: str) -> None:
        self.ports, self._dial = ports, dial
        self.closed = threading.Event()
        self._turn = threading.Lock()
        self._open: set[socket.socket] = set()
        try:
            _need_free_on_ipv6(ports.host_port)
            self._listener = socket.create_server(("127.0.0.1", ports.host_port), backlog=socket.SOMAXCONN)
        except OSError as error:
            why = (error.strerror or "").partition(" (")[0]
            raise Problem("port_in_use", f"cannot publish port {ports.host_port}: {why}", fix=fix) from None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while not self.closed.is_set():
            try:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()
            except (OSError, RuntimeError):
                time.sleep(0.1)  # out of descriptors or threads, until a connection ends

    def _carry(self, outside: socket.socket) -> None:
        with outside, contextlib.suppress(OSError), socket.socket(fileno=self._dial(self.ports.box_port)) as inside:
            for end in (outside, inside):
                if end.family != socket.AF_UNIX:  # or the second part of an answer waits 40 ms for a receipt
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._turn:
                if self.closed.is_set():
                    return
                self._open |= {outside, inside}
            try:
                tunnel(outside, inside)
            finally:
                with self._turn:
                    self._open -= {outside, inside}

    def close(self, *, cut: bool = True) -> None:
        """Take no more connections, and with `cut` end those that are open."""
        with self._turn:
            self.closed.set()
            for each in (self._listener, *(self._open if cut else ())):
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits on it
            self._listener.close()


def _need_free_on_ipv6(port: int) -> None:
    """Browsers try `::1` first, so `localhost` would lead to whoever has the port there, as Node's servers often do."""
    try:
        with socket.socket(socket.AF_INET6) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind(("::1", port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise
