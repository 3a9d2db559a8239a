"""Keep the host's copy of the files up to date, for a box that only has copies of its mounts."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tinny.backends.protocol import NO_ROOM, CarryingBox
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.keeper.run import Run

# What a box did since the last look is lost with it. In a large project looks are rarer, so that they stay cheap.
LOOK_SECONDS, _LONGEST_PAUSE, _IDLE_SHARE = 2, 60, 20
_MAX_NOTICES = 20
_ROOM_MINUTES = 10


class CarriedFiles:
    """A failure is never raised, as all that follows it must still be done for what did come back."""

    def __init__(self, box: CarryingBox) -> None:
        self._box = box
        self._changed = threading.Condition()
        self._resting = self._ended = False
        self._notices: dict[str, None] = {}
        self._failure: Problem | None = None  # of the last fetch
        threading.Thread(target=self._follow, name="carried", daemon=True).start()

    def fetch(self) -> None:
        self._failure = self._attempt(self._box.fetch_files)

    def fetch_last(self) -> None:
        """What does not come back now is lost with the box, so a full disk is waited out."""
        self.close()
        try:
            with _first_interrupt_warns():
                self.fetch()
            if self._lacks_room():
                say(f"{_line(self._failure)}, and they come back. Ctrl-C, or {_ROOM_MINUTES} minutes, gives them up")
            deadline = time.monotonic() + 60 * _ROOM_MINUTES
            while self._lacks_room() and time.monotonic() < deadline:
                time.sleep(LOOK_SECONDS)
                self.fetch()
        except KeyboardInterrupt:
            pass
        else:
            if not self._lacks_room():
                return
        self._failure = Problem("carry_failed", "the box's latest changes were given up", fix="its draft has the rest")

    def _lacks_room(self) -> bool:
        return self._failure is not None and self._failure.code == NO_ROOM

    def send(self) -> None:
        failure = self._attempt(self._box.send_files)
        if failure and not self._failure:  # that of a fetch says it all
            self._note([_line(failure)])

    def rest(self, resting: bool) -> None:
        """While it rests it looks only when asked to, and so costs nothing."""
        with self._changed:
            self._resting = resting
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify()

    def report_to(self, runs: list[Run]) -> None:
        """They are ending."""
        with self._changed:
            notices, self._notices = tuple(self._notices), {}
        for run in runs:
            run.uncarried, run.stranded = notices, _line(self._failure)

    def _attempt(self, transfer: Callable[[], list[str]]) -> Problem | None:
        try:
            self._note(transfer())
        except Problem as problem:
            return problem
        return None

    def _note(self, notices: list[str]) -> None:
        with self._changed:
            self._notices |= dict.fromkeys(notices[: _MAX_NOTICES - len(self._notices)])

    def _follow(self) -> None:
        took = [0.0] * 3  # the least is the cost of looking, without a large transfer or a stall
        while True:
            pause = min(max(LOOK_SECONDS, _IDLE_SHARE * min(took)), _LONGEST_PAUSE)
            with self._changed:
                self._changed.wait_for(lambda: self._ended or not self._resting)
                if self._changed.wait_for(lambda: self._ended, pause):
                    return
                if self._resting:
                    continue
            began = time.monotonic()
            self._attempt(self._box.fetch_files)
            took = [*took[1:], time.monotonic() - began]


@contextmanager
def _first_interrupt_warns() -> Iterator[None]:
    """It is often one too many of those that ended the command, and must not cost its work."""

    def warn(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        say("the box's latest changes are still coming back; Ctrl-C again gives them up")

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, warn)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _line(problem: Problem | None) -> str:
    return f"{problem.message}; {problem.fix}" if problem else ""
