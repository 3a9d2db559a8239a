"""What a resident or a team has spent, and against which caps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cap:
    label: str  # such as "$4.10 of $10.00 today"
    share: float  # how much of it is used, from 0

    @property
    def is_reached(self) -> bool:
        return self.share >= 1


@dataclass(frozen=True)
class Spending:
    cost: float  # in dollars, of what had a price
    tokens: int
    estimated: bool
    caps: list[Cap]
    history: list[tuple[float, float, int]]  # a time, and the cost and tokens up to then


def resident_spending(name: str) -> Spending:
    return Spending(0, 0, False, [], [])


def team_spending(name: str) -> Spending:
    return Spending(0, 0, False, [], [])
