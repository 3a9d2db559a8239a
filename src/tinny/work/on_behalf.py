"""Write into a project what may be a box's work. It must not pass for the user's by being new, or run anything."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from tinny.base.paths import is_within
from tinny.host.git_ledger import LedgerEntry
from tinny.host.git_nested import repositories_in
from tinny.host.project import Project
from tinny.host.writable import note_writable
from tinny.work.saved.snapshot import Snapshot
from tinny.work.set_aside import Duty


@contextmanager
def on_behalf_of_a_box(project: Project, snapshot: Snapshot, told: list[str]) -> Iterator[str]:
    """Gives the folder to write in. Afterwards, what was set aside is added to `told`."""
    root = project.root
    work_trees = [f"{root}/{folder}" if folder else root for folder in snapshot.work_trees]
    repositories = repositories_in(root, project.repository, 0, work_trees)
    guarded = {path for each in repositories if not each.contested for path in (each.dot_git, each.common_dir)}
    note_writable(root)
    with closing(Duty({root: root})) as duty, closing(LedgerEntry(root, {p for p in guarded if is_within(p, root)})):
        yield root
    told += duty.done.lines(project.workdir)
