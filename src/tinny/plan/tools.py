"""The host's own tools, read-only."""

from __future__ import annotations

from tinny.plan.spec import Grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def tools_grant(facts: Facts) -> Grant:
    return Grant(path=("/usr/local/bin", "/usr/bin", "/bin"))
