"""What holds a shared box open, and the countdown once nothing does."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable

SESSION = "session"


class Holds:
    """Any kind of hold keeps the box. `changed` is told the number of sessions, and when the box will stop."""

    def __init__(self, changed: Callable[[int, float | None], None]) -> None:
        self.turn = threading.Condition()  # hold it to look and act in one step
        self.linger: float = 0
        self.over = False
        self._counts: Counter[str] = Counter()
        self._stops_at: float | None = None
        self._changed = changed

    @property
    def idle(self) -> bool:
        return not self._counts.total()

    def take(self, kind: str) -> None:
        self._add(kind, 1)

    def release(self, kind: str) -> None:
        self._add(kind, -1)

    def end(self) -> None:
        """Stop now, whatever holds the box."""
        with self.turn:
            self.over = True
            self.turn.notify_all()

    def wait(self) -> None:
        """Return when the box is to stop."""
        with self.turn:
            while not self.over:
                left = None if self._stops_at is None else self._stops_at - time.monotonic()
                if left is not None and left <= 0:
                    self.over = True
                else:
                    self.turn.wait(left and min(left, threading.TIMEOUT_MAX))

    def wait_idle(self, seconds: float) -> None:
        with self.turn:
            self.turn.wait_for(lambda: self.idle, seconds)

    def _add(self, kind: str, number: int) -> None:
        with self.turn:
            self._counts[kind] += number
            self._stops_at = time.monotonic() + self.linger if self.idle else None
            self.turn.notify_all()
            if not self.over:
                self._changed(self._counts[SESSION], self._stops_at)
