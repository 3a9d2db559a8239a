"""Which checkpoint the user means, and the two ends of the run that followed it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.base.text import printable
from tinny.host.project import Project
from tinny.work.drafts.files import DraftCheckpoints
from tinny.work.drafts.record import Draft, all_drafts
from tinny.work.saved.checkpoints import Checkpoint, Checkpoints, Moment
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Lookup

ENDED, RUNNING, KILLED = "ended", "running", "killed"


class Run(Record):
    checkpoints: Checkpoints
    checkpoint: Checkpoint
    state: str
    after: Moment  # now, while it runs; if it was killed, the first checkpoint since or else now

    @property
    def before(self) -> Moment:
        return self.checkpoint.before


def runs(project: Project, draft: Draft | None = None) -> Iterator[Run]:
    """Newest first."""
    checkpoints = DraftCheckpoints(draft) if draft else Checkpoints(project.root, project.repository, project.state)
    now: Moment | None = None
    later: list[Checkpoint] = []
    for listed in filter(None, map(checkpoints.read, reversed(checkpoints.ids()))):
        is_running = checkpoints.is_running(listed)
        checkpoint = listed if listed.after else checkpoints.read(listed.id) or listed  # it may have just ended
        state = ENDED if checkpoint.after else RUNNING if is_running else KILLED
        end = checkpoint.ends_at(reversed(later)) if state != RUNNING else None
        following = end.before if end else None
        after = checkpoint.after or following
        if after is None:
            after = now = now or checkpoints.now()[0]
        if checkpoint.git_is_open:
            after = after.replace(git=(following or checkpoints.now()[0]).git)
        if checkpoint.is_open:
            after = checkpoints.compared(checkpoint.before, after, pin_for=None if state == RUNNING else checkpoint.id)
        yield Run(checkpoints, checkpoint, state, after)
        later.append(checkpoint)


def find_run(project: Project, number: int | None = None, paths: Sequence[str] = (), draft: Draft | None = None) -> Run:
    """That of checkpoint `number`, or else the last that changed something (in `paths`) and was not an undo."""
    for run in runs(project, draft):
        if run.checkpoint.id == number or (number is None and not run.checkpoint.undoes and _changed(run, paths)):
            return run
    what = ", ".join(printable(path or ".") for path in paths) or "anything"
    message = f"no run has changed {what}" if number is None else f"there is no checkpoint {number}"
    fix = "see `tinny checkpoints`, in the folder where the run was started"
    names = [each.name for each in all_drafts(project.state)] if draft is None else []
    if names and number is None:
        name = names[0] if len(names) == 1 else "NAME"
        fix = f"for work in a draft ({', '.join(names)}), use `tinny diff {name}` or `tinny undo --draft {name}`"
    raise Problem("checkpoint_not_found", f"{message} in {printable(project.root)}", fix=fix, status=NOT_FOUND)


def paths_in(project: Project, paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Paths as the user gives them, from the top of the project. No link in it is followed: a box may have made it."""
    inside = []
    for given in (os.fspath(each) for each in paths):
        path = os.path.normpath(os.path.join(project.workdir, given))
        parts = path.split("/")
        for length in range(2, len(parts) + 1):  # the way to the project may well lead through one
            if is_within(real := os.path.realpath("/".join(parts[:length])), project.root):
                inside.append(os.path.join(real, *parts[length:]).removeprefix(project.root).lstrip("/"))
                break
        else:
            message = f"{printable(given)} is outside the project {printable(project.root)}"
            raise Problem("path_outside", message, fix="name a path in the project", status=BAD_INPUT)
    return inside


def _changed(run: Run, paths: Sequence[str]) -> bool:
    before, after = run.before, run.after
    if before.top == after.top:
        return not paths and before.git != after.git
    old, new = Lookup(before.top), Lookup(after.top)
    with Store(run.checkpoints.folder) as store:
        return any(old.entry(store, path) != new.entry(store, path) for path in paths or [""])
