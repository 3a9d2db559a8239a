"""Who pays for what passes the gate, and who is told of it. Each run in a box has a tab."""

from __future__ import annotations

import functools
import os
import threading
import time

from tinny.base.record import Record
from tinny.gate.rules import CAP_STATUS, Refusal
from tinny.gate.spend import Caps, Reached, Spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from tinny.gate.account import Account

BEGAN, ENDED, REACHED, BLOCKED, CAPPED = "began", "ended", "reached", "blocked", "capped"
SETTLING_SECONDS = 1
_MAX_CLOSED = 1000


class GateEvent(Record):
    """A model request `began` or `ended`; a host was `reached` or `blocked`; or a cap was met (`capped`)."""

    kind: str
    host: str = ""  # as `tinny allow` takes it
    model: str = ""
    status: int | None = None  # of the reply to a request that has ended, if one came
    retry_after: float | None = None  # seconds, if that reply gave any
    spend: Spend | None = None  # of a request that has ended
    cap: Reached | None = None


class Traffic(Record):
    busy: bool = False  # a model request is under way, or a model host's connection has just carried something
    last: float | None = None  # when that was last so, by the wall clock


class Terms(Record):
    caps: Caps  # the run's own
    deadline: float | None
    accounts: tuple[str, ...]
    metered: bool


class Bill(Record):
    spent: Spend = Spend()
    capped: Reached | None = None  # the last

    def after(self, event: GateEvent) -> Bill:
        return Bill(self.spent + event.spend if event.spend else self.spent, event.cap or self.capped)


class Tab:
    def __init__(self) -> None:
        self.token = os.urandom(12).hex()
        self.terms: Terms | None = None
        self.accounts: list[Account] = []  # the first is its own
        self.bill, self.is_open = Bill(), True
        self.observer: Callable[[GateEvent], object] | None = None
        self._under_way, self._turn = 0, threading.Condition()

    def agree(self, terms: Terms, observer: Callable[[GateEvent], object]) -> None:
        from tinny.gate.account import Account

        self.accounts = [Account(), *map(Account, terms.accounts)]
        self.accounts[0].set_caps(terms.caps)
        self.observer, self.terms = observer, terms

    def note(self, event: GateEvent) -> None:
        with self._turn:
            self.bill = self.bill.after(event)
            self._under_way += (event.kind == BEGAN) - (event.kind == ENDED)
            self._turn.notify_all()
        if observer := self.observer:
            observer(event)

    def note_blocked(self, host: str) -> None:
        self.note(GateEvent(BLOCKED, host))

    def last_bill(self) -> Bill:
        """With the requests that the end of a command has just cut off."""
        with self._turn:
            self._turn.wait_for(lambda: not self._under_way, SETTLING_SECONDS)
            return self.bill

    def overdue(self) -> Reached | None:
        """Its own time cap, which holds for all that it asks of the gate."""
        late = self.terms and self.terms.deadline and time.time() >= self.terms.deadline
        return self.accounts[0].standing().replace(deadline=0).reached() if late else None


def stopped_by(caps: Mapping[Account, Reached], payers: Sequence[Tab]) -> Refusal:
    """Tell each tab of a cap that is its own, and give the gate's answer."""
    by_key = {account.key: cap for account, cap in caps.items()}
    for tab in payers:
        if its := next((by_key[account.key] for account in tab.accounts if account.key in by_key), None):
            tab.note(GateEvent(CAPPED, cap=its))
    first = next(iter(caps.values()))
    return Refusal(CAP_STATUS, first.reason, f"stop, and ask the user to {first.fix}")


class Tabs:
    """Those of one box. `trace` gives the tokens of whoever is connected to a port of the box from another, or 0."""

    def __init__(self, trace: Callable[[int, int], list[str]] | None = None) -> None:
        self._trace, self._tracing = trace, threading.Lock()
        self.box = os.urandom(8).hex()
        self._tabs: dict[str, Tab] = {}
        self._turn = threading.Lock()

    def open(self) -> Tab:
        with self._turn:
            self._tabs = self._tabs | {(tab := Tab()).token: tab}
        return tab

    def close(self, tab: Tab) -> None:
        """One with terms is remembered, for the processes that its run has left behind."""
        with self._turn:
            tab.is_open, tab.observer = False, None
            closed = [each for each in self._tabs.values() if not each.is_open and each.terms][-_MAX_CLOSED:]
            self._tabs = {token: each for token, each in self._tabs.items() if each.is_open or each in closed}

    def payers(self, token: str) -> list[Tab]:
        """The tabs with terms that answer for a request. One that names no running session may be anybody's."""
        tabs = self._tabs
        own = tabs.get(token)
        if own and own.is_open:
            return [own] if own.terms else []
        suspects = [tab for tab in tabs.values() if tab.is_open] or ([] if own else list(tabs.values()))
        return [tab for tab in (own, *suspects) if tab and tab.terms]

    def suspects(self, token: str) -> list[Tab]:
        """Those that `traced_payers` may give."""
        return self.payers(token) if token else [tab for tab in self._tabs.values() if tab.terms]

    def traced_payers(self, token: str, port: int, source: int) -> list[Tab]:
        """For a connection without a token the box is asked, which takes as long as a command there."""
        if token or not self._trace or len(self._tabs) == 1:
            return self.payers(token)
        with self._tracing:
            tokens = self._trace(port, source)
        return list({tab: None for each in tokens for tab in self.payers(each)}) if tokens else self.suspects("")


class Caller:
    """Whoever in the box has made one connection, from its port `source` to the gate's `port`."""

    def __init__(self, tabs: Tabs, token: str, port: int, source: int) -> None:
        self._tabs, self._who = tabs, (token, port, source)
        self.likely, self.suspects = tabs.payers(token), tabs.suspects(token)

    @functools.cached_property
    def payers(self) -> list[Tab]:
        return self._tabs.traced_payers(*self._who)
