"""A channel of a link that joins a descriptor on this side to one on the other.

Each direction has its own credit, so a stalled reader stops its own writer and nothing else.
"""

from __future__ import annotations

import _socket
import os
import select

from tinny.guest.link_frames import CREDIT, DATA, DEAF, END, MAX_DATA
from tinny.guest.link_loop import Channel, Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WINDOW = 1 << 18
_MAX_DRAIN = 1 << 20  # all that a pipe can hold, so a writer in the background cannot keep us for ever


class Stream(Channel):
    """It owns `descriptor`, and closes it when both directions are over."""

    def __init__(self, loop: Loop, number: int, descriptor: int, *, reads: bool = True, writes: bool = True) -> None:
        super().__init__(loop, number)
        self.descriptor, self.reads, self.writes = descriptor, reads, writes
        self.received = self.written = 0
        self.on_progress: Callable[[], None] | None = None
        self._inbox, self._ended = bytearray(), False
        self._credit, self._credited = WINDOW, 0
        self.undrained = 0
        os.set_blocking(descriptor, False)
        self._settle()

    def receive(self, kind: int, body: bytes) -> None:
        if kind == DATA and self.writes:
            self.received += len(body)
            if self._ended or self.received > self._credited + WINDOW:
                raise ConnectionError("more data than was asked for")
            self._inbox += body
        elif kind == CREDIT:
            self._credit += int.from_bytes(body[:4], "big")
            if self._credit > WINDOW:
                raise ConnectionError("credit for more than was sent")
        elif kind == END:
            self._ended = True
        elif kind == DEAF:
            self.reads = False
        self._write()
        if self.undrained:
            self._resume()
        else:
            self._settle()

    def say(self, data: bytes) -> None:
        """Send a few bytes as if they had been read."""
        self._credit -= len(data)
        self.loop.send(DATA, self.number, data)

    def drain(self) -> None:
        """`undrained` is true until all that can be read now has been sent."""
        self.undrained = _MAX_DRAIN
        self._resume()

    def close(self) -> None:
        if self.descriptor >= 0:
            super().close()
            self.loop.waiting_for_room.pop(self._resume, None)
            self.loop.unwatch(self.descriptor)
            os.close(self.descriptor)
            self.descriptor, self.reads, self.writes = -1, False, False

    def _on_ready(self, events: int) -> None:
        if events & (select.POLLHUP | select.POLLERR) and not (self.reads or self._inbox):
            self._stop_writing()
        self._write()
        self._resume()

    def _resume(self) -> None:
        while self.reads and self._credit > 0 and not self.loop.crowded and self._read() and self.undrained:
            pass
        self._settle()

    def _read(self) -> bool:
        try:
            data = os.read(self.descriptor, min(self._credit, MAX_DATA))
        except BlockingIOError:
            self.undrained = 0
            return False
        except OSError:
            data = b""
        if data:
            self.undrained = max(0, self.undrained - len(data))
            self.say(data)
        else:
            self.reads = False
            self.loop.send(END, self.number)
        return bool(data)

    def _write(self) -> None:
        if self._inbox:
            try:
                count = os.write(self.descriptor, self._inbox)
            except BlockingIOError:
                return
            except OSError:
                return self._stop_writing()
            del self._inbox[:count]
            self.written += count
            if self.written - self._credited >= WINDOW // 4:
                self.loop.send(CREDIT, self.number, (self.written - self._credited).to_bytes(4, "big"))
                self._credited = self.written
        if self.writes and self._ended and not self._inbox:
            self.writes = False
            if self.reads:
                self._half_close()

    def _half_close(self) -> None:
        try:
            socket = _socket.socket(fileno=self.descriptor)
        except OSError:  # a terminal can only be hung up
            self.reads = False
            return self.loop.send(END, self.number)
        try:
            socket.setblocking(False)
            socket.shutdown(_socket.SHUT_WR)
        except OSError:
            pass  # reading will show that it has gone
        finally:
            socket.detach()

    def _stop_writing(self) -> None:
        self.writes = False
        self._inbox.clear()
        self.loop.send(DEAF, self.number)

    def _settle(self) -> None:
        """Wait for whatever can move next."""
        if not self.reads:
            self.undrained = 0
        events = select.POLLOUT if self._inbox else 0
        if self.reads and self._credit > 0:
            if self.loop.crowded:
                self.loop.waiting_for_room[self._resume] = None
            else:
                events |= select.POLLIN
        if not (self.reads or self.writes):
            self.close()
        elif events or not self.reads:  # with no events, a hang-up is still reported
            self.loop.watch(self.descriptor, events, self._on_ready)
        else:
            self.loop.unwatch(self.descriptor)
        if self.on_progress:
            self.on_progress()


def refuse(loop: Loop, number: int) -> None:
    """End a stream that has no descriptor on this side."""
    loop.send(END, number)
    loop.send(DEAF, number)
