"""Bring back what is in the views of boxes that were killed. Only a box may read a view, so a bare one is started."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager

from tinny.backends.choice import backend_named
from tinny.base.locks import Lock
from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.host.git import Repository
from tinny.keeper.git_session import GitSession
from tinny.keeper.session import Session
from tinny.plan.spec import ON_IMAGE, BoxSpec, Mount
from tinny.work.drafts.files import DraftCheckpoints
from tinny.work.drafts.record import draft_at
from tinny.work.git.leftovers import recover_slot
from tinny.work.git.outcome import GitOutcome
from tinny.work.git.store import has_leftovers, slots_of
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.saved.late_git import owning_late_git


class _BareBox:
    """It has the tools and the given mounts, but no project, home, gate or secret."""

    def __init__(self, spec: BoxSpec, mounts: Sequence[Mount]) -> None:
        gone = [mount.target for mount in spec.mounts if mount.writable]
        tools = (mount for mount in spec.mounts if not any(is_within(mount.target, path) for path in gone))
        covers = tuple(cover for cover in spec.covers if not any(is_within(cover.path, path) for path in gone))
        self._env = {each.name: each.value for each in spec.variables if each.name in ("PATH", ON_IMAGE)}
        bare = spec.replace(mounts=(*tools, *mounts), covers=covers, workdir="/", publish=(), cpus=None, memory=None)
        self._box = backend_named(spec.backend)(bare)
        self._git = GitSession(lambda: Session(self._box.open_session(), self._env, "/"))

    def __enter__(self) -> GitSession:
        try:
            self._box.wait_ready()
        except BaseException:
            self._box.stop()
            raise
        return self._git

    def __exit__(self, *_: object) -> None:
        self._git.close()
        self._box.stop()


def recover_views(spec: BoxSpec) -> list[GitOutcome]:
    def owning(repository: Repository) -> AbstractContextManager[None] | None:
        checkpoints = _checkpoints_of(spec, repository.work_tree)
        return owning_late_git(checkpoints) if checkpoints else None

    outcomes: list[GitOutcome] = []
    for slot in slots_of(spec.state):
        if (lock := Lock(f"{slot}.lock")).acquire(wait=False):
            with lock:
                outcomes += recover_slot(slot, lambda mounts: _BareBox(spec, mounts), owning)
    return outcomes


def _checkpoints_of(spec: BoxSpec, work_tree: str) -> Checkpoints | None:
    """`spec.state` is a project's or a draft's."""
    own = next((each for each in spec.checkpointed if is_within(work_tree, each.root)), None)
    if own is None:
        return None
    draft = draft_at(spec.state)
    return DraftCheckpoints(draft) if draft else Checkpoints(own.root, own.repository, own.state)


def recover_late(spec: BoxSpec) -> list[GitOutcome]:
    """The same while a keeper closes, which nothing may interrupt."""
    try:
        states = filter(has_leftovers, dict.fromkeys((spec.state, *(each.state for each in spec.projects))))
        return [outcome for state in states for outcome in recover_views(spec.replace(state=state))]
    except (OSError, Problem) as problem:
        return [GitOutcome(spec.project, unfinished=(f"the rest comes back with the next command: {problem}",))]
