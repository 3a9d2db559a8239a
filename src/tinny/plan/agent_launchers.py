"""Scripts that start each agent of a workspace by its name, with its own flag and variables.

Agents read the same variables for different keys and servers, so those are set for one agent, not for the box.
"""

from __future__ import annotations

from tinny.plan.agent import LAUNCHERS, NODE_PLACE, program_of
from tinny.plan.secrets import PLACEHOLDER
from tinny.plan.spec import File, Grant, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from tinny.host.agent import AgentFacts

_PROFILE = f'case ":$PATH" in :{LAUNCHERS}:*) ;; *) export PATH="{LAUNCHERS}:$PATH" ;; esac\n'


def launchers_grant(agents: Sequence[AgentFacts], grants: Mapping[str, Grant]) -> Grant:
    """It must come first, for its place on PATH."""
    values = {name: {each.name: each.value for each in grant.variables} for name, grant in grants.items()}
    agreed = tuple(
        Variable(name, value, found.name)
        for found in agents
        for name, value in found.definition.container_env
        if all(own.get(name, value) == value for own in values.values())
    )
    scripts = {found.definition.binary: _script(found, values[found.name]) for found in reversed(agents)}
    scripts.pop("", None)  # plain tools need none
    files = (File(f"{LAUNCHERS}/{binary}", script) for binary, script in scripts.items())
    # An alias outlasts a ~/.profile that sets PATH afresh.
    profile = _PROFILE + "".join(f"alias {binary}={LAUNCHERS}/{binary}\n" for binary in sorted(scripts))
    return Grant(files=(*files, File("/etc/profile.d/tinny-agents.sh", profile)), variables=agreed, path=(LAUNCHERS,))


def _script(found: AgentFacts, values: Mapping[str, str]) -> str:
    agent = found.definition
    missing = f"tinny: {agent.name} is not installed; opening the workspace again tries to install it"
    if found.on_path:
        missing = f"tinny: {found.on_path} is not in this box"
    lines = [
        "#!/bin/sh",
        f"tinny_program={_quote(program_of(found))}",
        f'[ -x "$tinny_program" ] || {{ echo {_quote(missing)} >&2; exit 127; }}',
        *(_export(name, value) for name, value in values.items() if name.isascii() and name.isidentifier()),
    ]
    if flag := agent.skip_permissions_flag:
        words = (flag[0], *agent.no_flag_with)  # as in `agent_command`
        options = (f"{_quote(word)}{rest}" for word in words if word.startswith("-") for rest in ("", "=*"))
        lines += [
            "tinny_skip=1",
            f"case ${{1-}} in {_any(map(_quote, words))}) tinny_skip= ;; esac",
            f"for tinny_word do case $tinny_word in --) break ;; {_any(options)}) tinny_skip= ;; esac; done",
            f'[ -z "$tinny_skip" ] || set -- {" ".join(map(_quote, flag))} "$@"',
        ]
    if found.own_install:
        lines.append('tinny_program=$(readlink -f "$tinny_program")')  # a session keeps the version that it began with
    if found.host_node:
        lines.append(f'command -v node >/dev/null || PATH="$PATH":{_quote(found.host_node.rpartition("/")[0])}')
    if found.own_node:
        is_script = '[ "$(head -c 19 "$tinny_program" | tr -d "\\000")" = "#!/usr/bin/env node" ]'
        lines.append(f'! {is_script} || exec {NODE_PLACE}/bin/node "$tinny_program" "$@"')
    return "\n".join([*lines, 'exec "$tinny_program" "$@"', ""])


def _export(name: str, value: str) -> str:
    """What the user has set wins, but not a placeholder that is meant for the shell or another agent."""
    return f"case ${{{name}-{PLACEHOLDER}}} in *{PLACEHOLDER}*) export {name}={_quote(value)} ;; esac"


def _any(patterns: Iterable[str]) -> str:
    return "|".join(patterns)


def _quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
