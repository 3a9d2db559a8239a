"""What the host has of agent profiles and shared logins."""

from __future__ import annotations

import os

from tinny.base.files import make_folder
from tinny.base.loading import imported
from tinny.base.paths import home, is_within, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.config.agent import Agent, Copy, catalogue
from tinny.host.agent import Carried, host_path, moves_of
from tinny.host.writable import beyond_boxes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tinny.host.agent import AgentFacts

Places = tuple[tuple[str, str], ...]  # paths from the box's home, each with a real path on the host


class Identity(Record):
    """Whose login an agent has in a box: an agent profile's, or else the one that all projects share."""

    agent: Agent
    state: str
    profile: str | None = None
    folders: Places = ()  # an isolated profile's
    files: Places = ()  # otherwise, where each login file is kept
    is_hosts: bool = False
    conversations: Places = ()
    lock: str | None = None
    notices: tuple[str, ...] = ()


def profile_state(name: str) -> str:
    """What tinny keeps for an agent profile beyond any box's reach."""
    return state_path("logins-1", "agent-profiles", name)


def use_lock(name: str) -> str:
    """Every box that uses the profile holds this, shared."""
    return state_path("locks", f"agent-profile-{name}")


def look_identities(
    agents: Sequence[AgentFacts], profiles: Sequence[str], scope: str | None, environ: Mapping[str, str]
) -> tuple[tuple[AgentFacts, ...], tuple[Identity, ...]]:
    """`scope` is that of `--profile`. An agent with an isolated profile comes back without the user's set-up."""
    identities = [_of_profile(name, environ) for name in dict.fromkeys(profiles)]
    _refuse_overlap(identities)
    named = {identity.agent.name: identity for identity in identities}
    for agent in (found.definition for found in agents):
        if agent.logins and agent.name not in named:
            state = state_path("logins-1", "shared", scope or "default", agent.name)
            files = {login.path: f"{state}/files/{login.path}" for login in agent.logins}
            identities.append(Identity(agent, state, files=tuple(files.items())))
    isolated = {name for name, identity in named.items() if identity.folders}
    isolated |= {"pie"} if "pi" in isolated else set()  # they share a folder
    return tuple(_isolate(found) if found.name in isolated else found for found in agents), tuple(identities)


def _of_profile(name: str, environ: Mapping[str, str]) -> Identity:
    from tinny.config.agent_profile import HOST, load_profile

    profile = load_profile(name)
    agent = catalogue().agents[profile.agent]
    identity = Identity(agent, profile_state(name), name, lock=use_lock(name))
    if profile.mode != HOST:
        return identity.replace(folders=tuple((path, _own_folder(profile.folder, path)) for path in agent.dot_dirs))
    if not agent.host_mode_supported:
        message = f"the agent profile {name} is in host mode, which {agent.name} does not have"
        raise Problem("agent_profile_invalid", message, fix="add it again without --host", status=BAD_INPUT)
    moves = moves_of(agent, environ)
    notices: list[str] = []

    def places(paths: Sequence[str]) -> Places:
        found = {path: host_path(path, moves) for path in paths}
        unsafe = [place for place in found.values() if not beyond_boxes(place)]
        notices.extend(f"{place} is not used for the profile {name}, since a box can write it" for place in unsafe)
        return tuple((path, os.path.realpath(place)) for path, place in found.items() if place not in unsafe)

    files, conversations = places([login.path for login in agent.logins]), places(agent.conversations)
    if not (agent.logins or agent.adapter):
        notices.append(f"{agent.name}'s login on the host stays out, since its definition names no `logins`")
    return identity.replace(files=files, is_hosts=True, conversations=conversations, notices=tuple(notices))


def _own_folder(profile: str, path: str) -> str:
    if os.path.realpath(folder := f"{os.path.realpath(profile)}/{path}") != folder:
        fix = f"put a real folder there, or use a profile in host mode for {home()}/{path}"
        raise Problem("agent_profile_invalid", f"{folder} is reached through a link", fix=fix, status=BAD_INPUT)
    return make_folder(folder)


def _refuse_overlap(identities: list[Identity]) -> None:
    claims = [(path, identity.profile) for identity in identities for path in identity.agent.dot_dirs]
    for path, profile in claims:
        for other_path, other in claims:
            if other != profile and is_within(path, other_path):
                message = f"the agent profiles {profile} and {other} both provide ~/{path}"
                fix = "list only one of them under agent.profiles"
                raise Problem("agent_profile_conflict", message, fix=fix, status=BAD_INPUT)


def _isolate(found: AgentFacts) -> AgentFacts:
    agent, adapted = found.definition, found.adapted
    if agent.adapter:
        adapter = imported(f"tinny.host.{agent.adapter}", f"look_isolated_{agent.adapter}")
        adapted = tuple(adapter(project) for project in found.projects)
    copies = tuple(Copy(file.path, file.around({}, [])) for file in agent.settings if "*" not in file.path)
    return found.replace(carried=Carried(), copies=copies, adapted=adapted, isolated=True)
