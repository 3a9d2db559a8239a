"""A link's loop that outlives its connections. Both sides run this.

The link's bytes travel inside these frames, and are kept until the other side has counted them. A new connection
begins with all that is kept, and what arrives twice is dropped. So there is no handshake to be cut short.

DATA PLACE BYTES   a piece of the link, and how many bytes came before it
CREDIT COUNT       so many have arrived; also the heartbeat
END                this side ends for good
"""

from __future__ import annotations

import time

from tinny.guest.link_frames import CREDIT, DATA, END, GREETING, MAX_DATA, FrameReader, frame
from tinny.guest.link_loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_KEPT = 1 << 22  # streams wait far below this, so only a side that never counts gets here
_LONGEST_BEAT = 10


class Dropped(ConnectionError):
    """The connection is over, and the link is not."""


class Ended(ConnectionError):
    """The other side has said that it ends."""


def beat_seconds(grace: float) -> float:
    return min(_LONGEST_BEAT, grace / 10)


class TetherLoop(Loop):
    """`step` raises `Dropped`, after which it may be attached anew. Any other ConnectionError is final."""

    def __init__(self, grace: float, on_open: Callable[[int, bytes], None]) -> None:
        super().__init__(MAX_DATA, on_open)
        self.attached = False
        self.heard = time.monotonic()
        self.outer = FrameReader(MAX_DATA)
        self._beat_seconds, self._outgoing = beat_seconds(grace), bytearray()
        self._counted = self._sent = 0  # places in what we send; `_unsent` begins at the first
        self._received = self._told = 0
        self._beat_is_due = False
        self._beat()

    def attach(self, source: int, sink: int, first: bytes = b"") -> None:
        """`first` is for whatever stands before the other side."""
        super().attach(source, sink)
        self.attached, self.outer = True, FrameReader(MAX_DATA)
        self._outgoing, self._sent, self._beat_is_due = bytearray(first + GREETING), self._counted, True

    def detach(self) -> None:
        if self.attached:
            self.attached = False
            self.unwatch(self._source)
            self.unwatch(self._sink)

    def leave(self, seconds: float) -> None:
        """Say so, and wait a little for the other side to hang up."""

        def give_up() -> None:
            raise Dropped("no answer")

        self._outgoing += frame(END, 0)
        self.after(seconds, give_up)
        try:
            while self.attached:
                self.step()
        except OSError:
            pass

    def _beat(self) -> None:
        self._beat_is_due = True
        self.after(self._beat_seconds, self._beat)

    def _receive(self) -> bytes:
        try:
            return super()._receive()
        except OSError as error:
            raise Dropped(str(error)) from None

    def _take(self, data: bytes) -> None:
        try:
            frames = self.outer.feed(data)
        except ConnectionError as error:  # as when a dying program writes its last words into the stream
            raise Dropped(str(error)) from None
        if self.outer.greeted:
            self.heard = time.monotonic()
        for kind, place, body in frames:
            if kind == END:
                raise Ended
            if kind == DATA and place <= self._received:
                fresh = body[self._received - place :]
                self._received += len(fresh)
                super()._take(fresh)
            elif kind == CREDIT and place <= self._counted + len(self._unsent):
                del self._unsent[: max(0, place - self._counted)]
                self._counted = max(self._counted, place)
                self._sent = max(self._sent, place)
            else:
                raise ConnectionError("a frame that is out of place")

    def _write(self) -> None:
        if len(self._unsent) > _MAX_KEPT:
            raise ConnectionError("the other side does not count what it gets")
        self._make_room()
        while self.attached:
            if not self._outgoing:
                self._refill()
            if not self._outgoing:
                return self._await_sink(False)
            try:
                self._put(self._outgoing)
            except OSError as error:
                raise Dropped(str(error)) from None
            if self._outgoing:
                return self._await_sink(True)

    def _refill(self) -> None:
        if self._beat_is_due or self._received - self._told >= MAX_DATA:
            self._beat_is_due, self._told = False, self._received
            self._outgoing += frame(CREDIT, self._received)
        start = self._sent - self._counted
        if piece := self._unsent[start : start + MAX_DATA]:
            self._outgoing += frame(DATA, self._sent, bytes(piece))
            self._sent += len(piece)
