"""Hold one run to its caps: give the gate its terms, watch the clock, and end its commands when a cap is met."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from tinny.base.problem import CAPPED_STATUS, Problem
from tinny.gate.account import Account
from tinny.gate.spend import Caps, Reached, Spend, Standing
from tinny.gate.tabs import BEGAN, CAPPED, Bill, GateEvent, Terms
from tinny.keeper.session import Session
from tinny.keeper.sweep import sweep
from tinny.plan.spec import BoxSpec

if TYPE_CHECKING:
    from tinny.keeper.keeper import Keeper
    from tinny.keeper.visit import Visit

GRACE_SECONDS = 3
_CLOCK_SECONDS = 2  # a timer stands still while the machine sleeps, so the wall clock is asked this often
_ENDING_SECONDS = 0.05


class Command:
    def __init__(self, session: Session, first_signal: int) -> None:
        self.session, self._first_signal = session, first_signal
        self._asked_at: float | None = None
        self.capped = False

    def press(self) -> None:
        """Ask it to end, and later make it."""
        if self._asked_at is None and self.session.started:
            self._asked_at = time.monotonic()
            self.session.signal(self._first_signal)
        elif self._asked_at is not None and time.monotonic() > self._asked_at + GRACE_SECONDS:
            self.session.signal(signal.SIGKILL)

    def status(self, own: int) -> int:
        return CAPPED_STATUS if self.capped else own


class Limits:
    def __init__(
        self,
        keeper: Keeper | Visit,
        spec: BoxSpec,
        accounts: Sequence[str],
        observer: Callable[[GateEvent], object] | None,
    ) -> None:
        caps = Caps(spec.max_cost, spec.max_tokens, spec.max_time)
        self._keeper, self._observer = keeper, observer
        self._own = Standing(None, caps, caps.seconds and time.time() + caps.seconds)
        self._accounts = [Account(name) for name in accounts]
        self._metered = bool(caps.on_spend or accounts or observer)
        self._commands: set[Command] = set()
        self._heard, self._hearing = Bill(), threading.Lock()
        self._shared, self._closed = bool(spec.workspace), False
        self._changed = threading.Event()
        keeper.open_tab(Terms(caps, self._own.deadline, tuple(accounts), self._metered), self._hear)
        threading.Thread(target=self._watch, name="limits", daemon=True).start()

    @property
    def spent(self) -> Spend | None:
        return self._bill().spent if self._metered else None

    @property
    def capped(self) -> Reached | None:
        found = filter(None, (self._heard.capped, self._bill().capped))
        return max(found, key=lambda reached: reached.time, default=None)

    @contextlib.contextmanager
    def over(self, session: Session, *, is_shell: bool = False) -> Iterator[Command]:
        """While this lasts, a cap ends the session's command. None starts past the time cap."""
        command, before = Command(session, signal.SIGHUP if is_shell else signal.SIGTERM), self._bill().capped
        self._commands.add(command)
        try:
            if (first := self._first_deadline()) and (reached := first.reached()):
                session.close()
                raise Problem("cap_reached", reached.reason, fix=reached.fix, status=CAPPED_STATUS)
            yield command
        finally:
            self._commands.discard(command)
        command.capped |= self._bill().capped != before  # it may have left at the refusal, before we heard of that

    def adopt(self, session: Session) -> None:
        """A cap ends its command, for as long as it is open."""
        self._commands.add(Command(session, signal.SIGTERM))

    def reread(self) -> None:
        self._changed.set()

    def close(self) -> None:
        """A shared box goes on, so there all that a run which met a cap has started is ended here."""
        if self._closed:
            return
        if self._shared and self.capped:
            with contextlib.suppress(OSError, Problem), contextlib.closing(session := self._keeper.session()):
                if (address := session.env.get("http_proxy", "")).startswith("http://tinny:"):  # it names this run
                    sweep(session, "http_proxy", address)
        self._closed = True
        self._changed.set()

    def _bill(self) -> Bill:
        try:
            return self._keeper.bill
        except Problem:
            return self._heard  # a shared box's keeper has gone

    def _hear(self, event: GateEvent) -> None:
        with self._hearing:
            self._heard = self._heard.after(event)
        for command in self._commands.copy() if event.cap else ():
            command.capped = True
        if event.kind in (BEGAN, CAPPED):
            self._changed.set()
        try:
            if self._observer:
                self._observer(event)
        except Exception:
            traceback.print_exc()  # the observer's bug must not unbalance the meter

    def _first_deadline(self) -> Standing | None:
        """Of the account whose time runs out first, with only that cap."""
        standings = [self._own]
        for account in self._accounts:
            with contextlib.suppress(Problem, OSError):  # the gate refuses its requests, and says why
                standings.append(account.standing())
        timed = (each.replace(caps=Caps(seconds=each.caps.seconds)) for each in standings if each.deadline)
        return min(timed, key=lambda each: each.deadline or 0, default=None)

    def _watch(self) -> None:
        met = None
        while not self._closed:
            first, pause = self._first_deadline(), None
            if first and first.deadline and first.deadline != met:
                if reached := first.reached():
                    met = first.deadline
                    self._hear(GateEvent(CAPPED, cap=reached))
                pause = min(first.deadline - time.time(), _CLOCK_SECONDS)
            for command in self._commands.copy():
                if command.session.is_closed:
                    self._commands.discard(command)
                elif command.capped:
                    command.press()
                    pause = _ENDING_SECONDS
            if self._changed.wait(pause):
                self._changed.clear()
