"""List, show, apply and delete agent definitions."""

from __future__ import annotations

import os
from typing import Any

from tinny.api.agent_profiles import list_profiles
from tinny.api.definitions import Definitions
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import say
from tinny.config.agent import Agent, catalogue, package_name
from tinny.config.agent_file import DEFAULTS, check_unique
from tinny.config.document import Document, with_defaults
from tinny.config.named import Shelf
from tinny.config.workspace import Workspace, readable_workspaces
from tinny.config.yamlfile import Field, read_yaml


def _check(agent: Agent, root: Field) -> None:
    check_unique(
        agent, (other for other in catalogue().agents.values() if other.built_in or other.name != agent.name), root
    )


custom_agents = Definitions(Shelf("agent", "agents", "agent_file", "tinny agent apply NAME"), DEFAULTS, _check)


def list_agents() -> list[dict[str, Any]]:
    """One that cannot be used is left out, with a warning."""
    for notice in catalogue().warnings:
        say(notice)
    return [
        {
            "name": agent.name,
            "title": agent.title,
            "package": agent.package,
            "binary": agent.binary,
            "source": "built-in" if agent.built_in else "custom",
        }
        for agent in catalogue().agents.values()
    ]


def show_agent(name: str) -> Document:
    """For a built-in, a template: all that `apply` takes, given a new name and package."""
    if agent := _built_in(name):
        fields = (read_yaml(agent.source) or Field({}, agent.source)).value
        return with_defaults({key: value for key, value in fields.items() if key not in ("adapter", "title")}, DEFAULTS)
    _need(name)
    return custom_agents.show(name)


def delete_agent(name: str, *, dry_run: bool = False) -> dict[str, Any]:
    """Also one that cannot be read. Its profiles and the workspaces that name it stay."""
    if name not in custom_agents.shelf.files() and _built_in(name):
        message, fix = f"{name} is built in, and cannot be deleted", "name a custom agent; see `tinny agent list`"
        raise Problem("validation", message, fix=fix, status=BAD_INPUT, badInput=name)
    path, agent = _need(name), catalogue().agents.get(name)
    impact: dict[str, Any] = {"name": name, "path": path, "workspaces": [], "agentProfiles": []}
    if agent and agent.source == path:
        impact["workspaces"] = [each.name for each in readable_workspaces() if _has(each, agent)]
        impact["agentProfiles"] = [profile["name"] for profile in list_profiles() if profile["agent"] == name]
    if dry_run:
        return {"action": "delete", "dryRun": True, **impact}
    with custom_agents.lock():
        os.unlink(path)
    return {"action": "deleted", **impact}


def _built_in(name: str) -> Agent | None:
    agents = (agent for agent in catalogue().agents.values() if agent.built_in)
    return next((agent for agent in agents if name.lower() in (agent.name, agent.title.lower())), None)


def _need(name: str) -> str:
    shelf = custom_agents.shelf
    if name not in shelf.files():
        raise shelf.not_found(name, catalogue().agents)
    return shelf.path(name)


def _has(workspace: Workspace, agent: Agent) -> bool:
    return package_name(agent.package).lower() in (package_name(tool.package).lower() for tool in workspace.tools)
