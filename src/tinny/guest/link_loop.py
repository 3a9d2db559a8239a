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

    def __init__(self, max_body: int, on_open: Callable[[int, bytes], None]) -> None:
        self.reader = FrameReader(max_body)
        self.channels: dict[int, Channel] = {}
        self._on_open = on_open
        self._unsent = bytearray(GREETING)
        self._poller = select.poll()
        self._watched: dict[int, Callable[[int], None]] = {}
        self._ready: dict[int, int] = {}
        self._timers: list[tuple[float, Callable[[], None]]] = []
        self.waiting_for_room: dict[Callable[[], None], None] = {}  # in the order of their turns

    def attach(self, source: int, sink: int) -> None:
        self._source, self._sink = source, sink
        os.set_blocking(source, False)
        os.set_blocking(sink, False)
        self.watch(source, select.POLLIN, lambda _: self._take(self._receive()))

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
        now = time.monotonic()
        for timer in [timer for timer in self._timers if timer[0] <= now]:
            self._timers.remove(timer)  # one by one, since an action may raise
            timer[1]()

    def _receive(self) -> bytes:
        try:
            data = os.read(self._source, 4 * MAX_DATA)
        except BlockingIOError:
            return b""
        if not data:
            raise ConnectionError("the other side has gone")
        return data

    def _take(self, data: bytes) -> None:
        for kind, number, body in self.reader.feed(data):
            if kind == OPEN:
                self._on_open(number, body)
            elif channel := self.channels.get(number):  # else it was closed while this was on its way
                channel.receive(kind, body)

    def _write(self) -> None:
        self._put(self._unsent)
        self._make_room()
        self._await_sink(bool(self._unsent))

    def _put(self, data: bytearray) -> None:
        try:
            if data:
                del data[: os.write(self._sink, data)]
        except BlockingIOError:
            if len(data) > _MAX_UNSENT:
                raise ConnectionError("the other side does not read") from None

    def _make_room(self) -> None:
        while self.waiting_for_room and not self.crowded:
            resume = next(iter(self.waiting_for_room))
            del self.waiting_for_room[resume]
            resume()

    def _await_sink(self, wanted: bool) -> None:
        if wanted:
            self.watch(self._sink, select.POLLOUT, lambda _: None)
        else:
            self.unwatch(self._sink)
