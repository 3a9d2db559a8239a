"""What tokens cost."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_KINDS = ("input", "output", "cacheRead", "cacheWrite")


def priced(model: Mapping[str, Any], usage: Mapping[str, Any]) -> dict[str, Any]:
    """`usage` with all four counts, `totalTokens`, and `cost` in dollars at the prices in `model["cost"]`."""
    counts = {kind: usage.get(kind, 0) for kind in _KINDS}
    total, prices = sum(counts.values()), model["cost"]
    # The highest tier that the prompt reaches prices the whole request.
    reached = (tier for tier in prices.get("tiers", ()) if total - counts["output"] > tier["inputTokensAbove"])
    rates = {**prices, **max(reached, key=lambda tier: tier["inputTokensAbove"], default={})}
    cost = {kind: rates.get(kind, 0) * count / 1e6 for kind, count in counts.items()}
    if for_an_hour := min(usage.get("cacheWrite1h", 0), counts["cacheWrite"]):  # these cost twice the input's price
        briefly = counts["cacheWrite"] - for_an_hour
        cost["cacheWrite"] = (rates.get("cacheWrite", 0) * briefly + 2 * rates.get("input", 0) * for_an_hour) / 1e6
    cost |= {"total": sum(cost.values()), "totalFromProvider": False}
    return {**counts, **usage, "totalTokens": total, "cost": cost}
