"""What an agent needs in the box."""

from __future__ import annotations

from tinny.plan.spec import Grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.plan.facts import Facts


def agent_grant(facts: Facts) -> Grant:
    return Grant()


def agent_command(facts: Facts, arguments: Sequence[str]) -> list[str]:
    return [facts.agent.name if facts.agent else "", *arguments]
