"""Make a draft of a project as it stands, and remove one."""

from __future__ import annotations

import os
import stat
import time

from tinny.base.files import list_folder, make_folder, remove_file, remove_tree
from tinny.base.progress import Progress
from tinny.base.text import first_few, printable
from tinny.host.git_ledger import ledger_of
from tinny.host.writable import forget_writable
from tinny.plan.draft import draft_folder, drafts_folder
from tinny.work.drafts import frozen
from tinny.work.drafts.carry import copy_folder, open_below
from tinny.work.drafts.private import make_private
from tinny.work.drafts.record import Draft, all_drafts
from tinny.work.saved.checkpoints import Checkpoints, store_folder
from tinny.work.saved.discarding import discard_tree
from tinny.work.saved.keeping import keep, release
from tinny.work.saved.snapshot import store_lock
from tinny.work.saved.tree import LARGE, REBUILT, UNREADABLE, below
from tinny.work.view import place_in_box

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.project import Project

_NAMED = 5
_LEFT_OUT = {
    REBUILT: "build output is not copied",
    LARGE: "too large to copy; `--mount PATH:/mnt/NAME` shows it",
    UNREADABLE: "unreadable, in whole or in part",
}


def make_draft(project: Project, name: str, *, overlay: bool) -> tuple[Draft, list[str]]:
    """The caller has claimed the name. Returns also what the user should be told."""
    root, state, folder = project.root, project.state, draft_folder(project.state, name)
    snapshots = Checkpoints(root, project.repository, state).snapshots
    with frozen.making_lock(state), store_lock(snapshots.store_folder):
        _remove_unused(state)
        snapshot = snapshots.take()
        users = {path: each for path in snapshot.work_trees if (each := snapshots.repository_in(path))}
        private = [make_private(state, each, f"{folder}/git/{number}") for number, each in enumerate(users.values())]
        pointers = {below(path, ".git"): f"gitdir: {place_in_box(each)}\n" for path, each in users.items()}
        files, base = frozen.frozen_files(state, snapshots, snapshot, pointers)
        layers, left_out = [files], dict(snapshot.left_out)
        if carried := frozen.dependencies(root, snapshot):
            layer, partial = frozen.frozen_dependencies(state, root, carried)
            layers.append(layer)
            left_out |= dict.fromkeys(carried, "") | dict.fromkeys(partial, UNREADABLE)
        shared = (*layers, *(os.path.dirname(each.object_folders[-1]) for each in private))
        below_files = tuple(layers) if overlay else ()
        rebuilt = tuple(path for path, why in snapshot.left_out.items() if why == REBUILT)
        draft = Draft(name, root, state, time.time_ns(), base, shared, below_files, rebuilt, tuple(private))
        _fill(draft, layers)
        keep(snapshots.store_folder, draft.owner, base)
        draft.save()
    return draft, _notices(left_out)


def remove_draft(state: str, name: str) -> None:
    """The caller has claimed it. It may be half made, or half removed."""
    with frozen.making_lock(state):
        remove_file(f"{draft_folder(state, name)}/record")
        _remove_unused(state)


def _remove_unused(state: str) -> None:
    """A draft without a record is on its way out, or a kill has left it half made or half removed."""
    for name in list_folder(f"{drafts_folder(state)}/named"):
        if os.path.isdir(folder := draft_folder(state, name)) and not os.path.lexists(f"{folder}/record"):
            release(store_folder(state), f"draft-{name}")
            discard_tree(folder)
            remove_tree(ledger_of(files := f"{folder}/mount/files"))
            forget_writable(files)
    frozen.remove_unused(state, (folder for draft in all_drafts(state) for folder in draft.shared))


def _fill(draft: Draft, layers: list[str]) -> None:
    make_folder(draft.files)
    if draft.layers:
        make_folder(f"{draft.files}.work")
    else:
        with Progress("copying the project") as progress:
            for layer in reversed(layers):
                source = open_below(layer, "")
                try:
                    copy_folder(source, draft.files, progress)
                finally:
                    os.close(source)
    os.chmod(draft.files, stat.S_IMODE(draft.base.mode))


def _notices(left_out: dict[str, str]) -> list[str]:
    notices = []
    for why, reason in _LEFT_OUT.items():
        paths = sorted(path for path, its in left_out.items() if its == why)
        if paths := [path for path in paths if why != REBUILT or "cache" not in os.path.basename(path)]:
            notices.append(f"the draft lacks {printable(first_few(paths, _NAMED))}: {reason}")
    return notices
