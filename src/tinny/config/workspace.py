"""A named workspace as a typed value. `tinny.config.workspace_file` parses it."""

from __future__ import annotations

from tinny.base.record import Record
from tinny.config.named import Fault, Shelf
from tinny.config.options import BoxOptions, MountOption

WORKSPACES = Shelf("workspace", "workspaces", "workspace_file", "tinny create NAME")


class Tool(Record):
    name: str
    package: str


class Workspace(Record):
    """See docs/workspaces.md for the fields."""

    name: str
    profile: str
    projects: tuple[str, ...]  # absolute, as written
    stop_after_seconds: int
    tools: tuple[Tool, ...]
    skip_permissions: bool
    agent_profiles: tuple[str, ...]
    ssh_agent: bool
    github_cli: bool
    env: tuple[tuple[str, str], ...]  # as written: a value of exactly ${NAME} stands for the host's variable
    mounts: tuple[MountOption, ...]  # as written: a source may begin with ~
    sshd: bool
    attach: str
    options: BoxOptions  # the box options that pi-tin has no field for


def load_workspace(name: str) -> Workspace:
    workspace: Workspace = WORKSPACES.load(name)
    return workspace


def all_workspaces() -> dict[str, Workspace | Fault]:
    return WORKSPACES.load_all()


def readable_workspaces() -> list[Workspace]:
    return [each for each in all_workspaces().values() if isinstance(each, Workspace)]
