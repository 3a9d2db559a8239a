"""What an agent needs in the box."""

from __future__ import annotations

from _json import encode_basestring_ascii

from tinny.base.loading import imported
from tinny.base.paths import PIE_EXTRAS
from tinny.config.agent import is_listed
from tinny.host.installs import CURRENT
from tinny.plan.agent_keys import fill_blanks, keys_grant
from tinny.plan.spec import AGENT, Allowed, Cover, Grant, Mount, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.config.agent import Acp, Agent
    from tinny.host.agent import AgentFacts
    from tinny.plan.facts import Facts

NODE_PLACE = "/run/tinny/node"
LAUNCHERS = "/etc/tinny/bin"


def with_agents(grant: Grant, facts: Facts) -> Grant:
    """Add all the box's agents to what the other planners have granted."""
    grants = {found.name: agent_grant(facts, found) for found in facts.agents}
    launched = Grant()
    if typed := [found for found in facts.agents if found.typed]:
        from tinny.plan.agent_launchers import launchers_grant

        launched = launchers_grant(typed, grants)
        grants |= {found.name: grants[found.name].replace(variables=()) for found in typed}
    joined = sum(grants.values(), Grant())
    # The same key, file or link may come from several agents, or from one for several projects.
    once = Grant(**{name: tuple(dict.fromkeys(values)) for name, values in joined.as_dict().items()})
    # Where one links a whole folder, another cannot link its entries.
    linked = tuple(f"{seed.path}/" for seed in once.seeds if seed.action == "link")
    seeds = tuple(seed for seed in once.seeds if seed.action != "link" or not seed.path.startswith(linked))
    return launched + grant + once.replace(variables=joined.variables, seeds=seeds)


def agent_grant(facts: Facts, found: AgentFacts) -> Grant:
    """The adapter's secrets and variables win over those that the definition leads to."""
    agent, why = found.definition, found.name
    adapted, keyed = Grant(), _without_hosts_keys(facts, agent) if found.isolated else facts
    if agent.adapter:
        adapted = imported(f"tinny.plan.{agent.adapter}", f"{agent.adapter}_grant")(keyed, found)
    passed = {name: value for name, value in facts.environ.items() if is_listed(name, agent.pass_env)}
    values = dict(agent.container_env) | passed | {n: v for copy in found.copies for n, v in copy.variables}
    grant = Grant(
        variables=tuple(Variable(name, value, why) for name, value in values.items()),
        seeds=tuple(Seed(path, "create", content) for path, content in agent.isolated_seed_files),
        allowed=tuple(Allowed(host, why, AGENT) for host in agent.hosts),
        notices=(*found.warnings, *(notice for copy in found.copies for notice in copy.notices)),
    )
    grant += Grant(mounts=tuple(Mount(path, f"{PIE_EXTRAS}/{name}", why=use) for name, path, use in found.libraries))
    if found.own_install:
        mount = Mount(found.own_install.versions, install_place(agent), why=agent.title, steady=True)
        grant += Grant(mounts=(mount,), path=(install_bin(agent),), installs=(found.own_install,))
    if found.own_node:
        # Last on PATH, so that the agent's shell commands keep the project's Node.
        grant += Grant(
            mounts=(Mount(found.own_node, NODE_PLACE, why=f"Node for {why}", steady=True),), path=(f"{NODE_PLACE}/bin",)
        )
    grant += _carried_grant(found) + keys_grant(keyed, found, {secret.name for secret in adapted.secrets})
    return grant + _settings_grant(facts, found, grant) + adapted


def _without_hosts_keys(facts: Facts, agent: Agent) -> Facts:
    """A key that happens to be set would take the place of an isolated profile's login, unless `host.env` names it."""
    named = dict(facts.workspace.definition.env) if facts.workspace else {}
    keys = ("*_KEY", "*_TOKEN", *(key.name for key in agent.keys))
    return facts.replace(environ={n: v for n, v in facts.environ.items() if n in named or not is_listed(n, keys)})


def agent_command(found: AgentFacts, arguments: Sequence[str]) -> list[str]:
    agent = found.definition
    if found.typed:
        return [f"{LAUNCHERS}/{agent.binary}", *arguments]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    words = {*options[:1], *(word.partition("=")[0] for word in options if word.startswith("-"))}
    flag = (
        ()
        if words.intersection((*agent.skip_permissions_flag[:1], *agent.no_flag_with))
        else agent.skip_permissions_flag
    )
    if found.own_node and not agent.shipped:
        return [f"{NODE_PLACE}/bin/node", program_of(found), *flag, *arguments]
    return [program_of(found) if agent.shipped else agent.binary, *flag, *arguments]


def acp_command(agents: Sequence[AgentFacts], acp: Acp) -> tuple[list[str], dict[str, str]]:
    """An adapter is pointed at the agent's own program, so that it does not run a copy of its own."""
    found = agents[0]
    speaker = next(each for each in agents if each.name == acp.adapter.name) if acp.adapter else found
    program = program_of(found) if found.on_path or found.own_install else found.definition.binary
    program = f"{LAUNCHERS}/{found.definition.binary}" if found.typed else program
    return agent_command(speaker, acp.arguments), {acp.program_variable: program} if acp.program_variable else {}


def program_of(found: AgentFacts) -> str:
    return found.on_path or f"{install_bin(found.definition)}/{found.definition.binary}"


def install_place(agent: Agent) -> str:
    """Where a box sees tinny's own installs of the agent, while one is made and ever after."""
    return f"/run/tinny/agents/{agent.name}"


def install_bin(agent: Agent, version: object = CURRENT) -> str:
    return f"{install_place(agent)}/{version}/{agent.bin_dir}"


def _carried_grant(found: AgentFacts) -> Grant:
    carried, why = found.carried, f"your files for {found.name}"
    tidied = dict.fromkeys(path.rpartition("/")[0] if "*" in path else path for path in found.definition.carry)
    return Grant(
        mounts=tuple(Mount(source, target, why=why) for target, source in carried.mounts),
        covers=tuple(Cover(path, is_folder, "it may hold a credential") for path, is_folder in carried.covers),
        seeds=(*(Seed(path, "tidy") for path in tidied), *(Seed(path, "link", to) for path, to in carried.links)),
        exposed=tuple(f"{target}, read-only" for target, _ in carried.mounts),
        notices=carried.notices,
    )


def _settings_grant(facts: Facts, found: AgentFacts, so_far: Grant) -> Grant:
    from tinny.plan.options import options_grant

    given = options_grant(facts)
    values = {variable.name: variable.value for variable in (*so_far.variables, *given.variables)}
    values |= {secret.name: secret.placeholder for secret in so_far.secrets}
    by_project = [values | {"project": project.root, "workdir": project.workdir} for project in found.projects]
    roots = '", "'.join(_in_json(project.root) for project in found.projects)
    seeds = []
    for copy in found.copies:
        listed = (change.replace('"\0projects\0"]', f'"{roots}"]') for change in copy.changes)
        filled = (fill_blanks(change, each, _in_json) for change in listed for each in by_project)
        changes = ",".join(filter(None, dict.fromkeys(filled)))
        seeds.append(Seed(copy.path, "merge", changes and f"[{changes}]"))
    exposed = tuple(f"~/{copy.path}, as a copy without credentials" for copy in found.copies if copy.is_users)
    login = (f"any login to {found.name} that was made in this box's home",) if found.definition.binary else ()
    return Grant(seeds=tuple(seeds), exposed=(*exposed, *login))


def _in_json(text: str) -> str:
    return encode_basestring_ascii(text)[1:-1]
