"""Tell from a profile's folder which agent it is for. No box can write the top of that folder."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tinny.base.files import list_folder
from tinny.base.problem import Problem
from tinny.config.agent import Agent, catalogue
from tinny.config.agent_profile import HOST, ISOLATED, AgentProfile
from tinny.config.yamlfile import Field, read_yaml

if TYPE_CHECKING:
    from tinny.base.cache import Watch

RECORD = "tinny-profile.yaml"


def record_text(agent: str, mode: str) -> str:
    return f'version: 1\nagent: "{agent}"\nmode: {mode}\n'


def agent_called(name: str) -> Agent | None:
    """By its name or its title, such as Claude Code, in any case."""
    agents, wanted = catalogue().agents.values(), name.strip().lower()
    by_name = (agent for agent in agents if agent.name.lower() == wanted)
    return next(by_name, None) or next((agent for agent in agents if agent.title.lower() == wanted), None)


def read_profile(name: str, folder: str, watch: Watch) -> AgentProfile:
    if (record := _find_record(folder, watch)) is None:
        return AgentProfile(name, _guess_agent(folder, watch), ISOLATED, folder)
    if (agent := agent_called(record["agent"].text())) is None:
        fix = f"define it with `tinny agent apply`, or name one of {', '.join(catalogue().agents)}"
        record["agent"].refuse(f"there is no agent {record['agent'].value!r}", fix)
    mode = record["mode"].optional(lambda field: field.text(f"(?i){ISOLATED}|{HOST}", f"{ISOLATED} or {HOST}"))
    return AgentProfile(name, agent.name, (mode or ISOLATED).lower(), folder)


def _find_record(folder: str, watch: Watch) -> Field | None:
    """Our own, or else any other program's."""
    if own := read_yaml(watch(f"{folder}/{RECORD}")):
        own.only(("version", "agent", "mode")).version(1)
        return own
    for file in list_folder(watch(folder)):
        if file.lower().endswith((".yaml", ".yml", ".json")):
            try:
                other = read_yaml(watch(f"{folder}/{file}"))
            except Problem:
                if file.startswith("."):
                    continue  # the agent's own, such as .claude.json
                raise
            if other and isinstance(other.value, dict) and isinstance(other.value.get("agent"), str):
                return other
    return None


def _guess_agent(folder: str, watch: Watch) -> str:
    agents = catalogue().agents.values()
    found = [agent.name for agent in agents if any(os.path.isdir(watch(f"{folder}/{d}")) for d in agent.dot_dirs)]
    if len(found) != 1:
        fault = f"it could be a profile for {' or '.join(found)}" if found else "nothing in it names an agent"
        Field(None, folder).refuse(fault, f"write `agent: NAME` into {folder}/{RECORD}")
    return found[0]
