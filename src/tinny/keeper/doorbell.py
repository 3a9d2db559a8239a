"""Wait on listening sockets in the background, so that what serves them loads only when someone calls."""

from __future__ import annotations

import _thread
import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Doorbell:
    def __init__(self) -> None:
        self._answers: dict[int, tuple[Callable[[], None], bool]] = {}
        self._woken, self._wake = os.pipe()
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._wait, ())

    def on_call(self, descriptor: int, answer: Callable[[], None], *, once: bool = False) -> None:
        """Run `answer` on the doorbell's thread whenever `descriptor` is readable, or only the first time."""
        self._answers[descriptor] = answer, once
        os.write(self._wake, b".")

    def close(self) -> None:
        """When this returns, no answer is running and none will."""
        os.write(self._wake, b"q")
        with self._running:
            os.close(self._woken)
            os.close(self._wake)

    def _wait(self) -> None:
        try:
            while True:
                poller = select.poll()
                for descriptor in (self._woken, *self._answers):
                    poller.register(descriptor, select.POLLIN)
                for descriptor, _ in poller.poll():
                    if descriptor != self._woken:
                        self._answer(descriptor)
                    elif b"q" in os.read(self._woken, 4096):
                        return
        finally:
            self._running.release()

    def _answer(self, descriptor: int) -> None:
        answer, once = self._answers[descriptor]
        if once:
            del self._answers[descriptor]
        try:
            answer()
        except OSError:
            pass  # that caller has gone; the others must still be served
