"""One model request: let in against its accounts, counted, and charged exactly once."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence

from tinny.gate.account import Claim
from tinny.gate.asking import BYTES_A_TOKEN, MAX_NAME, Ask
from tinny.gate.audit import ALLOWED, USAGE, AuditLog
from tinny.gate.policy import Permit
from tinny.gate.prices import USERS, Model, Prices
from tinny.gate.rules import allow_name
from tinny.gate.spend import Spend
from tinny.gate.tabs import BEGAN, ENDED, GateEvent, Tab, stopped_by
from tinny.gate.tally import Tally

WAIT_SECONDS = 0.05
_THOUGHTS_A_SECOND = 100  # tokens
_LONGEST_RETRY_SECONDS = 30 * 86400.0


class Charges:
    """Those of one box."""

    def __init__(self, box: str, prices: Prices, log: AuditLog) -> None:
        self.box, self.prices, self.log = box, prices, log
        self.open: set[Charge] = set()
        self.last_prompt = 0  # in tokens

    def close(self) -> None:
        for charge in self.open.copy():
            charge.settle()


class Charge:
    def __init__(self, charges: Charges, payers: Sequence[Tab], permit: Permit, ask: Ask) -> None:
        self._charges, self._payers, self._permit, self.ask = charges, payers, permit, ask
        self._model = charges.prices.find(permit.host, permit.port, ask.model)
        self._guess = ask.guess(charges.last_prompt)
        self._claim = Claim([account for tab in payers for account in tab.accounts], charges.box)
        self._event = GateEvent(BEGAN, allow_name(permit.host, permit.port), ask.model)
        self._turn = threading.RLock()  # an observer may stop the box
        self._settled, self._began_at = False, 0.0
        self.tally = Tally(ask.path)
        self.status: int | None = None
        self.retry_after: float | None = None

    def admit(self, pause: Callable[[float], object] | None) -> bool:
        """Raises a refusal past a cap. If that depends on requests under way, it waits with `pause`, or gives False."""
        guess, bound = self.ask.spend(self._guess, self._model, estimated=True), self.ask.bound(self._model)
        try:
            while (reached := self._claim.stake(self.ask.model, guess, bound)) is None:
                if pause is None:
                    return False
                pause(WAIT_SECONDS)
        except BaseException:
            self._claim.settle(Spend())
            raise
        if reached:
            raise stopped_by(reached, self._payers)
        self.begin()
        return True

    def begin(self) -> None:
        self._began_at = time.monotonic()
        self._charges.open.add(self)
        for tab in self._payers:
            tab.note(self._event)

    def settle(self, *, ended: bool = False, sent: bool = True, abandoned: bool = False) -> None:
        """Only the first call counts. A request that was never sent, or was turned down, costs nothing."""
        with self._turn:
            if self._settled:
                return
            self._settled = True
            counts, estimated = self.tally.result(self._guess, ended=ended)
            free = not sent or (estimated and (self.status or 0) >= 300 and not self.tally.written)
            if estimated:
                counts = counts | {"output": self._likely_output(counts["output"], abandoned)}
            spend = Spend() if free else self.ask.spend(counts, self._model, estimated=estimated)
            if not free and (served := self._served_by()):
                spend = max(self.ask.spend(counts, served, estimated=estimated), spend, key=lambda each: each.cost)
            self._claim.settle(spend)
            if not free:
                self._charges.last_prompt = spend.tokens + spend.cache_reads
                self._log(spend)
            for tab in self._payers:
                tab.note(self._event.replace(kind=ENDED, status=self.status, retry_after=self.retry_after, spend=spend))
            self._charges.open.remove(self)

    def _likely_output(self, seen: int, abandoned: bool) -> int:
        """A server that does not stream finishes its reply for nobody, and one that thinks may say nothing of it."""
        most = self.ask.most_output(self._model)
        if abandoned and not self.ask.streams and self.status is None:
            return max(seen, most)
        if not (self._model or {}).get("reasoning"):
            return seen
        silence = int((self.tally.spoke_at or time.monotonic()) - self._began_at)
        return max(seen, min(self.tally.written // BYTES_A_TOKEN + silence * _THOUGHTS_A_SECOND, most))

    def _served_by(self) -> Model | None:
        """A router, a fallback or a deployment may answer with another model. The user's own price stands."""
        name, permit = self.tally.model[:MAX_NAME], self._permit
        if name in ("", self.ask.model) or (self._model or {}).get(USERS):
            return None
        return self._charges.prices.find(permit.host, permit.port, name)

    def _log(self, spend: Spend) -> None:
        log = self._charges.log
        entry = log.begin(USAGE, self._permit.host, self._permit.port, self.ask.path.encode(errors="replace"))
        entry.why, entry.spend = f"{self.ask.model}: {spend}", {"model": self.ask.model, **spend.as_json()}
        log.finish(entry, ALLOWED, self.status)


def retry_seconds(value: str) -> float | None:
    """Of a Retry-After header."""
    if not value[:1].isalnum():
        return None
    try:
        if value[0].isdigit():
            return min(float(value), _LONGEST_RETRY_SECONDS)
        from email.utils import parsedate_to_datetime

        return min(max(parsedate_to_datetime(value).timestamp() - time.time(), 0), _LONGEST_RETRY_SECONDS)
    except (ValueError, OverflowError):
        return None
