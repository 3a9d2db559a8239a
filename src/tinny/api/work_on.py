"""Find the project or draft whose work a command is about, with what killed boxes left there brought back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tinny.api.outside import need_host
from tinny.api.recover import recover
from tinny.base.text import say
from tinny.host.project import Project, find_project
from tinny.work.drafts.record import Draft, claim, need_draft
from tinny.work.set_aside import finish_duties


def recovered_project(folder: str | os.PathLike[str], command: str) -> Project:
    need_host(command)
    overdue = finish_duties()  # first, as it decides which repositories are believed
    project = find_project(os.fspath(folder))
    for warning in (*overdue, *(line for outcome in recover(project) for line in outcome.warnings)):
        say(warning)
    return project


def recovered_draft(project: Project, name: str) -> Draft:
    draft = need_draft(project.state, name)
    for warning in (line for outcome in recover(project, draft.folder) for line in outcome.warnings):
        say(warning)
    return draft


@contextmanager
def claimed_draft(project: Project, name: str, doing: str) -> Iterator[Draft]:
    """No box has it, and none can start on it meanwhile."""
    with claim(project.state, need_draft(project.state, name).name, doing):
        yield recovered_draft(project, name)
