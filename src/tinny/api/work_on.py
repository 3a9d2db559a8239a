"""Find the project or draft whose work a command is about, with what killed boxes left there brought back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tinny.api.outside import need_host
from tinny.api.recover import recover
from tinny.base.paths import parents
from tinny.base.problem import Problem
from tinny.base.text import printable, say
from tinny.host.project import Project, find_project, state_of
from tinny.keeper.vacating import claim_draft
from tinny.work.drafts import unasked
from tinny.work.drafts.record import Draft, claim, need_draft, read_draft
from tinny.work.saved.checkpoints import store_folder
from tinny.work.set_aside import finish_duties


def worked_project(folder: str | os.PathLike[str]) -> Project:
    """Where nothing ran, a plain folder or a box's repository belongs to the nearest above it where something did."""
    project = find_project(os.fspath(folder))
    if project.repository is None or project.repository.vouched:
        for root in (project.root, *parents(project.root)):
            if os.path.isdir(store_folder(state_of(root))):
                return project if root == project.root else find_project(root).replace(workdir=project.workdir)
    return project


def recovered_project(folder: str | os.PathLike[str], command: str) -> Project:
    need_host(command)
    overdue = finish_duties()  # first, as it decides which repositories are believed
    project = worked_project(folder)
    if project.repository is None and project.root != project.workdir:
        say(f"the project is {printable(project.root)}")
    for warning in (*overdue, *(line for outcome in recover(project) for line in outcome.warnings)):
        say(warning)
    remove_abandoned(project)
    return project


def remove_abandoned(project: Project) -> None:
    """The drafts that killed boxes were given unasked, and in which they left no work."""
    for name in unasked.marked(project.state):
        with suppress(Problem), claim(project.state, name, "remove"):  # its box may still run
            if name in unasked.marked(project.state):
                if read_draft(project.state, name):
                    recovered_draft(project, name)
                unasked.remove_if_empty(project.state, name)


def recovered_draft(project: Project, name: str) -> Draft:
    draft = need_draft(project.state, name)
    for warning in (line for outcome in recover(project, draft.folder) for line in outcome.warnings):
        say(warning)
    return draft


@contextmanager
def claimed_draft(project: Project, name: str, doing: str) -> Iterator[Draft]:
    """No box has it, and none can start on it meanwhile."""
    with claim_draft(project.state, need_draft(project.state, name).name, doing):
        yield recovered_draft(project, name)
