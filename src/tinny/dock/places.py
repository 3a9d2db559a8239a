"""Where a resident's work lies."""

from tinny.api.work_on import worked_project
from tinny.base.problem import Problem
from tinny.config.workspace import load_workspace
from tinny.dock.manifest import Manifest
from tinny.host.project import Project
from tinny.host.workspace import look_members
from tinny.work.drafts.record import read_draft


def projects_of(manifest: Manifest) -> list[Project]:
    if not manifest.workspace:
        return [worked_project(manifest.cwd)]
    members, _ = look_members(load_workspace(manifest.workspace))
    return list({member.whole.root: member.whole for member in members}.values())


def has_draft(manifest: Manifest) -> bool:
    """One that was landed or dropped is made again only at its next start."""
    if not manifest.draft:
        return False
    try:
        return any(read_draft(project.state, manifest.draft) for project in projects_of(manifest))
    except Problem:
        return True  # its project is gone, so nobody has landed it
