"""The format of a workspace: pi-tin's fields, and the box options."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from tinny.config import values
from tinny.config.options import BoxOptions, MountOption
from tinny.config.workspace import Tool, Workspace
from tinny.config.yamlfile import PACKAGE, Field

MAX_NAME = 56
MAX_PROJECTS = 100
DEFAULTS: dict[str, Any] = {
    "profile": "host",
    "projects": [],
    "stopAfterLastSession": "30s",
    "tools": [],
    "agent": {"skipPermissions": True, "profiles": []},
    "host": {"sshAgent": False, "githubCLI": False, "env": {}, "mounts": []},
    "sshd": False,
    "attach": "shell",
}
_BOX_OPTIONS = {
    name: name for name in "allow network secret publish backend runtime cpus memory unprotected".split()
} | {"noCheckpoint": "no_checkpoint"}
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def parse(name: str, root: Field) -> Workspace:
    root.using(lambda _: read_workspace_name(name))
    for parent in ("agent", "host"):
        for key in DEFAULTS[parent]:
            if key in root.entries():
                root[key].refuse("there is no such field", f"move it under `{parent}`")
    root.only([*DEFAULTS, *_BOX_OPTIONS, "gitWrite", "tmux", "version"]).version(1)
    agent, host = root["agent"].only(DEFAULTS["agent"]), root["host"].only(DEFAULTS["host"])
    root["tmux"].entries()  # pi-tin's: kept, and not acted on
    wait = root["stopAfterLastSession"].optional(lambda f: f.text(r"[0-9]{1,9}[smh]", "a time such as 90s, 5m or 1h"))
    wait = wait or DEFAULTS["stopAfterLastSession"]
    attach = root["attach"].optional(lambda field: field.choice("shell", "tmux", "herdr")) or DEFAULTS["attach"]
    return Workspace(
        name=name,
        profile=root["profile"].optional(_name) or DEFAULTS["profile"],
        projects=_projects(root["projects"]),
        stop_after_seconds=int(wait[:-1]) * _SECONDS[wait[-1]],
        tools=root["tools"].each(_tool),
        skip_permissions=agent["skipPermissions"].flag(True),
        agent_profiles=agent["profiles"].each(_name),
        ssh_agent=host["sshAgent"].flag(False),
        github_cli=host["githubCLI"].flag(False),
        env=host["env"].environment(),
        mounts=host["mounts"].each(_mount),
        sshd=root["sshd"].flag(False) or attach == "herdr",
        attach=attach,
        options=_options(root),
    )


def read_workspace_name(name: str) -> str:
    if len(name) > MAX_NAME or not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name):
        fix = f"use up to {MAX_NAME} small letters, digits, dots, - and _, beginning with a letter or digit"
        raise values.bad_value(f"{name!r} cannot be a workspace's name", fix)
    return name


def _name(field: Field) -> str:
    return field.using(values.read_name)


def _absolute(field: Field) -> str:
    return os.path.normpath("/" + field.text(r"/[^\0]*", "the full path, beginning with /").lstrip("/"))


def _projects(field: Field) -> tuple[str, ...]:
    if field.value is None:
        field.refuse("it is missing", "list the projects' folders, as in projects: [/home/me/app]")
    projects = tuple(dict.fromkeys(field.each(_absolute)))
    if len(projects) > MAX_PROJECTS:
        field.refuse(f"there are more than the limit of {MAX_PROJECTS}", "divide them among several workspaces")
    by_name: dict[str, str] = {}
    for project in projects:
        if (other := by_name.setdefault(os.path.basename(project), project)) != project:
            fault = f"{other} and {project} would both be /workspace/{os.path.basename(project)}"
            field.refuse(fault, "rename one folder, or put it in another workspace")
    return projects


def _tool(field: Field) -> Tool:
    field.only(Tool._fields)
    return Tool(field["name"].text(), field["package"].text(*PACKAGE))


def _mount(field: Field) -> MountOption:
    field.only(("host", "container", "readonly"))
    if field["readonly"].value is None:
        field["readonly"].refuse("it is missing", "write true or false")
    source = field["host"].text(r"(/|~/|~$)[^\0]*", "a path that begins with / or ~/")
    return MountOption(source, field["container"].using(values.read_target), not field["readonly"].flag(True))


def _options(root: Field) -> BoxOptions:
    fields: dict[str, Any] = {"git_write": root["gitWrite"].optional(lambda field: field.flag(True))}
    for key, option in _BOX_OPTIONS.items():
        if root[key].value is not None:
            name, fields[name] = root[key].using(functools.partial(values.read_option, option))
    fields["unprotected"] = root["unprotected"].each(_absolute)
    return root.using(lambda _: values.refuse_conflicts(BoxOptions(**fields)))
