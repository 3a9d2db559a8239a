"""The host's own tools, read-only."""

from __future__ import annotations

from tinny.plan.spec import Grant, Link, Mount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def tools_grant(facts: Facts) -> Grant:
    tools = facts.tools
    return Grant(
        mounts=tuple(Mount(source, target, why=why) for source, target, why in tools.mounts),
        links=tuple(Link(*link) for link in tools.links),
        path=(*tools.path, "/usr/local/bin", "/usr/bin", "/bin"),
    )
