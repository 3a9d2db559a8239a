"""Workspaces as definitions, and the folders that they hold."""

from __future__ import annotations

import codecs
import os

from tinny.api.definitions import Definitions
from tinny.base.files import as_text, read_bytes
from tinny.base.paths import is_within
from tinny.base.text import printable, say
from tinny.config.agent_profile import profile_names
from tinny.config.container_profile import HOST
from tinny.config.document import Document
from tinny.config.named import Fault
from tinny.config.workspace import WORKSPACES, Workspace, all_workspaces, load_workspace
from tinny.config.workspace_file import DEFAULTS
from tinny.config.yaml_edit import append_item
from tinny.config.yamlfile import MAX_BYTES, Field, parse_yaml
from tinny.host.project import find_project


def _warn_of_missing(workspace: Workspace, _: Field) -> None:
    """No refusal, since a script may make these next."""
    missing = [f"folder {path}" for path in workspace.projects if not os.path.isdir(path)]
    missing += [f"agent profile {name}" for name in workspace.agent_profiles if name not in profile_names()]
    if workspace.profile != HOST:
        from tinny.api.container_profiles import container_profiles

        if all(row["name"] != workspace.profile for row in container_profiles.summaries()):
            missing.append(f"container profile {workspace.profile}")
    for what in missing:
        say(f"{workspace.name} names the {printable(what)}, which does not exist")


class _Workspaces(Definitions):
    def apply(self, name: str, document: object, *, dry_run: bool = False, origin: str = "the input") -> Document:
        from tinny.api.ssh import ensure_alias, remove_alias

        result = super().apply(name, document, dry_run=dry_run, origin=origin)
        if not dry_run:
            (ensure_alias if load_workspace(name).sshd else remove_alias)(name)
        return result


workspaces = _Workspaces(WORKSPACES, DEFAULTS, _warn_of_missing)


def usable_workspaces() -> list[Workspace]:
    """A file that cannot be used is a warning."""
    found = []
    for _, workspace in sorted(all_workspaces().items()):
        if isinstance(workspace, Fault):
            say(f"skipped {workspace.problem()}")
        else:
            found.append(workspace)
    return found


def holds(workspace: Workspace, folder: str) -> bool:
    """Whether the real path `folder` is, or lies in, one of its projects."""
    return any(is_within(folder, os.path.realpath(project)) for project in workspace.projects)


def add_project(name: str, folder: str) -> bool:
    """Append to its projects, and keep the rest of its file as it is. False if it holds that folder already."""
    folder = find_project(folder).workdir
    with workspaces.lock():
        if holds(load_workspace(name), folder):
            return False
        path = WORKSPACES.path(name)
        data = read_bytes(path, MAX_BYTES) or b""
        text = append_item(as_text(data, path), "projects", folder, path)
        edited = (codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b"") + text.encode()
        if len(edited) > MAX_BYTES:
            Field(None, path).refuse(f"it would be larger than the limit of {MAX_BYTES >> 10} KiB", "make it smaller")
        WORKSPACES.parse(name, parse_yaml(text, path))
        workspaces.write(name, edited)
    return True
