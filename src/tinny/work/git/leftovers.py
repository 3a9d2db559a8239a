"""Finish the views in a slot whose box has gone."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from tinny.base.files import list_folder, make_folder
from tinny.host.git_trust import untouched
from tinny.plan.spec import Mount
from tinny.work.git.exchange import Owning
from tinny.work.git.far_side import RunInBox
from tinny.work.git.outcome import GitOutcome
from tinny.work.git.store import ViewStore, stores_in
from tinny.work.git.sync import Sync
from tinny.work.git.vacant import bring_in
from tinny.work.view import View

StartBox = Callable[[Sequence[Mount]], AbstractContextManager[RunInBox]]


def recover_slot(slot: str, start_box: StartBox, owning: Owning) -> Iterator[GitOutcome]:
    """The caller holds the slot's lock."""
    yield from bring_in(slot)
    for store in filter(ViewStore.due, stores_in(slot)):
        repository = store.repository
        needed = (repository.git_dir, *repository.object_folders)
        if not (all(map(os.path.isdir, needed)) and untouched(repository.common_dir, str)):
            yield from _set_aside(store, "the repository is gone, or a box has been able to write it")
            continue
        view = View(repository, slot, writable=True)
        with start_box(view.mounts) as run:
            sync = Sync(repository, view.store, view.place, run, owning)
            sync.finish(abandoned=True)
        if sync.failure and not sync.will_pass:
            yield from _set_aside(store, sync.failure)
        elif sync.outcome:
            yield sync.outcome


def _set_aside(store: ViewStore, why: str) -> Iterator[GitOutcome]:
    """A view that cannot come back must not be in the way of later boxes, nor be lost."""
    work_tree, objects = store.repository.work_tree, f"{store.folder}/objects"
    try:
        has_work = bool({*list_folder(objects), *list_folder(f"{objects}/pack")} - {"info", "pack"})
    except OSError:
        has_work = True
    if has_work:
        state = store.folder.rsplit("/", 3)[0]
        folder = f"{make_folder(f'{state}/refused-views-1')}/{time.time_ns()}"
        os.chmod(store.folder, 0o700)
        os.rename(store.folder, folder)
        reading = "tinny run --mount COPY:/old -- git --git-dir=/old log --all"
        advice = f"its git directory is kept at {folder}; read a copy of that in a box only: `{reading}`"
        yield GitOutcome(work_tree, unfinished=(f"what an earlier box did last cannot come back ({why}); {advice}",))
    store.discard()
