"""What a run did, once it has ended."""

from __future__ import annotations

import os

from tinny.base.paths import innermost
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.work.saved.tree import REBUILT
from tinny.work.set_aside import SetAside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.keeper.run import Run
    from tinny.work.git.outcome import GitOutcome
    from tinny.work.safekeeping import Safekeeping


class Summary(Record):
    """Paths are from the top of the project. Files are known only if the run had a checkpoint."""

    checkpoint: int | None = None
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    host_runs: tuple[tuple[str, str], ...] = ()  # each changed path that the host would run unasked, and what runs it
    git: tuple[GitOutcome, ...] = ()
    set_aside: SetAside = SetAside()
    draft: str | None = None  # the one that was worked in; `checkpoint` is then its own
    unknown: str = ""  # why the files could not be compared
    lost: tuple[str, ...] = ()  # folders such as `node_modules`, in no checkpoint, that were deleted or replaced
    uncarried: tuple[str, ...] = ()  # lines on paths that did not travel to or from a box that has copies
    stranded: str = ""  # why such a box's last changes did not come back
    draft_stays: bool = False  # the user named none, and it has work
    switched: tuple[str, ...] = ()  # the project's HEAD before and after, if it changed: a branch, or a commit
    stopped: bool = False  # its shared box was stopped under it


def summarise(run: Run) -> dict[str, Summary]:
    """By the project's root. What belongs to none is in the first."""
    roots = [project.root for project in run.spec.checkpointed]
    git: dict[str, list[GitOutcome]] = {root: [] for root in roots}
    for outcome in run.git_since(run.git_after):
        git[innermost(roots, outcome.work_tree) or roots[0]].append(outcome)
    summaries = {root: _of_project(run, root, Summary(git=tuple(git[root]), draft=run.spec.draft)) for root in roots}
    first = summaries[roots[0]].replace(set_aside=run.set_aside, uncarried=run.uncarried, stranded=run.stranded)
    return summaries | {roots[0]: first}


def _of_project(run: Run, root: str, summary: Summary) -> Summary:
    if (kept := run.kept.get(root)) is None:
        return summary
    summary = summary.replace(checkpoint=kept.began.id)
    try:
        return _with_files(summary, kept, root)
    except (OSError, Problem) as error:  # the command's own status must still be given
        return summary.replace(unknown=str(error))


def _switched(safekeeping: Safekeeping) -> tuple[str, ...]:
    after = safekeeping.ended and safekeeping.ended.after
    if not after or after.git == safekeeping.began.before.git:
        return ()
    from tinny.work.saved.git_marks import read_marks
    from tinny.work.saved.store import Store

    with Store(safekeeping.checkpoints.folder) as store:
        old, new = (read_marks(store, moment.git).get("") for moment in (safekeeping.began.before, after))
    if not (old and new) or old.head == new.head or not (old.head.startswith("refs/") or new.head.startswith("refs/")):
        return ()
    return tuple(
        head.removeprefix("refs/heads/") if "/" in head else f"commit {head[:7]}" for head in (old.head, new.head)
    )


def _with_files(summary: Summary, safekeeping: Safekeeping, project: str) -> Summary:
    before, after, root = safekeeping.before, safekeeping.after, safekeeping.checkpoints.snapshots.root
    if after is None:
        why = "they could not be saved; is the disk full?" if os.path.isdir(root) else "the folder has gone"
        return summary.replace(unknown=why)
    if not summary.draft:
        summary = summary.replace(lost=safekeeping.lost(), switched=_switched(safekeeping))
    host_runs: dict[str, str] = {}
    if rebuilt := [path for path, why in after.left_out.items() if why == REBUILT]:
        from tinny.work.host_runs import among_rebuilt

        host_runs = among_rebuilt(root, rebuilt, safekeeping.began.before.time_ns)
    if before.top != after.top:
        from tinny.work.diff import changed_files, status_of
        from tinny.work.host_runs import among_files
        from tinny.work.saved.store import Store

        with Store(safekeeping.checkpoints.folder) as store:
            changes = list(changed_files(store, before.top, after.top))
        for status in ("added", "modified", "deleted"):
            summary = summary.replace(**{status: tuple(c.path or "." for c in changes if status_of(c) == status)})
        files = [c.path for c in changes if c.new and not c.new.is_folder and os.path.basename(c.path) != ".git"]
        host_runs |= among_files(project, files, safekeeping.work_trees) if files else {}
    return summary.replace(host_runs=tuple(sorted(host_runs.items())))
