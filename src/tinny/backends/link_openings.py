"""The channels that any thread may ask of a link, whose loop runs on a thread of its own."""

from __future__ import annotations

import os
import select
import socket
import threading
from collections.abc import Callable

from tinny.guest.link_frames import OPEN
from tinny.guest.link_loop import Loop
from tinny.guest.wire import close_all, join_fields

_NUMBERS_A_CHANNEL = 8  # a session's streams take those after its own


class Openings:
    """`adopt` makes a channel of a request, its number and a descriptor."""

    def __init__(self, loop: Loop, adopt: Callable[[bytes, int, int], object]) -> None:
        self._loop, self._adopt, self._number = loop, adopt, 0
        self._turn = threading.Lock()
        self._requests: list[tuple[bytes, int]] | None = []  # None once the link is down
        self._woken, self._wake = os.pipe()
        loop.watch(self._woken, select.POLLIN, self._take)

    def open(self, *fields: str | int) -> int:
        ours, theirs = socket.socketpair()
        with ours, theirs, self._turn:
            if self._requests is None:
                raise ConnectionError("the box has ended")
            if not self._requests:
                os.write(self._wake, b".")
            self._requests.append((join_fields(*fields), ours.detach()))
            return theirs.detach()

    @property
    def is_over(self) -> bool:
        """True before any channel is ended for that reason."""
        return self._requests is None

    def refuse(self) -> None:
        """Take no more. The loop's next step raises ConnectionError."""
        with self._turn:
            if self._requests is not None:
                os.write(self._wake, b".")
                close_all([*(descriptor for _, descriptor in self._requests), self._wake])
                self._requests = None

    # The rest runs on the loop's thread.

    def close(self) -> None:
        """End every channel."""
        self.refuse()
        self._loop.unwatch(self._woken)
        os.close(self._woken)
        while self._loop.channels:
            self._loop.channels.popitem()[1].close()

    def _take(self, _: int) -> None:
        with self._turn:
            if (requests := self._requests) is None:
                self._loop.unwatch(self._woken)
                raise ConnectionError("the box is being stopped")
            os.read(self._woken, 4096)
            self._requests = []
        for request, descriptor in requests:
            self._number += _NUMBERS_A_CHANNEL
            self._loop.send(OPEN, self._number, request)
            self._adopt(request, self._number, descriptor)
