"""`tinny.drafts`, `tinny.land` and `tinny.drop`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tinny.api.work_on import claimed_draft, recovered_draft, recovered_project
from tinny.base.locks import Lock
from tinny.base.problem import UNCONFIRMED, Problem
from tinny.base.progress import Progress
from tinny.base.text import count, printable
from tinny.host.project import Project
from tinny.work.diff import status_of
from tinny.work.drafts import record
from tinny.work.drafts.contents import Contents
from tinny.work.drafts.land_branch import branch_name
from tinny.work.drafts.landing import Landing
from tinny.work.drafts.making import remove_draft
from tinny.work.host_runs import among_files
from tinny.work.on_behalf import on_behalf_of_a_box
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.saved.snapshot import store_lock

_NAMED = 20


@dataclass(frozen=True)
class Draft:
    """Paths are from the top of the project."""

    name: str
    created: datetime
    in_use: bool  # as by a running box
    files: list[str]  # those that differ from when it began
    commits: int
    conflicts: dict[str, str]  # why, by path: what keeps it from landing now
    unlanded: bool


@dataclass
class Landed:
    """What a landing did, or would do. Paths are from the top of the project."""

    name: str
    files: dict[str, str]  # added, modified or deleted, in the checkout
    commits: int
    branch: str | None  # the one that was made in place of a merge
    host_runs: dict[str, str]  # each landed path that the host would run unasked, and what runs it
    withheld: list[str]  # never landed: the config and hooks of repositories that a box made
    kept_refs: list[str]  # where the draft's other branches, tags and stashes now are
    left_behind: list[str]  # what could not be landed. If there is any, the draft stays
    set_aside: list[str] = field(default_factory=list)  # lines on the repositories that were made harmless
    saved_as: int | None = None  # the checkpoint for `undo`
    killed_tries: list[int] = field(default_factory=list)  # newest first: they landed a part, so undo them next


def drafts(folder: str | os.PathLike[str] = ".") -> list[Draft]:
    """Those of the project that holds `folder`, by name."""
    project = recovered_project(folder, "drafts")
    found = []
    for draft in record.all_drafts(project.state):
        with _reading(project, recovered_draft(project, draft.name)) as contents:
            conflicts = _merging(project, contents).conflicts if contents.has_work else {}
        created, in_use = datetime.fromtimestamp(draft.created_ns / 1e9, UTC), record.is_in_use(draft)
        found.append(Draft(draft.name, created, in_use, contents.files, contents.commits, conflicts, contents.has_work))
    return found


def land(
    name: str,
    folder: str | os.PathLike[str] = ".",
    *,
    branch: bool = False,
    dry_run: bool = False,
    confirm: Callable[[Landed], object] | None = None,
) -> Landed:
    """Merge a draft into the checkout, or make a `branch` of it, and remove it. A conflict raises, and changes nothing.

    `confirm` is shown the plan before anything is changed, and can raise to stop it.
    """
    project = recovered_project(folder, "land")
    with claimed_draft(project, name, "land") as draft:
        with _reading(project, draft) as contents:
            if contents.unfinished:
                message = f"git has unfinished work in the draft {name}, such as a merge or a rebase"
                raise Problem("draft_unfinished", message, fix=f"see `tinny run --draft {name} -- git status`")
            landing = Landing(contents).plan_branch() if branch else _merging(project, contents)
            result = _described(project, contents, landing, branch=branch)
            if dry_run:
                return result
            if confirm:
                confirm(result)
            if branch:
                with Progress("making the branch"):
                    landing.carry_out()
            else:
                result = _merge(project, contents)
        if not result.left_behind:
            _remove(draft)
    return result


def drop(name: str, folder: str | os.PathLike[str] = ".", *, force: bool = False) -> None:
    """Remove a draft for good. If it has work that was not landed, that takes `force`."""
    project = recovered_project(folder, "drop")
    with claimed_draft(project, name, "drop") as draft:
        if not force:
            with _reading(project, draft) as contents:
                if contents.has_work:
                    message = f"the draft {name} has work that was not landed ({_work(contents)})"
                    fix = f"land it with `tinny land {name}`, or pass --force to lose it"
                    raise Problem("confirmation_required", message, fix=fix, status=UNCONFIRMED)
        _remove(draft)


def unlanded_work(state: str) -> dict[str, str]:
    """By draft, why the project's folder `state` must not be removed. The project itself may be gone."""
    reasons = {}
    for draft in record.all_drafts(state):
        try:
            if record.is_in_use(draft):
                reasons[draft.name] = "a box is using it"
            elif (contents := Contents(draft)).has_work:
                reasons[draft.name] = _work(contents)
        except (OSError, Problem) as error:
            reasons[draft.name] = f"it cannot be read: {error}"
    return reasons


def _remove(draft: record.Draft) -> None:
    with Progress("removing the draft"):
        remove_draft(draft.state, draft.name)


def _merging(project: Project, contents: Contents) -> Landing:
    with Progress("comparing the draft with your checkout"):
        return Landing(contents).plan_merge(_checkpoints(project).snapshots.take().top)


def _merge(project: Project, contents: Contents) -> Landed:
    """Planned again, from the checkpoint: the checkout may have changed while the user was asked."""
    checkpoints = _checkpoints(project)
    with Progress("landing"), Lock(f"{checkpoints.folder}/undo.lock"):
        began, snapshot = checkpoints.begin(f"tinny land {contents.draft.name}")
        try:
            landing = Landing(contents).plan_merge(snapshot.top)
            result = _described(project, contents, landing, branch=False)
            with on_behalf_of_a_box(project, snapshot, result.set_aside):
                landing.carry_out()
        finally:
            checkpoints.end(began)
    result.saved_as = began.id
    tries = (each for each in reversed(checkpoints.all()) if each.label == began.label and not each.after)
    result.killed_tries = [each.id for each in tries if each.before.time_ns > contents.draft.created_ns]
    return result


def _described(project: Project, contents: Contents, landing: Landing, *, branch: bool) -> Landed:
    """Raises if there are conflicts."""
    name = contents.draft.name
    if landing.conflicts:
        rows = [f"{printable(path or '.')}: {why}" for path, why in sorted(landing.conflicts.items())]
        rows[_NAMED:] = [f"and {len(rows) - _NAMED} more"] if rows[_NAMED:] else []
        message = "\n    ".join([f"the draft {name} conflicts with your checkout, so nothing was changed", *rows])
        fix = "make those paths agree on one side, and land it again"
        if "" in contents.histories and not branch:
            fix = f"`tinny land {name} --branch` makes it a git branch, for you to merge"
        raise Problem("draft_conflicts", message, fix=fix, conflicts=landing.conflicts)
    files = [change for change in landing.changes if any(e and not e.is_folder for e in (change.old, change.new))]
    work_trees = [each.work_tree for each in contents.draft.repositories]
    return Landed(
        name,
        files={change.path: status_of(change) for change in files},
        commits=contents.commits,
        branch=branch_name(name) if any(each.tip for each in landing.git.values()) else None,
        host_runs=among_files(project.root, [change.path for change in files if change.new], work_trees),
        withheld=landing.withheld,
        kept_refs=[ref for each in landing.git.values() for ref in each.kept.values()],
        left_behind=landing.left_behind,
    )


def _work(contents: Contents) -> str:
    numbers = {"changed file": len(contents.files), "commit": contents.commits}
    return ", ".join(count(number, noun) for noun, number in numbers.items() if number) or "in git, or not saved"


def _checkpoints(project: Project) -> Checkpoints:
    return Checkpoints(project.root, project.repository, project.state)


@contextmanager
def _reading(project: Project, draft: record.Draft) -> Iterator[Contents]:
    with store_lock(_checkpoints(project).folder):
        with Progress(f"reading the draft {draft.name}"):
            contents = Contents(draft)
        yield contents
