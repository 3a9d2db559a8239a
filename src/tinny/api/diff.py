"""What a run changed, file by file."""

import os
from collections.abc import Iterator, Sequence

from tinny.api.runs import find_run, paths_in
from tinny.host.project import find_project
from tinny.work.diff_patch import FileDiff, diff_trees
from tinny.work.saved.store import Store


def diff(
    folder: str | os.PathLike[str] = ".", checkpoint: int | None = None, paths: Sequence[str | os.PathLike[str]] = ()
) -> Iterator[FileDiff]:
    """For the run after `checkpoint`, or else the last that changed something. `paths` are from `folder`."""
    project = find_project(os.fspath(folder))
    inside = paths_in(project, paths)
    run = find_run(project, checkpoint, inside)

    def files() -> Iterator[FileDiff]:
        with Store(run.checkpoints.folder) as store:
            yield from diff_trees(store, run.before.top, run.after.top, inside)

    return files()
