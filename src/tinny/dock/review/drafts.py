"""A project's drafts as they are now: what each changed, and what stands in the way of landing it."""

from dataclasses import dataclass

from tinny.api.work_on import recovered_draft
from tinny.base.problem import Problem
from tinny.dock.review.diffs import Diff, Differ
from tinny.host.project import Project
from tinny.work.drafts import record
from tinny.work.drafts.contents import Contents
from tinny.work.drafts.landing import Landing
from tinny.work.drafts.rivals import conflicts_between
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.saved.snapshot import store_lock
from tinny.work.saved.store import Store

MAX_COMMITS, MAX_CONFLICTS = 20, 50


@dataclass(frozen=True)
class Conflict:
    draft: str | None  # the other side; None is the checkout
    paths: dict[str, str]  # why, for the first of them
    total: int


@dataclass(frozen=True)
class Draft:
    created: float
    in_use: bool
    unlanded: bool
    unfinished: bool  # git is in the middle of a merge or rebase there
    commits: int
    subjects: list[str]  # of the newest
    has_history: bool
    left_behind: list[str]  # the first of what landing cannot bring along
    conflicts: list[Conflict]
    compared: bool  # with every draft that touches the same files
    diff: Diff


def read_drafts(project: Project, differs: dict[str, Differ]) -> dict[str, Draft | str]:
    """Those that `differs` names, each compared with all the project's. One that cannot be read is the reason."""
    checkpoints = Checkpoints(project.root, project.repository, project.state)
    planned: dict[str, tuple[Contents, Landing]] = {}
    found: dict[str, Draft | str] = {}
    with store_lock(checkpoints.folder):
        checkout = checkpoints.snapshots.take().top
        for name in (each.name for each in record.all_drafts(project.state)):
            try:
                contents = Contents(recovered_draft(project, name))
                planned[name] = contents, Landing(contents).plan_merge(checkout)
            except (Problem, OSError) as error:  # damaged, or landed a moment ago
                found[name] = str(error)
        between, unchecked = conflicts_between({name: landing for name, (_, landing) in planned.items()}, differs)
        for name in differs.keys() & planned.keys():
            contents, landing = planned[name]
            sides: dict[str | None, dict[str, str]] = {None: landing.conflicts}
            sides |= {b if a == name else a: paths for (a, b), paths in between.items() if name in (a, b)}
            found[name] = _described(contents, landing, sides, differs[name], compared=name not in unchecked)
    return {name: found.get(name, "it has just been landed or dropped") for name in differs}


def _described(
    contents: Contents, landing: Landing, sides: dict[str | None, dict[str, str]], differ: Differ, *, compared: bool
) -> Draft:
    draft = contents.draft
    contested = {path for paths in sides.values() for path in paths}
    trees, command = (draft.base, contents.top), ["tinny", "diff", "--draft", draft.name]
    repositories = [each.work_tree for each in draft.repositories]
    with Store(contents.store_folder) as store:
        diff = differ.diff(draft.root, store, trees, command, repositories=repositories, urgent=contested)
    return Draft(
        created=draft.created_ns / 1e9,
        in_use=(in_use := record.is_in_use(draft)),
        unlanded=contents.has_work,
        unfinished=not in_use and contents.unfinished,
        commits=contents.commits,
        subjects=[line[:200] for each in contents.histories.values() for line in each.subjects(MAX_COMMITS)],
        has_history="" in contents.histories,
        left_behind=landing.left_behind[:MAX_CONFLICTS],
        conflicts=[
            Conflict(other, {path or ".": paths[path] for path in sorted(paths)[:MAX_CONFLICTS]}, len(paths))
            for other, paths in sides.items()
            if paths
        ],
        compared=compared,
        diff=diff,
    )
