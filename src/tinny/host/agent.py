"""What the host has of an agent: its definition, install and settings.

A built-in definition with `adapter: NAME` adds code for what data cannot say:
`tinny.host.NAME.look_NAME(project, environ) -> Record` and `tinny.plan.NAME.NAME_grant(facts, found) -> Grant`.
"""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.loading import imported
from tinny.base.paths import PIE_BIN, home, is_within
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.config.agent import Agent, Catalogue, Copy, catalogue
from tinny.host.installs import CURRENT, Install, find_on_path, on_host
from tinny.host.node import choose_node, is_node_script, own_node_prefix
from tinny.host.node import own_node as has_own_node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tinny.base.cache import Watch
    from tinny.config.workspace import Workspace
    from tinny.host.agent_files import AgentFiles
    from tinny.host.image import OnImage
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
    own_install: Install | None  # if it is not on the host's PATH
    on_path: str | None
    own_node: str | None  # the folder of tinny's Node, if the agent needs it
    carried: Carried
    copies: tuple[Copy, ...]
    projects: tuple[Project, ...]
    adapted: tuple[Record, ...]  # what its adapter found, for each project
    typed: bool = False  # the user starts it by its name, in a shell
    warnings: tuple[str, ...] = ()
    host_node: str | None = None  # the Node on the box's PATH, if the agent runs on that
    in_tools: bool = False  # of the workspace
    isolated: bool = False  # it has an agent profile of its own, and nothing of the user's set-up
    libraries: tuple[tuple[str, str, str], ...] = ()  # of the host's Python: a name, its path and what it is for


def look_agent(
    name: str, project: Project, environ: Mapping[str, str], box_path: Sequence[str], on: OnImage | None
) -> AgentFacts:
    """For a box of its own."""
    known = catalogue()
    return _look(find_agent(name, known), (project,), environ, box_path, on).replace(warnings=known.warnings)


def acp_adapter(name: str) -> Agent | None:
    """What must be in the box beside this agent, for it to speak ACP."""
    known = catalogue()
    if acp := find_agent(name, known).acp:
        return acp.adapter
    fix = f"use one of {', '.join(each.name for each in known.agents.values() if each.acp)}"
    raise Problem("agent_without_acp", f"{name} has no `acp` in its definition", fix=fix, status=BAD_INPUT)


def look_adapter(
    adapter: Agent, speaks_for: AgentFacts, environ: Mapping[str, str], box_path: Sequence[str], on: OnImage | None
) -> AgentFacts:
    on = on and on.replace(has_agent=False)
    return _look(adapter, speaks_for.projects, environ, box_path, on, typed=speaks_for.typed)


def _look(
    agent: Agent,
    projects: tuple[Project, ...],
    environ: Mapping[str, str],
    box_path: Sequence[str],
    on: OnImage | None,
    *,
    typed: bool = False,
    prompts: bool = False,
) -> AgentFacts:
    """One that is `typed` or `on` an image need not be installed yet, and its facts are the same once it is."""
    agent = agent.adjusted(prompts=prompts)
    roots = tuple(project.root for project in projects)
    on_path = f"{PIE_BIN}/{agent.binary}" if agent.shipped else None if on else on_host(agent, environ)
    own_install = None if on_path or (on and on.has_agent) else Install.of(agent, on)
    if own_install and not typed and not on and not own_install.exists():
        fix = f"run `tinny install {agent.name}`, or put your own {agent.binary} on PATH"
        raise Problem("agent_missing", f"{agent.name} is not installed", fix=fix, status=NOT_FOUND, agent=agent.name)
    if on or agent.shipped:
        needs_node = False  # an image brings its own
    elif own_install is None:
        needs_node = is_node_script(on_path or "")
    elif typed:
        needs_node = not agent.native
    else:
        # A box made the install, so a link in it may lead anywhere.
        program = os.path.realpath(f"{own_install.versions}/{CURRENT}/{agent.bin_dir}/{agent.binary}")
        needs_node = is_within(program, own_install.versions) and os.path.isfile(program) and is_node_script(program)
    node = find_on_path("node", box_path) if needs_node else None
    own_node = choose_node(agent, node, roots) if needs_node else None
    if agent.shipped:
        own_install, own_node = _for_bridge(environ, on)
    moves = moves_of(agent, environ)

    def files(watch: Watch) -> AgentFiles:
        from tinny.host.agent_files import AgentFiles

        watch(agent.source)
        return AgentFiles(agent, moves, roots, watch)

    # Apart, since the settings change with every run of the agent on the host.
    key = (agent.source, home(), moves, roots, prompts)
    carried = cached("carried", key, lambda watch: files(watch).carried()) if agent.carry else Carried()
    copies = cached("settings", key, lambda watch: files(watch).copies()) if agent.settings else ()
    adapted: tuple[Record, ...] = ()
    if agent.adapter:
        adapter = imported(f"tinny.host.{agent.adapter}", f"look_{agent.adapter}")
        adapted = tuple(adapter(project, environ) for project in projects)
    libraries: tuple[tuple[str, str, str], ...] = ()
    if agent.shipped and not on:
        from tinny.host.pie_libraries import look_libraries

        libraries = look_libraries(projects[0], adapted[0], shared=typed)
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
        typed,
        host_node=None if own_node else node,
        libraries=libraries,
    )


def _for_bridge(environ: Mapping[str, str], on: OnImage | None) -> tuple[Install | None, str | None]:
    """Those of tinny's own Pi and Node that pie's TypeScript extensions would need. pie starts without them too."""
    pi = catalogue().agents["pi"]
    install = None if (on.has_agent if on else on_host(pi, environ)) else Install.of(pi, on)
    node = os.path.realpath(own_node_prefix()) if has_own_node() and not on else None
    return install if install and install.is_ready() else None, node


def look_workspace_agents(
    workspace: Workspace,
    asked: str | None,
    projects: tuple[Project, ...],
    environ: Mapping[str, str],
    box_path: Sequence[str],
    on: OnImage | None,
) -> tuple[tuple[AgentFacts, ...], tuple[str, ...]]:
    """Its agents and tools, with the one that is `asked` for first, and what is wrong with those that are left out."""
    known, packages = catalogue(), (tool.package for tool in workspace.tools)
    tools = {agent.name: agent for agent in map(known.by_package, packages) if agent}
    agents = ({asked: find_agent(asked, known)} if asked else {}) | tools
    found, notices, prompts = [], list(known.warnings), not workspace.skip_permissions
    for agent in agents.values():
        try:
            facts = _look(agent, projects, environ, box_path, on, typed=True, prompts=prompts)
            found.append(facts.replace(in_tools=agent.name in tools))
        except Problem as problem:
            if agent.name == asked:
                raise
            notices.append(f"{agent.title} is left out: {problem.message}; {problem.fix}")
    return tuple(found), tuple(notices)


def moves_of(agent: Agent, environ: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """The paths from the home that the user's variables have moved, and where to."""
    return tuple(
        (path, os.path.normpath(environ[variable] + rest))
        for path, variable, rest in agent.moved_by
        if environ.get(variable, "").startswith("/")
    )


def host_path(path: str, moves: tuple[tuple[str, str], ...]) -> str:
    moved = (place + path.removeprefix(top) for top, place in moves if is_within(path, top))
    return next(moved, f"{home()}/{path}")


def find_agent(name: str, known: Catalogue) -> Agent:
    if name == "pie":
        return known.pie
    if name in known.agents:
        return known.agents[name]
    if name in known.adapters:
        return known.adapters[name]
    if name in known.skipped:
        raise Problem("agent_invalid", known.skipped[name], fix="correct or remove that file", status=BAD_INPUT)
    fix = f"use one of {', '.join(known.agents)}"
    raise Problem("agent_unknown", f"there is no agent {name!r}", fix=fix, status=NOT_FOUND)
