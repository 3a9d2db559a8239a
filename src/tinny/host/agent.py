"""What the host has of an agent: its definition, install and settings.

A built-in definition with `adapter: NAME` adds code for what data cannot say:
`tinny.host.NAME.look_NAME(project, environ) -> Record` and `tinny.plan.NAME.NAME_grant(facts, found) -> Grant`.
"""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.paths import home, is_within, state_path
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.config.agent import Agent, Copy, catalogue
from tinny.host.node import choose_node, is_node_script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tinny.base.cache import Watch
    from tinny.host.agent_files import AgentFiles
    from tinny.host.project import Project


class Carried(Record):
    """The user's instructions, skills and the like."""

    mounts: tuple[tuple[str, str], ...] = ()  # a target, and the real path on the host
    links: tuple[tuple[str, str], ...] = ()  # a path from the box's home, and where it leads
    covers: tuple[tuple[str, bool], ...] = ()  # a path in the box, and whether it is a folder
    notices: tuple[str, ...] = ()


class AgentFacts(Record):
    name: str
    definition: Agent
    own_install: str | None  # its folder in tinny's state, if it is not on the host's PATH
    on_path: str | None
    own_node: str | None  # the folder of tinny's Node, if the agent needs it
    carried: Carried
    copies: tuple[Copy, ...]
    projects: tuple[Project, ...]
    adapted: tuple[Record, ...]  # what its adapter found, for each project
    typed: bool = False  # the user starts it by its name, in a shell
    warnings: tuple[str, ...] = ()


def look_agent(
    agent: Agent, projects: tuple[Project, ...], environ: Mapping[str, str], box_path: Sequence[str]
) -> AgentFacts:
    roots = tuple(project.root for project in projects)
    on_path = find_on_path(agent.binary, environ.get("PATH", "").split(":"))
    own_install = None if on_path else _need_own_install(agent)
    program = on_path or os.path.realpath(f"{own_install}/{agent.bin_dir}/{agent.binary}")
    # A box made the install, so a link in it may lead anywhere.
    readable = not own_install or (is_within(program, own_install) and os.path.isfile(program))
    needs_node = readable and is_node_script(program)
    own_node = choose_node(agent, find_on_path("node", box_path), roots) if needs_node else None
    moves = tuple(
        (path, os.path.normpath(environ[variable] + rest))
        for path, variable, rest in agent.moved_by
        if environ.get(variable, "").startswith("/")
    )

    def files(watch: Watch) -> AgentFiles:
        from tinny.host.agent_files import AgentFiles

        watch(agent.source)
        return AgentFiles(agent, moves, roots, watch)

    # Apart, since the settings change with every run of the agent on the host.
    key = (agent.source, home(), moves, roots)
    carried = cached("carried", key, lambda watch: files(watch).carried()) if agent.carry else Carried()
    copies = cached("settings", key, lambda watch: files(watch).copies()) if agent.settings else ()
    adapted: tuple[Record, ...] = ()
    if agent.adapter:
        look = f"look_{agent.adapter}"
        adapter = getattr(__import__(f"tinny.host.{agent.adapter}", fromlist=[look]), look)
        adapted = tuple(adapter(project, environ) for project in projects)
    return AgentFacts(
        agent.name,
        agent,
        own_install,
        on_path,
        own_node,
        carried,
        copies,
        projects,
        adapted,
        warnings=skipped_notices(),
    )


def skipped_notices() -> tuple[str, ...]:
    return tuple(f"skipped {reason}" for reason in catalogue().skipped.values())


def find_agent(name: str) -> Agent:
    known = catalogue()
    if name in known.agents:
        return known.agents[name]
    if name in known.skipped:
        raise Problem("agent_invalid", known.skipped[name], fix="correct or remove that file", status=BAD_INPUT)
    fix = f"use one of {', '.join(known.agents)}"
    raise Problem("agent_unknown", f"there is no agent {name!r}", fix=fix, status=NOT_FOUND)


def find_on_path(program: str, folders: Sequence[str]) -> str | None:
    """For a program that runs in a box. What runs on the host comes from `tinny.host.programs`."""
    paths = (f"{folder}/{program}" for folder in folders if folder.startswith("/"))
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def install_folder(agent: Agent) -> str:
    return state_path("agents-1", agent.name)


def _need_own_install(agent: Agent) -> str:
    if not os.path.isdir(folder := install_folder(agent)):
        fix = f"run `tinny install {agent.name}`, or put your own {agent.binary} on PATH"
        raise Problem("agent_missing", f"{agent.name} is not installed", fix=fix, status=NOT_FOUND, agent=agent.name)
    return os.path.realpath(folder)
