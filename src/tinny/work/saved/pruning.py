"""Remove the checkpoints that are too old or take too much room, and all in the store that nothing names."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from tinny.base.files import write_atomic
from tinny.work.saved.checkpoints import Checkpoint, Checkpoints
from tinny.work.saved.git_marks import last_marks, marks_tree, read_marks
from tinny.work.saved.keeping import kept_trees
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Entry, children

MAX_AGE_NS = 30 * 24 * 3600 * 10**9
MAX_BYTES = 2 << 30  # beyond what the project's present files and the drafts take
MAX_UNCHANGED = 100


def prune(checkpoints: Checkpoints, *, max_age_ns: int = MAX_AGE_NS, max_bytes: int = MAX_BYTES) -> None:
    """Does nothing while the store is in use."""
    store = Store(checkpoints.folder, pruning=True)
    if not store.lock.acquire(wait=False):
        return
    with store:
        needed = _Needed(store)
        needed.add(*kept_trees(checkpoints.folder), marks_tree(last_marks(checkpoints.folder)[2]))
        records = checkpoints.all()
        kept = _choose(checkpoints, records, needed, time.time_ns() - max_age_ns, max_bytes)
        gone = [each for each in records if each.id not in kept]
        moved = {each.before.git for each in gone if each.is_open or (each.after and each.after.git != each.before.git)}
        if folders := {folder for key in moved for folder in read_marks(store, key)}:
            from tinny.work.saved.git_pins import unpin

            unpin(checkpoints.snapshots, folders, [each.id for each in gone])
        for number in set(checkpoints.ids()) - kept:  # before their content, so that none is ever listed without it
            with suppress(FileNotFoundError):
                os.unlink(checkpoints.path(number))
        store.keep_only(needed.keys)
    write_atomic(checkpoints.pruned_path, str(checkpoints.size()), durable=False)


def _choose(checkpoints: Checkpoints, records: list[Checkpoint], needed: _Needed, oldest: int, room: int) -> set[int]:
    kept = {each.id for each in records if checkpoints.is_running(each)}
    for each in records:
        if each.id in kept:
            needed.add(*_trees(each))
    ends = {end.id for at, each in enumerate(records) if each.is_open and (end := each.ends_at(records[at + 1 :]))}
    unchanged, has_run = 0, False
    for each in reversed(records):
        if each.id in kept or (each.after or each.before).time_ns < oldest:
            continue
        is_idle = each.after is not None and (each.after.top, each.after.git) == (each.before.top, each.before.git)
        is_idle = is_idle and not each.git_is_open
        unchanged += is_idle
        if is_idle and unchanged > MAX_UNCHANGED and each.id not in ends:
            continue
        room -= needed.add(*_trees(each))
        if room < 0 and has_run:  # the last run that changed something stays, whatever its size
            needed.take_back()
            break
        kept.add(each.id)
        has_run = has_run or not (is_idle or each.undoes or each.after is None)
    return kept


def _trees(checkpoint: Checkpoint) -> list[Entry | None]:
    moments = filter(None, (checkpoint.before, checkpoint.after))
    return [tree for moment in moments for tree in (moment.top, marks_tree(moment.git))]


class _Needed:
    """The keys that some trees lead to."""

    def __init__(self, store: Store) -> None:
        self._store, self._sizes, self._lists = store, store.sizes(), store.lists()
        self.keys: set[str] = set()
        self._walked: set[str] = set()  # a file may have the very bytes of a folder's listing
        self._last: set[str] = set()

    def add(self, *tops: Entry | None) -> int:
        """Returns how many more bytes are needed now."""
        found = set()
        entries = [top for top in tops if top]
        while entries:
            entry = entries.pop()
            found |= {entry.key, *self._lists.get(entry.key, ())}
            if entry.is_folder and entry.key not in self._walked:
                self._walked.add(entry.key)
                entries += children(self._store, entry).values()
        self._last = found - self.keys
        self.keys |= self._last
        return sum(self._sizes.get(key, 0) for key in self._last)

    def take_back(self) -> None:
        """The last `add`. None may follow."""
        self.keys -= self._last
