"""Add, list and delete agent profiles."""

from __future__ import annotations

import os
from typing import Any

from tinny.api.outside import need_host
from tinny.base.files import make_folder, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import home, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import did_you_mean, say
from tinny.config.agent import Agent, catalogue
from tinny.config.agent_profile import HOST, ISOLATED, PROFILES, load_profile, profile_folder, profile_names
from tinny.config.agent_profile_file import RECORD, agent_called, record_text
from tinny.config.values import read_name
from tinny.config.workspace import readable_workspaces
from tinny.host.agent_profile import profile_state, use_lock
from tinny.host.login_vault import forget_all
from tinny.host.writable import forget_writable


def add_profile(name: str, agent: str, *, host: bool = False) -> dict[str, Any]:
    """`agent` is its name or title."""
    need_host("agent-profile add")
    definition, mode = _able_agent(agent, host=host), HOST if host else ISOLATED
    folder = f"{PROFILES.folder}/{read_name(name)}"
    with Lock(state_path("locks", PROFILES.folder_name)):
        for other in profile_names():
            if other.lower() == name.lower():
                message, fix = f"there is already an agent profile {other!r}", "use another name, or delete that one"
                raise Problem("already_exists", message, fix=fix, status=BAD_INPUT, badInput=name)
        remove_tree(draft := f"{PROFILES.folder}/.{name}.new")
        _forget_logins(name)  # of a namesake that was removed by hand
        write_atomic(f"{draft}/{RECORD}", record_text(definition.name, mode))
        if not host:
            for path in definition.dot_dirs:
                make_folder(f"{draft}/{path}")
            for path, content in definition.isolated_seed_files:
                write_atomic(f"{draft}/{path}", content)
        os.rename(draft, folder)
    return {"action": "created", **show_profile(name)}


def show_profile(name: str) -> dict[str, Any]:
    profile = load_profile(name)
    return {
        "name": name,
        "agent": profile.agent,
        "mode": profile.mode,
        "mounts": list(catalogue().agents[profile.agent].dot_dirs),
        "path": profile.folder,
        "workspaces": _workspaces_with(name),
    }


def list_profiles() -> list[dict[str, Any]]:
    """One that cannot be read is left out, with a warning."""
    found = []
    for name in profile_names():
        try:
            found.append(show_profile(name))
        except Problem as problem:
            say(f"skipped {problem}")
    return found


def delete_profile(name: str, *, dry_run: bool = False) -> dict[str, Any]:
    """Also one that cannot be read. The host's own folders are never touched."""
    folder = profile_folder(name)
    impact: dict[str, Any] = {"name": name, "path": folder, "workspaces": _workspaces_with(name)}
    if dry_run:
        return {"action": "delete", "dryRun": True, **impact}
    lock = Lock(use_lock(name))
    if not lock.acquire(wait=False):
        fix = "stop its workspace with `tinny stop` first"
        raise Problem("agent_profile_in_use", f"a running box uses the agent profile {name!r}", fix=fix, **impact)
    with lock:
        for path in {path for agent in catalogue().agents.values() for path in agent.dot_dirs}:
            if not os.path.islink(folder):
                forget_writable(f"{os.path.realpath(folder)}/{path}")
        remove_tree(folder)
        _forget_logins(name)
    return {"action": "deleted", **impact}


def agents_on_host() -> list[Agent]:
    """Those that have a folder in the user's home."""
    agents = catalogue().agents.values()
    return [agent for agent in agents if any(os.path.isdir(f"{home()}/{path}") for path in agent.dot_dirs)]


def _forget_logins(name: str) -> None:
    forget_all(profile_state(name))
    remove_tree(profile_state(name))


def _able_agent(name: str, *, host: bool) -> Agent:
    valid = [agent.name for agent in catalogue().agents.values() if agent.dot_dirs]
    if (agent := agent_called(name)) is None:
        message, fix = f"there is no agent {name!r}{did_you_mean(name, valid)}", f"use one of {', '.join(valid)}"
    elif not agent.dot_dirs:
        message, fix = f"{agent.name} has no folders for a profile to hold", "add dot_dirs to its definition"
    elif host and not agent.host_mode_supported:
        message, fix = f"{agent.name} has no host mode", "leave out --host, and log in once in the box"
    else:
        return agent
    raise Problem("validation", message, fix=fix, status=BAD_INPUT, badInput=name, validValues=valid)


def _workspaces_with(name: str) -> list[str]:
    return [workspace.name for workspace in readable_workspaces() if name in workspace.agent_profiles]
