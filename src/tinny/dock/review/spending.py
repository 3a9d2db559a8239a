"""What a resident or a team has spent, and against which caps."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from tinny.dock.review.display import money, rounded
from tinny.gate.account import Account
from tinny.gate.spend import Standing, duration


@dataclass(frozen=True)
class Cap:
    label: str  # such as "$4.10 of $10.00 today"
    share: float  # how much of it is used; from 1 on it is reached


@dataclass(frozen=True)
class Spending:
    cost: float  # in dollars, of what had a price
    tokens: int
    estimated: bool
    unpriced_tokens: int
    caps: list[Cap]
    reached: str  # why no more may be spent
    history: list[tuple[float, float, int]]  # a time, with the cost and tokens by then


def spending_of(account: Account) -> Spending:
    standing = account.standing()
    total, reached = standing.total, standing.reached()
    numbers = round(total.cost, 9), total.tokens, bool(total.estimated), total.unpriced_tokens
    return Spending(*numbers, list(_caps(standing)), reached.reason if reached else "", list(standing.history))


def _caps(standing: Standing) -> Iterator[Cap]:
    caps, spent, when = standing.caps, standing.spent, " today" if standing.caps.daily else ""
    if caps.cost:
        cost = round(spent.cost, 9)  # as in a prompt's record, or the two could show different cents
        yield Cap(f"{money(cost)} of {money(caps.cost)}{when}", cost / caps.cost)
    if caps.tokens:
        yield Cap(f"{rounded(spent.tokens)} of {rounded(caps.tokens)} tokens{when}", spent.tokens / caps.tokens)
    if caps.unpriced_tokens and (used := spent.unpriced_tokens):
        label = f"{rounded(used)} of {rounded(caps.unpriced_tokens)} tokens without a price{when}"
        yield Cap(label, used / caps.unpriced_tokens)
    if caps.seconds and standing.deadline:
        passed = min(max(caps.seconds - (standing.deadline - time.time()), 0), caps.seconds)
        yield Cap(f"{duration(round(passed))} of {duration(caps.seconds)}", passed / caps.seconds)
