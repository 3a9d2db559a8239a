"""What a run changed, file by file."""

import os
from collections.abc import Iterator, Sequence

from tinny.api.runs import find_run, paths_in
from tinny.api.work_on import recovered_draft, recovered_project, worked_project
from tinny.work.diff_patch import FileDiff, diff_trees
from tinny.work.drafts.files import DraftSnapshots
from tinny.work.drafts.record import Draft, all_drafts
from tinny.work.saved.snapshot import store_lock
from tinny.work.saved.store import Store


def diff(
    folder: str | os.PathLike[str] = ".",
    checkpoint: int | None = None,
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    draft: str | None = None,
) -> Iterator[FileDiff]:
    """For the run after `checkpoint`, or else the last that changed something. `paths` are from `folder`.

    For a `draft`, it is all that changed since the draft began, or else one run in it.
    """
    project = recovered_project(folder, "diff")
    inside = paths_in(project, paths)
    chosen = recovered_draft(project, draft) if draft is not None else None
    if chosen and checkpoint is None:
        return _whole_draft(chosen, inside)
    run = find_run(project, checkpoint, inside, chosen)

    def files() -> Iterator[FileDiff]:
        with Store(run.checkpoints.folder) as store:
            yield from diff_trees(store, run.before.top, run.after.top, inside)

    return files()


def names_a_draft(folder: str, word: str) -> bool:
    """A draft wins over a path of the same name, which `./NAME` still reaches."""
    return any(draft.name == word for draft in all_drafts(worked_project(folder).state))


def _whole_draft(draft: Draft, paths: list[str]) -> Iterator[FileDiff]:
    snapshots = DraftSnapshots(draft)
    with store_lock(snapshots.store_folder):
        top = snapshots.take().top
        with Store(snapshots.store_folder) as store:
            yield from diff_trees(store, draft.base, top, paths)
