"""A socket that never blocks, so that one thread can serve both directions of a conversation."""

from __future__ import annotations

import select
import socket
import time
from collections.abc import Iterator

from tinny.gate.tunnel import READ_BYTES

SILENCE_SECONDS = 3600
HANG_UP = getattr(select, "POLLRDHUP", 0) | select.POLLHUP | select.POLLERR

# Yields bytes to send, or None when its source has nothing yet.
Flow = Iterator[bytes | None]


class Line:
    not_yet: tuple[type[OSError], ...] = (BlockingIOError,)

    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self.socket = connected
        self.unsent: bytes | memoryview = b""
        self.readable = True  # False spares a read that would find nothing

    def read(self) -> bytes | None:
        """What has arrived: None if nothing yet, and empty at the end."""
        if not self.readable:
            return None
        try:
            data = self.socket.recv(READ_BYTES)
        except BlockingIOError:
            self.readable = False
            return None
        self.readable = len(data) in (0, READ_BYTES)
        return data

    def read_by(self, deadline: float) -> bytes:
        """The same, but it waits until then, by the monotonic clock."""
        while (data := self.read()) is None:
            self.wait(deadline - time.monotonic())
        return data

    def send(self, data: bytes | memoryview) -> bool:
        """Send what fits and keep the rest in `unsent`. True if nothing is left."""
        try:
            sent = self.socket.send(data)
        except self.not_yet:
            sent = 0
        self.unsent = memoryview(data)[sent:] if sent < len(data) else b""
        return not self.unsent

    def send_all(self, data: bytes | memoryview) -> None:
        while not self.send(data):
            data = self.unsent
            self.wait(SILENCE_SECONDS, select.POLLOUT)

    def wait(self, seconds: float, event: int = select.POLLIN) -> None:
        poller = select.poll()
        poller.register(self.socket, event)
        if not poller.poll(max(seconds, 0) * 1000):
            raise TimeoutError("timed out")
        self.readable = True

    def finish(self) -> None:
        """Say that all has been sent."""
        self.socket.shutdown(socket.SHUT_WR)

    def interrupt(self) -> None:
        """End the connection from another thread."""
        try:
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)  # beneath TLS, whose state is not ours to touch
        except OSError:
            pass


def pump(box: Line, server: Line, upward: Flow, downward: Flow) -> bool:
    """Send `upward` to the server and `downward` to the box until `downward` ends. True if `upward` ended too.

    Nothing is read while earlier bytes wait to be sent, which keeps memory flat.
    """
    sending, whole = True, False
    while True:
        moved = False
        if sending:
            data = server.unsent or next(upward, False)
            if isinstance(data, bool):
                sending, whole = False, True
            elif data is not None:
                try:
                    moved = not data or server.send(data)
                except OSError:
                    sending = False  # it may have answered before it stopped reading
        data = box.unsent or next(downward, False)
        if isinstance(data, bool):
            return whole
        if data is not None and (not data or box.send(data)):
            moved = True
        if not moved:
            _wait(box, server, sending)


def _wait(box: Line, server: Line, sending: bool) -> None:
    listening, stuck = sending and not server.unsent, sending and bool(server.unsent)
    poller = select.poll()
    poller.register(box.socket, (select.POLLIN if listening else HANG_UP) | (select.POLLOUT if box.unsent else 0))
    if event := (0 if box.unsent else select.POLLIN) | (select.POLLOUT if stuck else 0):
        poller.register(server.socket, event)
    ready = poller.poll(SILENCE_SECONDS * 1000)
    if not ready:
        raise TimeoutError("timed out")
    for descriptor, event in ready:
        if descriptor != box.socket.fileno():
            server.readable = True
        elif event & HANG_UP and (not listening or event & select.POLLERR):
            raise ConnectionAbortedError("the box hung up")  # so that a model stops writing an unwanted reply
        else:
            box.readable = True
