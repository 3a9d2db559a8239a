"""Lay the user's box options over a named workspace, and check both against the host."""

from __future__ import annotations

import os

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.config.options import PROJECT_FILE, BoxOptions
from tinny.config.workspace import load_workspace
from tinny.host.workspace import WorkspaceFacts, look_members, look_mounts, look_variables, workspace_state
from tinny.host.writable import note_writable


def look_workspace(
    name: str, given: BoxOptions, environ: dict[str, str], *, preview: bool
) -> tuple[WorkspaceFacts, BoxOptions]:
    """The workspace's keys are added to `environ`, which is where the gate finds them."""
    workspace = load_workspace(name)
    for option in ("draft", "config"):
        if getattr(given, option):
            fix = "leave it out, or run in the project's folder without -w"
            raise Problem("usage", f"--{option} cannot be used with a workspace", fix=fix, status=BAD_INPUT)
    members, notices = look_members(workspace)
    for member in members:
        if not preview:  # from here on, nothing in any of them has a say
            note_writable(member.project.root)
        if os.path.lexists(path := f"{member.project.root}/{PROJECT_FILE}"):
            notices.append(f"{printable(path)} does not apply in a named workspace")
    mounts, about_mounts = look_mounts(workspace, members) if workspace.mounts else ((), [])
    values, keys, about_values = look_variables(workspace, environ)
    hidden = {*(key.name for key in keys), *(name for name, _ in (*workspace.options.secrets, *given.secrets))}
    if workspace.github_cli:
        from tinny.host.github import TOKEN_VARIABLES

        hidden.update(TOKEN_VARIABLES)
    environ |= {name: value for name, value in values.items() if name in hidden}
    options = workspace.options.replace(
        container_profile=workspace.profile,
        mounts=mounts,
        env=tuple((name, value) for name, value in values.items() if name not in hidden),
        notices=(*notices, *about_mounts, *about_values),
    )
    if given != BoxOptions() or options.mounts or options.secrets:
        from tinny.api.settle import settle_over

        options = settle_over(given, options, [member.project for member in members], environ)
    return WorkspaceFacts(workspace, members, workspace_state(name), keys), options
