"""What holds a shared box open, and the countdown once nothing does."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable


class Holds:
    """Sessions and working agents keep the box. `changed` is told of both, and when the box will stop."""

    def __init__(self, changed: Callable[[int, float | None, tuple[str, ...]], None]) -> None:
        self.turn = threading.Condition()  # hold it to look and act in one step
        self.linger: float = 0
        self.over = False
        self.sessions = self.visits = 0  # now, and so far
        self.working: tuple[str, ...] = ()  # as of the last look
        self._stops_at: float | None = None
        self._changed = changed

    @property
    def idle(self) -> bool:
        return not (self.sessions or self.working)

    @property
    def is_due(self) -> bool:
        stops_at = self._stops_at
        return stops_at is not None and stops_at <= time.monotonic()

    def take(self) -> None:
        with self.turn:
            self.sessions += 1
            self.visits += 1
            self._count_anew()

    def release(self) -> None:
        with self.turn:
            self.sessions -= 1
            self._count_anew()

    def set_working(self, agents: tuple[str, ...]) -> None:
        with self.turn:
            if agents != self.working:
                self.working = agents
                self._count_anew()

    def end(self) -> None:
        """Stop now, whatever holds the box."""
        with self.turn:
            self.over = True
            self.turn.notify_all()

    def end_if_due(self) -> None:
        with self.turn:
            if self.is_due:
                self.end()

    def wait_unattended(self, seconds: float) -> bool:
        """Until there has been no session for `seconds`, or the countdown has run out. False if the box is to stop."""
        with self.turn:
            while not (self.over or self.is_due):
                left = seconds if self._stops_at is None else min(seconds, self._stops_at - time.monotonic())
                if not self.turn.wait(None if self.sessions else left):
                    break
            return not self.over

    def wait_for_sessions(self, seconds: float) -> None:
        with self.turn:
            self.turn.wait_for(lambda: not self.sessions, seconds)

    def _count_anew(self) -> None:
        self._stops_at = time.monotonic() + self.linger if self.idle else None
        self.turn.notify_all()
        if not self.over:
            self._changed(self.sessions, self._stops_at, self.working)
