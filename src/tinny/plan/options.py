"""What the user's box options add."""

from __future__ import annotations

from tinny.plan.spec import Grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def options_grant(facts: Facts) -> Grant:
    return Grant()
