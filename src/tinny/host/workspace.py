"""What the host has of a named workspace: its projects, mounts and variables."""

from __future__ import annotations

import os

from tinny.base.paths import config_path, is_within, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import printable
from tinny.config.workspace import WORKSPACES, Workspace
from tinny.host.links import resolve
from tinny.host.project import Member, Project, find_project
from tinny.host.sensitive import why_sensitive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.config.agent import Key
    from tinny.config.options import MountOption

_SAFE_WAYS = (
    "remove that mount; use `host.sshAgent` for SSH keys, `host.githubCLI` for GitHub, "
    "`host.env` for an API key and an agent profile for a login"
)


class WorkspaceFacts(Record):
    definition: Workspace
    members: tuple[Member, ...]  # the projects that exist, and at least one
    state: str  # its folder in tinny's state
    keys: tuple[Key, ...]  # the API keys in `host.env`; their values are in `Facts.environ`, under these names


def workspace_state(name: str) -> str:
    """Its homes, audit log and allowed hosts."""
    return state_path("workspaces-1", name)


def need_workspace_state(name: str) -> str:
    WORKSPACES.need(name)
    return workspace_state(name)


def saved_state(name: str) -> str:
    """The one folder of tinny's own from which the workspace may mount."""
    return config_path("workspace-state", name)


def look_members(workspace: Workspace) -> tuple[tuple[Member, ...], list[str]]:
    """Its projects, and notices about them."""
    members, notices = [], []
    for path in workspace.projects:
        if not os.path.isdir(folder := resolve(path, ())):
            notices.append(f"the project {printable(path)} is left out, since there is no such folder")
            continue
        project = whole = find_project(folder)
        if whole.root != folder:  # the rest of the repository was not given
            if reason := why_sensitive(folder):
                fix = f"take it out of the workspace {workspace.name}"
                raise Problem("project_refused", f"{folder} {reason}", fix=fix, status=BAD_INPUT)
            project = Project(folder, folder, None, whole.state)
        members.append(Member(os.path.basename(path), project, whole))
    listed = {member.project.root for member in members}
    notices += [
        f"{printable(each.project.root)} is in the box without git; for commits, list {printable(each.whole.root)}"
        for each in members
        if each.whole.root not in listed
    ]
    if not members:
        fix = f"run `tinny add {workspace.name}` in a project's folder"
        message = f"the workspace {workspace.name} has no project that exists"
        raise Problem("no_projects", message, fix=fix, status=BAD_INPUT)
    return tuple(members), notices


def look_mounts(workspace: Workspace, members: tuple[Member, ...]) -> tuple[tuple[MountOption, ...], list[str]]:
    """`host.mounts` with their real sources, and notices about them."""
    from tinny.host.mounts import check_mount

    mounts: list[MountOption] = []
    notices = []
    own = os.path.realpath(saved_state(workspace.name))
    for written in workspace.mounts:
        mount = written.replace(source=_moved(os.path.expanduser(written.source), workspace.name))
        try:
            mounts += check_mount(mount, [member.project for member in members], own)
        except Problem as problem:
            if problem.code == "mount_missing":
                notices.append(f"the mount {printable(written.source)} is left out, since there is no such folder")
                continue
            is_private = problem.code == "mount_sensitive" and why_sensitive(os.path.realpath(mount.source))
            message = f"host.mounts of the workspace {workspace.name}: {problem.message}"
            raise Problem(
                problem.code, message, fix=_SAFE_WAYS if is_private else problem.fix, status=BAD_INPUT
            ) from None
    return tuple(dict.fromkeys(mounts)), notices


def _moved(source: str, name: str) -> str:
    """A copy of pi-tin's config folder still names the old place, where the data has not been copied from."""
    old = os.path.expanduser(f"~/.config/pi-tin/workspace-state/{name}")
    copied = saved_state(name) + source.removeprefix(old)
    return copied if is_within(source, old) and os.path.isdir(copied) else source


def look_variables(
    workspace: Workspace, environ: Mapping[str, str]
) -> tuple[dict[str, str], tuple[Key, ...], list[str]]:
    """The values of `host.env`, those of them that are API keys, and notices."""
    if not workspace.env:
        return {}, (), []
    from tinny.config.agent import catalogue

    agents = catalogue()
    known = {key.name: key for agent in agents.agents.values() for key in agent.keys} | agents.keys
    values, keys, notices = {}, [], []
    for name, written in workspace.env:
        source = written[2:-1] if written.startswith("${") and written.endswith("}") else ""
        if source.isidentifier():
            if source not in environ:
                continue
            values[name] = environ[source]
        else:
            values[name] = written
            if "${" in written:
                notices.append(f"{name} in host.env is passed as it is written: only a whole ${{NAME}} is filled in")
        if values[name] and (key := known.get(name) or known.get(source)):
            keys.append(key.replace(name=name))
    return values, tuple(keys), notices
