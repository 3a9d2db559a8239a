"""Carry bytes both ways between two sockets, untouched."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import socket
import sys
import threading
import time

from tinny.gate.activity import Talk

READ_BYTES = 1 << 16
_PIPE_BYTES = 1 << 20
_HALF_CLOSED_MS = 3_600_000

# Large pipes count against a quota that all of the user's programs share.
_pipes = threading.Semaphore(4)


class _Flow:
    """One direction. It copies until the data comes in bulk, and from then on lets the kernel splice."""

    def __init__(self, source: socket.socket, sink: socket.socket) -> None:
        self.source, self.sink = source, sink
        self.held = 0  # bytes read and not yet written
        self._data = b""
        self._pipe: tuple[int, int] | None = None

    def move(self) -> bool:
        """Do what can be done without waiting. False once the source has ended."""
        try:
            if not self.held and not self._read():
                with contextlib.suppress(OSError):  # the other direction may still have something to deliver
                    self.sink.shutdown(socket.SHUT_WR)
                return False
            if self._data:
                self.held -= self.sink.send(memoryview(self._data)[-self.held :])
                if not self.held:
                    self._after_copy()
            elif sys.platform == "linux" and self._pipe:
                self.held -= os.splice(self._pipe[0], self.sink.fileno(), self.held, flags=os.SPLICE_F_NONBLOCK)
        except BlockingIOError:
            pass
        except (BrokenPipeError, ConnectionResetError):
            if not self.held:
                raise
            return False  # the sink stopped reading, but what it said first must still arrive
        return True

    def _read(self) -> int:
        if sys.platform == "linux" and self._pipe:
            self.held = os.splice(self.source.fileno(), self._pipe[1], _PIPE_BYTES, flags=os.SPLICE_F_NONBLOCK)
        else:
            self._data = self.source.recv(READ_BYTES)
            self.held = len(self._data)
        return self.held

    def _after_copy(self) -> None:
        bulk, self._data = len(self._data) == READ_BYTES, b""
        if sys.platform == "linux" and bulk:
            with contextlib.suppress(OSError):
                self._pipe = os.pipe()
                if not _pipes.acquire(blocking=False):
                    return self._close_pipe()
                fcntl.fcntl(self._pipe[1], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def _close_pipe(self) -> None:
        for descriptor in self._pipe or ():
            os.close(descriptor)
        self._pipe = None

    def close(self) -> None:
        if self._pipe:
            self._close_pipe()
            _pipes.release()


def tunnel(a: socket.socket, b: socket.socket, talk: Talk | None = None) -> None:
    """Return when both directions have ended or a socket fails. The caller closes the sockets."""
    both = (_Flow(a, b), _Flow(b, a))
    flows = list(both)
    try:
        a.setblocking(False)
        b.setblocking(False)
        while flows:
            wanted: dict[int, int] = {}
            waits = []
            for flow in flows:
                descriptor = (flow.sink if flow.held else flow.source).fileno()
                event = select.POLLOUT if flow.held else select.POLLIN
                wanted[descriptor] = wanted.get(descriptor, 0) | event
                waits.append((flow, descriptor, event | select.POLLHUP | select.POLLERR | select.POLLNVAL))
            poller = select.poll()
            for descriptor, event in wanted.items():
                poller.register(descriptor, event)
            ready = dict(poller.poll(None if len(flows) == 2 else _HALF_CLOSED_MS))
            if not ready:
                return
            for flow, descriptor, event in waits:
                if not ready.get(descriptor, 0) & event:
                    continue
                if not flow.move():
                    flows.remove(flow)
                elif talk:
                    talk.moved_at = time.time()
    except OSError:
        pass  # one side is gone, and closing tells the other
    finally:
        for flow in both:
            flow.close()
