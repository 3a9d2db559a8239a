"""The draft of a box that cannot work in the checkout, when the user has named none."""

from __future__ import annotations

import os
from contextlib import suppress

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.config.values import read_draft_name
from tinny.host.workspace import WorkspaceFacts
from tinny.plan.spec import outermost
from tinny.work.drafts.record import read_draft

_STEM = 48


def new_draft_name(stem: str) -> str:
    return f"{stem[:_STEM]}-{os.urandom(3).hex()}"


def resident_draft_name(state: str, resident: str) -> str:
    """Its own name, if that is free."""
    with suppress(Problem):
        if not read_draft(state, read_draft_name(resident)):
            return resident
    return new_draft_name(resident)


def workspace_draft_name(workspace: WorkspaceFacts, backend: str) -> str:
    """It is the same in each of the workspace's projects, and for each box, which so goes on from the last."""
    whole = outermost(workspace.members)
    for member in workspace.members:
        if member.whole not in whole:
            message = f"{backend} works on drafts, and {printable(member.project.root)} is a part of another project"
            fix = f"list only whole projects in the workspace {workspace.definition.name}, or use another back end"
            raise Problem("backend_unable", message, fix=fix, status=BAD_INPUT)
    return f"{workspace.definition.name[:_STEM]}-workspace"
