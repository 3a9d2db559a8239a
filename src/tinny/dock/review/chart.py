"""Lay out spend over time as step lines. Places are percentages, so that the chart fits any width."""

import math
from dataclasses import dataclass

from tinny.dock.review.display import clock, money, rounded
from tinny.dock.review.spending import Spending

MAX_LINES = 6
_COLUMNS = 400


@dataclass(frozen=True)
class Line:
    name: str
    total: str
    path: str  # for SVG, in a square of 100


@dataclass(frozen=True)
class Chart:
    what: str  # Cost or Tokens
    lines: list[Line]
    left_out: int
    levels: list[tuple[float, str]]  # each with its distance from the top
    times: list[tuple[float, str, str]]  # each with its distance from the left, and how it is anchored


def chart_of(spending: dict[str, Spending], now: float) -> Chart | None:
    """Of cost, or of tokens if nothing had a price. Only the largest spenders get a line."""
    priced = any(each.cost for each in spending.values())
    spell = money if priced else rounded
    series = {
        name: [(time, cost if priced else tokens) for time, cost, tokens in each.history]
        for name, each in spending.items()
    }
    spenders = sorted(
        (name for name in series if series[name] and series[name][-1][1]), key=lambda n: -series[n][-1][1]
    )
    if not (names := spenders[:MAX_LINES]):
        return None
    moments = [time for name in names for time, _ in series[name]]
    margin = max(max(moments) - min(moments), 60) * 0.03
    start, end = min(moments) - margin, max(moments) + margin
    step = _round_step(series[names[0]][-1][1] / 4)
    steps = math.ceil(series[names[0]][-1][1] / step)
    lines = [Line(name, spell(series[name][-1][1]), _path(series[name], start, end, step * steps)) for name in names]
    levels = [(round(100 - 100 * at / steps, 2), spell(step * at)) for at in range(steps + 1)]
    anchors = {0: "start", 50: "middle", 100: "end"} if end - start > 180 else {0: "start"}
    times = [(float(at), clock(start + (end - start) * at / 100, now), anchor) for at, anchor in anchors.items()]
    return Chart("Cost" if priced else "Tokens", lines, len(spenders) - len(names), levels, times)


def _path(points: list[tuple[float, float]], start: float, end: float, top: float) -> str:
    columns = {round((time - start) / (end - start) * _COLUMNS): value for time, value in points}
    steps = (f"H{100 * at / _COLUMNS:g}V{100 - 100 * value / top:.2f}" for at, value in sorted(columns.items()))
    return f"M0 100{''.join(steps)}H100"


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
