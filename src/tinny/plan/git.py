"""What git in the box needs besides its view."""

from __future__ import annotations

from tinny.plan.spec import Grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def git_grant(facts: Facts) -> Grant:
    return Grant()
