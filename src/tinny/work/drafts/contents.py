"""What is in a draft now, whether or not a box is at work in it."""

from __future__ import annotations

import os

from tinny.base.files import list_folder
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.guest.git_names import OPERATIONS
from tinny.guest.git_side import GitError
from tinny.work.diff import changed_files
from tinny.work.drafts.files import DraftSnapshots
from tinny.work.drafts.history import DraftHistory
from tinny.work.drafts.record import Draft
from tinny.work.git.store import ViewStore, slots_of, stores_in
from tinny.work.saved.store import Store
from tinny.work.saved.tree import GIT, Change, changes


class Contents:
    """The caller keeps pruning away for as long as it reads these trees."""

    def __init__(self, draft: Draft) -> None:
        snapshots = DraftSnapshots(draft)
        snapshot = snapshots.take()
        self.draft, self.top, self.store_folder = draft, snapshot.top, snapshots.store_folder
        try:
            self.histories = {folder: DraftHistory(private) for folder, private in draft.histories.items()}
        except GitError as error:
            message = f"cannot read the history of the draft {draft.name}: {printable(str(error))}"
            fix = f"see its files with `tinny diff {draft.name}`; `tinny drop {draft.name} --force` removes it"
            raise Problem("draft_damaged", message, fix=fix) from None
        # Too large or unreadable, so they exist only in the draft's own folder.
        self.unsaved = sorted(path for path, why in snapshot.left_out.items() if why != GIT)
        with Store(self.store_folder) as store:
            self.changes: list[Change] = list(changes(store, draft.base, self.top))
            self.files = [change.path or "." for change in changed_files(store, draft.base, self.top)]

    @property
    def commits(self) -> int:
        return sum(history.commits for history in self.histories.values())

    @property
    def unfinished(self) -> bool:
        """Whether git did something in a box that has not come back, such as half of a rebase."""
        halves = (f"{view.folder}/{name}" for view in self._views() if view.kept for name in OPERATIONS)
        return any(view.box_changed() for view in self._views()) or any(map(os.path.lexists, halves))

    @property
    def stranded(self) -> list[str]:
        """The git directories with something that never comes back, such as a submodule that a box added."""
        refused = f"{self.draft.folder}/refused-views-1"
        kept = (os.path.relpath(view.repository.dot_git, self.draft.root) for view in self._views() if view.kept)
        return [*kept, *(f"{refused}/{name}" for name in list_folder(refused))]

    def _views(self) -> list[ViewStore]:
        return [view for slot in slots_of(self.draft.folder) for view in stores_in(slot)]

    @property
    def has_work(self) -> bool:
        in_git = any(history.moved or history.others for history in self.histories.values())
        return bool(self.changes or in_git or self.unsaved or self.unfinished or self.stranded)
