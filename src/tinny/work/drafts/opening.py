"""Hold a draft for the length of one box, making it first if it is new."""

from __future__ import annotations

import os

from tinny.backends.choice import can_overlay
from tinny.base.files import read_bytes, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import package_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.host.project import Project
from tinny.plan.draft import DRAFT_TOOLS, drafts_folder
from tinny.plan.spec import BoxSpec, Mount
from tinny.work.drafts import unasked
from tinny.work.drafts.files import DraftCheckpoints
from tinny.work.drafts.record import Draft, read_draft

COPY_VARIABLE = "TINNY_DRAFT_COPY"


class OpenDraft:
    """`spec` is the box's, with the draft's mounts, and with its folder as the place for the project's views."""

    def __init__(self, spec: BoxSpec, project: Project, name: str, claimed: Lock) -> None:
        self.notices: list[str] = []
        self._lock = claimed
        try:
            self._open(spec, project, name)
        except BaseException:
            self.close()
            raise

    def _open(self, spec: BoxSpec, project: Project, name: str) -> None:
        draft, folder = read_draft(project.state, name), drafts_folder(project.state)
        unasked.mark(project.state, name, is_unasked=spec.draft_is_unasked)
        if draft is None:
            from tinny.work.drafts.making import make_draft

            overlay = os.environ.get(COPY_VARIABLE) != "1" and can_overlay(spec.backend, folder)
            draft, self.notices = make_draft(project, name, overlay=overlay)
        elif draft.layers and not can_overlay(spec.backend, folder):
            message = f"the draft {name} is an overlay, which the {spec.backend} back end cannot mount here"
            fix = "use the back end that made it, or land or drop it"
            raise Problem("draft_needs_overlay", message, fix=fix, status=BAD_INPUT)
        self.draft = draft
        draft.open_up()
        mounts = [draft.mount if mount.source == draft.files else mount for mount in spec.mounts]
        if "" in draft.by_folder:  # so that it cannot be removed
            mounts.append(Mount(f"{draft.shared[0]}/.git", f"{draft.root}/.git", why="leads to the git directory"))
        if draft.layers and draft.repositories:
            mounts.append(Mount(_tools(draft), DRAFT_TOOLS, why="lets `git mv` rename folders"))
        # What cannot be saved in a draft is the draft's own, so it needs no guard.
        spec = spec.replace(mounts=tuple(mounts), unprotected=tuple(each.root for each in spec.projects))
        moved = project.replace(state=draft.folder)
        self.spec = spec.replace(
            state=draft.folder if spec.project == project.root else spec.state,
            members=tuple(m.replace(project=moved, whole=moved) if m.project == project else m for m in spec.members),
        )
        self.notices += [
            f"history is read-only in this draft, since a box could have written {printable(each.dot_git)}"
            for each in draft.repositories
            if each.foreign
        ]

    def checkpoints(self) -> DraftCheckpoints:
        return DraftCheckpoints(self.draft)

    def remove_if_empty(self) -> bool:
        """The box has ended. Returns whether the draft is gone."""
        return unasked.remove_if_empty(self.draft.state, self.draft.name)

    def close(self) -> None:
        """The box has ended."""
        self._lock.release()


def _tools(draft: Draft) -> str:
    """A copy, since an installer need not keep a file executable."""
    path = f"{drafts_folder(draft.state)}/tools/git"
    if (script := read_bytes(package_path("config", "data", "draft_git.sh")) or b"") != read_bytes(path):
        write_atomic(path, script, mode=0o700)
    return os.path.dirname(path)
