"""What was spent, the caps on it, and whether one has been reached. Nothing here does I/O."""

from __future__ import annotations

import time

from tinny.base.record import Record
from tinny.base.text import count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MEASURE = "input, cache writes and output, without cache reads"
COST, TOKENS, TIME, PRICE = "cost", "tokens", "time", "price"
_IN_JSON = ("cost", "tokens", "cacheReads", "requests", "estimated", "unpricedTokens")


class Spend(Record):
    cost: float = 0.0  # dollars, for the requests that could be priced
    tokens: int = 0  # see MEASURE
    cache_reads: int = 0
    requests: int = 0
    estimated: int = 0  # requests whose reply gave no final usage
    unpriced_tokens: int = 0  # the part of `tokens` that went to models without a price

    def __add__(self, other: Spend) -> Spend:
        return Spend(*(vars(self)[name] + vars(other)[name] for name in self._fields))

    def __sub__(self, other: Spend) -> Spend:
        return Spend(*(vars(self)[name] - vars(other)[name] for name in self._fields))

    def __or__(self, other: Spend) -> Spend:
        """The greater, in each measure."""
        return Spend(*(max(vars(self)[name], vars(other)[name]) for name in self._fields))

    def __str__(self) -> str:
        tokens = f"{self.tokens:,} tokens" + (f" (and {self.cache_reads:,} cache reads)" if self.cache_reads else "")
        parts = [f"{dollars(self.cost)} and {tokens}" if self.cost or not self.unpriced_tokens else tokens]
        parts[0] += f" in {count(self.requests, 'request')}"
        parts += [f"{self.estimated} estimated"] if self.estimated else []
        parts += [f"{self.unpriced_tokens:,} tokens without a price"] if self.unpriced_tokens else []
        return ", ".join(parts)

    def as_json(self) -> dict[str, float]:
        return dict(zip(_IN_JSON, self.replace(cost=round(self.cost, 9)).as_dict().values(), strict=True))

    @staticmethod
    def from_json(fields: dict[str, Any]) -> Spend:
        return Spend(*(fields[name] for name in _IN_JSON))


class Caps(Record):
    cost: float | None = None
    tokens: int | None = None
    seconds: float | None = None  # by the wall clock, from when they were set
    daily: bool = False  # the caps on spend start afresh at local midnight
    unpriced_tokens: int | None = None  # with this, a model without a price is not refused under `cost`
    spares_open_network: bool = False  # TLS is not opened to unknown hosts that only `--network open` allows

    @property
    def on_spend(self) -> bool:
        return (self.cost, self.tokens, self.unpriced_tokens) != (None, None, None)

    def __str__(self) -> str:
        day = " a day" if self.daily else ""
        parts = [] if self.cost is None else [dollars(self.cost) + day]
        parts += [] if self.tokens is None else [f"{self.tokens:,} tokens{day}"]
        parts += [] if self.unpriced_tokens is None else [f"{self.unpriced_tokens:,} tokens{day} without a price"]
        parts += [] if self.seconds is None else [duration(self.seconds)]
        return ", ".join(parts) or "none"


class Reached(Record):
    """Why no model request may start."""

    measure: str  # COST, TOKENS or TIME; or PRICE, for a cost cap on a model that has none
    reason: str
    account: str | None  # None for the box's own caps
    time: float
    lifts_at: float | None = None  # for a daily cap

    @property
    def fix(self) -> str:
        if self.measure == PRICE:
            return "give it a `cost` in Pi's models.json on the host, or cap it with --max-tokens instead"
        return f"raise --max-{self.measure}" + (", or wait until midnight" if self.lifts_at else "")

    def __str__(self) -> str:
        return self.reason


class Standing(Record):
    """An account at one moment."""

    account: str | None
    caps: Caps = Caps()
    deadline: float | None = None
    total: Spend = Spend()
    today: Spend = Spend()
    history: tuple[tuple[float, float, int], ...] = ()  # a time, with the total cost and tokens by then

    @property
    def spent(self) -> Spend:
        """What counts against the caps."""
        return self.today if self.caps.daily else self.total

    def reached(self, more: Spend | None = None) -> Reached | None:
        """The cap that has been reached, or would be with `more`."""
        caps, spent, now = self.caps, self.spent + more if more else self.spent, time.time()
        if self.deadline is not None and now >= self.deadline:
            return Reached(TIME, f"the time cap of {duration(caps.seconds or 0)} is reached", self.account, now)
        kind, lifts_at = ("the daily", _next_midnight(now)) if caps.daily else ("the", None)
        if caps.cost is not None and round(spent.cost, 9) >= caps.cost:
            reason = f"{kind} cost cap of {dollars(caps.cost)} is reached, with {dollars(spent.cost)} spent"
            return Reached(COST, reason, self.account, now, lifts_at)
        for cap, used in ((caps.tokens, spent.tokens), (caps.unpriced_tokens, spent.unpriced_tokens)):
            if cap is not None and used >= cap:
                reason = f"{kind} token cap of {cap:,} is reached, with {used:,} used ({MEASURE})"
                return Reached(TOKENS, reason, self.account, now, lifts_at)
        return None

    def refuses_unpriced(self, model: str) -> Reached | None:
        if self.caps.cost is None or self.caps.unpriced_tokens is not None:
            return None
        reason = f"the model {model!r} has no known price, so a cost cap cannot hold for it"
        return Reached(PRICE, reason, self.account, time.time())


def dollars(cost: float) -> str:
    """With the cents, and finer below a dollar."""
    whole, _, fraction = f"{cost:,.{2 if cost >= 1 else 4 if cost >= 0.001 else 6}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def duration(seconds: float) -> str:
    """As `--max-time` takes it."""
    minutes, rest = divmod(seconds, 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "m"), (rest, "s"))
    return "".join(f"{number:g}{unit}" for number, unit in parts if number) or "0s"


def _next_midnight(now: float) -> float:
    year, month, day = time.localtime(now)[:3]
    return time.mktime((year, month, day + 1, 0, 0, 0, 0, 0, -1))
