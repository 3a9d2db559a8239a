"""What the host has of an agent: its install, settings and keys."""

from __future__ import annotations

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.host.project import Project


class AgentFacts(Record):
    name: str


def look_agent(name: str, project: Project, environ: Mapping[str, str]) -> AgentFacts:
    return AgentFacts(name)
