"""One end of a link: a loop that never blocks, and the channels that it serves. Both sides run this."""

from __future__ import annotations

import os
import select
import time

from tinny.guest.link_frames import GREETING, MAX_DATA, OPEN, FrameReader, frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CROWDED = 1 << 18  # with so much unsent, streams wait
_MAX_UNSENT = 1 << 28  # more than the largest request


class Channel:
    def __init__(self, loop: Loop, number: int) -> None:
        self.loop, self.number = loop, number
        loop.channels[number] = self

    def receive(self, kind: int, body: bytes) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Let go of it, without a word to the other side."""
        self.loop.channels.pop(self.number, None)


class Loop:
    """`step` raises ConnectionError when the other side has gone, or breaks the protocol."""

    def __init__(self, source: int, sink: int, max_body: int, on_open: Callable[[int, bytes], None]) -> None:
        self.reader = FrameReader(max_body)
        self.channels: dict[int, Channel] = {}
        self._source, self._sink, self._on_open = source, sink, on_open
        self._unsent = bytearray(GREETING)
        self._poller = select.poll()
        self._watched: dict[int, Callable[[int], None]] = {}
        self._ready: dict[int, int] = {}
        self._timers: list[tuple[float, Callable[[], None]]] = []
        self.waiting_for_room: dict[Callable[[], None], None] = {}  # in the order of their turns
        os.set_blocking(source, False)
        os.set_blocking(sink, False)
        self.watch(source, select.POLLIN, self._read)

    @property
    def crowded(self) -> bool:
        return len(self._unsent) >= _CROWDED

    def send(self, kind: int, channel: int, body: bytes = b"") -> None:
        self._unsent += frame(kind, channel, body)

    def watch(self, descriptor: int, events: int, on_ready: Callable[[int], None]) -> None:
        self._watched[descriptor] = on_ready
        self._poller.register(descriptor, events)

    def unwatch(self, descriptor: int) -> None:
        self._ready.pop(descriptor, None)  # its number may be another's before this step is over
        if self._watched.pop(descriptor, None):
            self._poller.unregister(descriptor)

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.append((time.monotonic() + seconds, action))

    def step(self) -> None:
        self._write()
        wait = max(0, min(when for when, _ in self._timers) - time.monotonic()) * 1000 if self._timers else None
        self._ready = dict(self._poller.poll(wait))
        while self._ready:
            descriptor, events = self._ready.popitem()
            self._watched[descriptor](events)
        if self._timers:
            timers, self._timers, now = self._timers, [], time.monotonic()
            for when, action in timers:
                if when <= now:
                    action()
                else:
                    self._timers.append((when, action))

    def _read(self, _: int) -> None:
        try:
            data = os.read(self._source, 4 * MAX_DATA)
        except BlockingIOError:
            return
        if not data:
            raise ConnectionError("the other side has gone")
        for kind, number, body in self.reader.feed(data):
            if kind == OPEN:
                self._on_open(number, body)
            elif channel := self.channels.get(number):  # else it was closed while this was on its way
                channel.receive(kind, body)

    def _write(self) -> None:
        try:
            if self._unsent:
                del self._unsent[: os.write(self._sink, self._unsent)]
        except BlockingIOError:
            if len(self._unsent) > _MAX_UNSENT:
                raise ConnectionError("the other side does not read") from None
        while self.waiting_for_room and not self.crowded:
            resume = next(iter(self.waiting_for_room))
            del self.waiting_for_room[resume]
            resume()
        if self._unsent:
            self.watch(self._sink, select.POLLOUT, lambda _: None)
        else:
            self.unwatch(self._sink)
