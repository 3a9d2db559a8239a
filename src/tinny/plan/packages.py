"""Mirrors and settings of the user's package managers."""

from __future__ import annotations

from tinny.plan.spec import Grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def packages_grant(facts: Facts) -> Grant:
    return Grant()
