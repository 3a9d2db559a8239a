"""What the host has of an agent: its definition, install and settings.

A built-in definition with `adapter: NAME` adds code for what data cannot say:
`tinny.host.NAME.look_NAME(project, environ) -> Record` and `tinny.plan.NAME.NAME_grant(facts, record) -> Grant`.
"""

from __future__ import annotations

from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.config.agent import Agent, Catalogue, catalogue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.host.project import Project


class AgentFacts(Record):
    name: str
    definition: Agent
    adapted: Record | None  # what its adapter found
    warnings: tuple[str, ...]


def look_agent(name: str, project: Project, environ: Mapping[str, str]) -> AgentFacts:
    known = catalogue()
    agent = find_agent(name, known)
    adapted = None
    if agent.adapter:
        look = f"look_{agent.adapter}"
        adapted = getattr(__import__(f"tinny.host.{agent.adapter}", fromlist=[look]), look)(project, environ)
    return AgentFacts(name, agent, adapted, tuple(f"skipped {reason}" for reason in known.skipped.values()))


def find_agent(name: str, known: Catalogue) -> Agent:
    if name in known.agents:
        return known.agents[name]
    if name in known.skipped:
        raise Problem("agent_invalid", known.skipped[name], fix="correct or remove that file", status=BAD_INPUT)
    fix = f"use one of {', '.join(known.agents)}"
    raise Problem("agent_unknown", f"there is no agent {name!r}", fix=fix, status=NOT_FOUND)
