"""A draft's files as a saved tree, and its checkpoints. Of an overlay, only what lies over the base is read."""

from __future__ import annotations

import os
import stat
import sys
import time

from tinny.base.locks import is_held
from tinny.work.drafts.carry import open_below
from tinny.work.saved.checkpoints import Checkpoint, Checkpoints, Moment, store_folder
from tinny.work.saved.git_marks import marks_tree, take_marks
from tinny.work.saved.keeping import keep, kept_index
from tinny.work.saved.leaving import REBUILT_IF_BESIDE
from tinny.work.saved.snapshot import Snapshot, Snapshots, store_lock
from tinny.work.saved.store import Store
from tinny.work.saved.tree import GIT, LARGE, REBUILT, UNREADABLE, Entry, Lookup, below, children, listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.git import Repository
    from tinny.work.drafts.record import Draft

MAX_CHECKPOINTS = 50


class DraftSnapshots(Snapshots):
    """Their trees hold no entry that was left out, unless they are `for_undo`. A box may be at work meanwhile."""

    def __init__(self, draft: Draft, *, for_undo: bool = False) -> None:
        folder = store_folder(draft.state)
        super().__init__(draft.files, None, folder, kept_index(folder, draft.owner))
        self._draft, self._private, self._for_undo = draft, draft.by_folder, for_undo
        self._base = Lookup(draft.base)

    def take(self, *, afresh: bool = True) -> Snapshot:
        draft, left_out = self._draft, {below(folder, ".git"): GIT for folder in self._private}
        draft.open_up()
        if draft.layers and not os.listdir(draft.files):
            return Snapshot(draft.base.replace(mode=os.stat(draft.files).st_mode), left_out, ())
        with store_lock(self.store_folder):
            own = super().take()  # always afresh: another command may have replaced the index, which keeps its trees
            with Store(self.store_folder) as store:
                top = self._laid_over(store, own.top, "", left_out, replaces=not draft.layers)
        return Snapshot(top, left_out, own.saved_git)

    def repository_in(self, folder: str) -> Repository | None:
        return self._private.get(folder)

    def ruling(self, store: Store, path: str) -> str | None:
        """The marks by which a folder is known may lie in the layer below."""
        folder, _, name = path.rpartition("/")
        if name in (beside := self._base.children(store, folder)):
            return ""
        is_marked = any(mark in beside for mark in REBUILT_IF_BESIDE.get(name, ()))
        return REBUILT if is_marked or path in self._draft.rebuilt else None

    def _laid_over(self, store: Store, own: Entry, path: str, left_out: dict[str, str], *, replaces: bool) -> Entry:
        base = self._base.children(store, path)
        entries = {} if replaces else dict(base)
        for name, entry in children(store, own).items():
            inner = below(path, name)
            if entry.left_out in (LARGE, UNREADABLE) or (entry.left_out == GIT and stat.S_ISDIR(entry.mode)):
                left_out[inner] = UNREADABLE if entry.left_out == GIT else entry.left_out
                if self._for_undo and entry.left_out != GIT:
                    entries[name] = entry
                elif name in base:  # not known is not the same as removed
                    entries[name] = base[name]
            elif entry.left_out:  # an overlay marks what was removed with a special file
                entries.pop(name, None)
            elif entry.is_folder and entry != base.get(name):
                anew = replaces or name not in base or self._is_opaque(inner)
                entries[name] = self._laid_over(store, entry, inner, left_out, replaces=anew)
            else:
                entries[name] = entry
        return own.replace(key=store.put(listing(entries)))

    def _is_opaque(self, path: str) -> bool:
        """Whether the folder was made anew, so that nothing of the base shows in it."""
        try:
            folder = open_below(self.root, path)
            try:
                return sys.platform == "linux" and os.getxattr(folder, "user.overlay.opaque") == b"y"
            finally:
                os.close(folder)
        except OSError:
            return False


class DraftCheckpoints(Checkpoints):
    """They have numbers of their own, and their content is in the project's store."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft.root, None, draft.state)
        self.snapshots = DraftSnapshots(draft, for_undo=True)
        self._draft, self._records = draft, f"{draft.folder}/checkpoints"

    def now(self, *, afresh: bool = True) -> tuple[Moment, Snapshot]:
        snapshot = self.snapshots.take()
        marks = take_marks(self.snapshots, snapshot, self._draft.histories)
        return Moment(time.time_ns(), snapshot.top, marks), snapshot

    def compared(self, before: Moment, after: Moment, pin_for: int | None = None) -> Moment:
        """No gc runs on a draft's repositories, so nothing needs a pin."""
        return super().compared(before, after)

    def own_repository(self, folder: str) -> Repository | None:
        return self._draft.histories.get(folder)

    def _recorded(self) -> None:
        for old in map(self.path, self.ids()[:-MAX_CHECKPOINTS]):
            if not is_held(old):  # by a run that is still going
                os.unlink(old)
        moments = [each for checkpoint in self.all() for each in _moments(checkpoint)]
        trees = {tree for each in moments for tree in (each.top, marks_tree(each.git)) if tree}
        keep(self.folder, self._draft.owner, self._draft.base, *trees)


def _moments(checkpoint: Checkpoint) -> list[Moment]:
    return [checkpoint.before, *([checkpoint.after] if checkpoint.after else [])]
