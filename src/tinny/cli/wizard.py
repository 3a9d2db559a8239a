"""The questions that make a workspace."""

from __future__ import annotations

import os
import re

from tinny.api.agent_profiles import list_profiles
from tinny.api.container_profiles import container_profiles
from tinny.api.detect_host import detect_host, detect_stack
from tinny.api.workspaces import workspaces
from tinny.base.problem import BAD_INPUT, Problem
from tinny.cli.questions import agree, ask_for, choose, choose_many, tell
from tinny.config.agent import catalogue
from tinny.config.container_profile import HOST
from tinny.config.document import Document
from tinny.config.workspace_file import MAX_NAME, read_workspace_name
from tinny.host.project import find_project


def create_workspace(name: str | None) -> str:
    """Nothing is written until every question has its answer. Returns the workspace's name."""
    if name is not None:
        _free_name(name)
    project, host = _project(), detect_host()
    tell(f"A new workspace for {project}. Enter takes the answer in brackets.")
    name = name or ask_for("Name", _suggested_name(project), _free_name)
    profile = _profile(project)
    agents = _agents(host)
    profiles = [chosen for agent in agents if (chosen := _agent_profile(agent["name"]))]
    tell()
    env = _terminal_and_zone(host) | _identity(host) | _keys(host, agents)
    ssh_agent = agree("Let the box use your SSH agent, and so sign in wherever you can?", default=False)
    document = {
        "profile": profile,
        "projects": [project],
        "tools": [{"name": agent["name"], "package": agent["package"]} for agent in agents],
        "agent": {"profiles": profiles},
        "host": {"sshAgent": ssh_agent, "env": env},
    }
    workspaces.apply(_free_name(name), document)
    tell()
    tell(f"Created {workspaces.shelf.path(name)}")
    return name


def _project() -> str:
    try:
        return find_project(".").root
    except Problem as problem:
        if problem.code != "project_refused":
            raise
        tell(f"{problem.message}.")
    return ask_for("The project's folder", "", lambda folder: find_project(os.path.expanduser(folder)).root)


def _free_name(name: str) -> str:
    if read_workspace_name(name) in map(str.lower, workspaces.shelf.files()):
        fix = f"choose another name, or use `tinny add {name}`"
        raise Problem("already_exists", f"there is a workspace {name} already", fix=fix, status=BAD_INPUT)
    return name


def _suggested_name(project: str) -> str:
    stem = re.sub(r"[^a-z0-9._-]+", "-", os.path.basename(project).lower()).strip("._-")[: MAX_NAME - 4] or "project"
    taken = set(map(str.lower, workspaces.shelf.files()))
    return next(name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if name not in taken)


def _profile(project: str) -> str:
    stack = detect_stack(project)
    choices = {
        row["name"]: row["description"] + (" (fits this project)" if row["name"] == stack else "")
        for row in container_profiles.summaries()
    }
    has_host = os.uname().sysname == "Linux"
    return choose("Container profile", choices, HOST if has_host else stack or "node-dev")


def _agents(host: Document) -> list[Document]:
    known = {agent["name"]: agent for agent in host["agents"]}
    choices = {name: "on this machine" if agent["onHost"] else "" for name, agent in known.items()}
    return [known[name] for name in choose_many("Agents, any number", choices, [n for n in known if choices[n]])]


def _agent_profile(agent: str) -> str | None:
    """Asked only of a user who has made one for this agent."""
    choices = {each["name"]: each["mode"] for each in list_profiles() if each["agent"] == agent}
    if not choices:
        return None
    name = choose(f"Agent profile for {agent}", choices | {"(none)": "The login that your other boxes share"})
    return name if name in choices else None


def _terminal_and_zone(host: Document) -> dict[str, str]:
    tell(f"Time zone: {host['tz'] or 'not found'}")
    return {"COLORTERM": "${COLORTERM}", **({"TZ": host["tz"]} if host["tz"] else {})}


def _identity(host: Document) -> dict[str, str]:
    """A box follows git's config. Variables would override the identity that a repository sets for itself."""
    if identity := host["gitIdentity"]:
        tell(f"Git identity: {identity['name']} <{identity['email']}>, as in your git config")
        return {}
    name = ask_for("Git does not know you. Your name for commits (Enter skips)", "", str)
    if not (email := name and ask_for("Your email address for commits", "", str)):
        return {}
    parts = {"NAME": name, "EMAIL": email}
    return {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in parts.items()}


def _keys(host: Document, agents: list[Document]) -> dict[str, str]:
    known = catalogue().agents
    held = {key.name for agent in agents for key in known[agent["name"]].keys if key.hosts or key.url_variables}
    names = [name for name in host["apiKeys"] if name in held]
    if names and agree(f"Use {', '.join(names)}? Keys stay outside the box.", default=True):
        return {name: f"${{{name}}}" for name in names}
    return {}
