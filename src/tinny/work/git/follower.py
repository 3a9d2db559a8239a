"""Keep all the views of a running box in step, from a thread of its own."""

from __future__ import annotations

import _thread
import time

from tinny.work.git.sync import PATIENCE_SECONDS, Sync

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# A look is a dozen lstat calls. No kernel's notifications work across all back ends' shared folders.
LOOK_SECONDS = 0.2
# With many submodules or folders of refs a look is thousands of calls, so it is made more rarely.
_PAUSE_PER_COST, _LONGEST_PAUSE = 50, 2


class Follower:
    def __init__(self, syncs: list[Sync], guard: Callable[[], None]) -> None:
        """`guard` is called before each look."""
        self._syncs, self._guard = syncs, guard
        self._turn, self._running = _thread.allocate_lock(), _thread.allocate_lock()
        self._running.acquire()
        self._ended = False
        self._rest = _thread.allocate_lock()
        self._resting = False
        _thread.start_new_thread(self._follow, ())

    def step(self, patience: float = PATIENCE_SECONDS) -> None:
        with self._turn:
            for sync in () if self._ended else self._syncs:
                sync.step(patience=patience)

    def rest(self, resting: bool) -> None:
        """While it rests it looks only when asked to, and so costs nothing. This waits for a look that has begun."""
        with self._turn:
            if resting != self._resting:
                self._resting = resting
                (self._rest.acquire if resting else self._rest.release)()

    def finish(self) -> None:
        self.rest(False)
        with self._turn:
            self._ended = True
            self._running.release()
            for sync in self._syncs:
                sync.finish()

    def _follow(self) -> None:
        due = last_cost = 0.0
        while not self._running.acquire(timeout=LOOK_SECONDS):
            with self._rest:
                pass
            with self._turn:
                if not self._ended:
                    self._guard()
            if time.monotonic() >= due:
                began = time.thread_time()
                self.step(patience=0)
                cost = time.thread_time() - began
                # The cheaper of two, since one that found a change says nothing about the next.
                due = time.monotonic() + min(_PAUSE_PER_COST * min(cost, last_cost), _LONGEST_PAUSE)
                last_cost = cost
