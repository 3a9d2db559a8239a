"""How programs in the box find and trust the gate."""

from __future__ import annotations

from tinny.plan.spec import Grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def gate_grant(facts: Facts) -> Grant:
    return Grant()
