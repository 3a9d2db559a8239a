"""`tinny.checkpoints` and `tinny.undo`."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

from tinny.api.runs import KILLED, RUNNING, Run, find_run, paths_in, runs
from tinny.api.work_on import claimed_draft, recovered_draft, recovered_project
from tinny.base.locks import Lock
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.progress import Progress
from tinny.base.record import Record
from tinny.base.text import printable
from tinny.host.project import Project
from tinny.work.drafts.record import Draft
from tinny.work.drafts.writing import writing_in
from tinny.work.on_behalf import on_behalf_of_a_box
from tinny.work.saved.git_marks import read_marks
from tinny.work.saved.git_undone import GitUndo
from tinny.work.saved.restore import open_up, restore
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, Lookup, changes
from tinny.work.saved.undoing import FilePlan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import UTC, datetime
    from typing import Literal

    Action = Literal["restore", "recreate", "remove"]
else:  # the same two, without first defining all of them in Python
    from _datetime import UTC, datetime


class Checkpoint(Record):
    id: int
    time: datetime
    label: str  # what ran after it was taken
    state: str  # of that run: ended, running or killed
    changed: int  # how many paths
    git_changed: bool


class Undone(Record):
    """What an undo did, or would do. Paths are from the top of the project, and a folder's ends in `/`."""

    checkpoint: Checkpoint
    files: dict[str, Action]
    changed_later: list[str]  # left alone
    cannot: dict[str, str]  # why: no checkpoint holds them
    git: list[GitUndo]
    failed: dict[str, str]  # why: they were to be put back, and could not be
    set_aside: list[str]  # lines about repositories that were made harmless
    saved_as: int | None = None  # the checkpoint that was taken first; None if nothing was done

    @property
    def changes_something(self) -> bool:
        return bool(self.files or any(each.moves for each in self.git))


def checkpoints(folder: str | os.PathLike[str] = ".", *, draft: str | None = None) -> list[Checkpoint]:
    """Those of the project that holds `folder`, or of one of its drafts, newest first."""
    project = recovered_project(folder, "checkpoints")
    found = list(runs(project, recovered_draft(project, draft) if draft is not None else None))
    if not found:
        return []
    with Progress("reading checkpoints"), Store(found[0].checkpoints.folder) as store:
        return [_describe(run, sum(1 for _ in changes(store, run.before.top, run.after.top))) for run in found]


def undo(
    folder: str | os.PathLike[str] = ".",
    checkpoint: int | None = None,
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    draft: str | None = None,
    dry_run: bool = False,
    confirm: Callable[[Undone], object] | None = None,
) -> Undone:
    """Undo the run that followed `checkpoint`, or else the last that changed something. `paths` start at `folder`.

    `confirm` is shown the plan before anything is changed, and can raise to stop it.
    """
    project = recovered_project(folder, "undo")
    inside = paths_in(project, [paths] if isinstance(paths, str) else paths)
    with nullcontext() if draft is None else claimed_draft(project, draft, "undo a run in") as chosen:
        undoing = _Undoing(project, find_run(project, checkpoint, inside, chosen), inside, chosen)
        return _undo(undoing, confirm, dry_run=dry_run)


def _undo(undoing: _Undoing, confirm: Callable[[Undone], object] | None, *, dry_run: bool) -> Undone:
    with Progress("looking for what to undo"):
        plan = undoing.preview()
    if dry_run or not plan.changes_something:
        return plan
    if undoing.run.state == RUNNING:
        message = f"the run after checkpoint {plan.checkpoint.id} is still going: {printable(plan.checkpoint.label)}"
        raise Problem("run_in_progress", message, fix="end it first, or name an earlier checkpoint")
    if confirm:
        confirm(plan)
    with Progress("undoing"), Lock(f"{undoing.run.checkpoints.folder}/undo.lock"):
        return undoing.act()


class _Undoing:
    def __init__(self, project: Project, run: Run, paths: list[str], draft: Draft | None) -> None:
        self._project, self.run, self._paths, self._draft = project, run, paths, draft
        self._closed: list[str] = []
        before, after = Lookup(run.before.top), Lookup(run.after.top)
        with Store(run.checkpoints.folder) as store:
            for path in paths:
                if not (before.entry(store, path) or after.entry(store, path)):
                    message = f"checkpoint {run.checkpoint.id} has no {printable(path)}, and its run made none"
                    raise Problem("path_not_found", message, fix="see `tinny diff --stat`", status=NOT_FOUND)
            changed = [change.path for change in changes(store, run.before.top, run.after.top)]
        self._described = _describe(run, len(changed))
        self._checkpoints = checkpoints = run.checkpoints
        # Nothing else plays a part in the plan, but a repository is put back whole or not at all.
        checkpoints.snapshots.focus = paths or {*map(_up_to_git, changed)}
        later = map(checkpoints.read, (number for number in checkpoints.ids() if number > run.checkpoint.id))
        tries = [each for each in later if each and each.undoes == run.checkpoint.id]
        self._resuming = bool(tries) and tries[-1].after is None

    def preview(self) -> Undone:
        now = self._checkpoints.snapshots.take().top
        with Store(self._checkpoints.folder) as store:
            files = self._plan(store, now)
            return _result(self._described, files, self._git(store, act=False), {})

    def act(self) -> Undone:
        self._open_up()
        number = self.run.checkpoint.id
        self._checkpoints.snapshots.focus = ()  # a checkpoint is of everything: it may be a killed run's end
        began, snapshot = self._checkpoints.begin(" ".join(["tinny undo", str(number), *self._paths]), undoes=number)
        told: list[str] = []
        writing = writing_in(self._draft) if self._draft else on_behalf_of_a_box(self._project, snapshot, told)
        try:
            with writing as root, Store(self._checkpoints.folder) as store:
                files = self._plan(store, snapshot.top)
                self._checkpoints.snapshots.focus = [change.path for change in files.changes]
                failed = restore(store, root, files.changes)
                result = _result(self._described, files, self._git(store, act=True), failed)
        except BaseException:
            self._checkpoints.abandon(began)  # which tells the next try that it is resuming
            raise
        if told:  # more has changed than was put back
            self._checkpoints.snapshots.focus = ()
        self._checkpoints.end(began)
        return result.replace(saved_as=began.id, set_aside=told)

    def _plan(self, store: Store, now: Entry) -> FilePlan:
        plan = FilePlan(store, self._paths, self._is_newer, resuming=self._resuming)
        plan.add("", self.run.before.top, self.run.after.top, now)
        self._closed = plan.closed
        return plan

    def _git(self, store: Store, *, act: bool) -> list[GitUndo]:
        if self._paths or self.run.before.git == self.run.after.git:
            return []
        before, after = (read_marks(store, moment.git) for moment in (self.run.before, self.run.after))
        if not (moved := [folder for folder in before if before[folder] != after.get(folder)]):
            return []
        from tinny.work.saved.git_undoing import undo_git

        own = self._checkpoints.own_repository
        undone = (undo_git(store, own(each), each, before[each], after.get(each), act=act) for each in moved)
        return [each for each in undone if each.moves or each.left]

    def _open_up(self) -> None:
        """So that the checkpoint holds what the run made unreadable. Each round can bring more of it to light."""
        tried: set[str] = set()
        while paths := [path for path in self._closed if path not in tried]:
            for path in paths:
                tried.add(path)
                with suppress(OSError):  # then it is reported as not saved
                    open_up(self._checkpoints.snapshots.root, path)
            now = self._checkpoints.snapshots.take().top
            with Store(self._checkpoints.folder) as store:
                self._plan(store, now)

    def _is_newer(self, path: str) -> bool:
        try:
            facts = os.lstat(f"{self._checkpoints.snapshots.root}/{path}")
        except OSError:
            return False
        return self.run.state != KILLED and min(facts.st_mtime_ns, facts.st_ctime_ns) > self.run.after.time_ns


def _up_to_git(path: str) -> str:
    above, dot_git, _ = f"/{path}/".partition("/.git/")
    return (above + dot_git).strip("/")


def _describe(run: Run, changed: int) -> Checkpoint:
    time = datetime.fromtimestamp(run.before.time_ns / 1e9, UTC)
    git_changed = run.before.git != run.after.git
    return Checkpoint(run.checkpoint.id, time, run.checkpoint.label, run.state, changed, git_changed)


def _result(checkpoint: Checkpoint, files: FilePlan, git: list[GitUndo], failed: dict[str, str]) -> Undone:
    done = {_name(change): _action(change) for change in files.changes if change.path not in failed}
    return Undone(checkpoint, done, files.changed_later, files.cannot, git, failed, [])


def _name(change: Change) -> str:
    entry = change.new or change.old
    return f"{change.path or '.'}/" if entry and stat.S_ISDIR(entry.mode) else change.path


def _action(change: Change) -> Action:
    return "remove" if change.new is None else "recreate" if change.old is None else "restore"
