"""A view on disk, from its seeding until all that a box did in it has come back.

VIEW          what the box mounts
VIEW.seed     the same as it was seeded, which no box sees, so the first agreed state costs no git until it is needed
VIEW.agreed   the last agreed state
VIEW.note     whose view it is, and the signs of both sides when they were last in step
"""

from __future__ import annotations

import marshal
import os
import time

from tinny.base.cache import SETTLE_NS, from_plain, to_plain
from tinny.base.files import list_folder, remove_file, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.work.git.signs import SETTINGS, seal, signs_of, still
from tinny.work.mirror import Mirror

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.host.git import Repository
    from tinny.work.git.signs import Signs
    from tinny.work.mirror import Layout

NOTE = ".note"
VACANT = "vacant"  # in a slot; see `vacant.py`
_SLOTS = "views-2"


class ViewStore:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._note: dict[str, Any] = {}
        self._mirror: Mirror | None = None
        try:
            with open(folder + NOTE, "rb", buffering=0) as file:
                self._note = marshal.loads(file.read())
        except (FileNotFoundError, EOFError, ValueError):
            pass

    @property
    def repository(self) -> Repository:
        repository: Repository = from_plain(self._note["repository"])
        return repository

    @property
    def kept(self) -> bool:
        """Whether it holds something that the host cannot take yet."""
        return bool(self._note.get("kept"))

    def box_changed(self) -> bool:
        return bool(self._note) and not still(self._note["box"])

    def host_changed(self) -> bool:
        return not still(self._note["host"])

    def has_own_settings(self) -> bool:
        """Whether the box has written the view's config or hooks."""
        return not still({path: self._note["seal"].get(path) for path in (f"{self.folder}/{n}" for n in SETTINGS)})

    def due(self) -> bool:
        """Whether a round could bring something back, or has still to tidy up."""
        return self.box_changed() or (self.host_changed() if self.kept else bool(self._note.get("pending")))

    def unfinished(self) -> bool:
        return self.kept or self.due()

    def prepare(self) -> None:
        """Make the folder ready to mount. One that is unfinished stays as it is."""
        if not self.unfinished():
            if not still(self._note.get("seal", {})):
                self.discard()
            self._mirror = Mirror(self.folder)

    def seed(self, repository: Repository, layout: Layout) -> None:
        if self._mirror is None:
            return
        host, seed = self._note.get("host", {}), f"{self.folder}.seed"
        if not still(host):
            host, settled = signs_of(repository.git_dir, repository.common_dir), time.time_ns() - SETTLE_NS
            if any(stamp and stamp[0] > settled for stamp in host.values()):
                host = {}  # it could change again and keep its signs
        if Mirror(seed).fill(layout, before_change=self._forget) or not self._note or host != self._note["host"]:
            self._forget()
            self._mirror.fill({name: f"{seed}/{name}" for name in list_folder(seed)})
            self._note = {"repository": to_plain(repository), "seal": seal(self.folder)}
            self.in_step(host, signs_of(self.folder, self.folder), kept=False, pending=False)

    def in_step(self, host: Signs, box: Signs, *, kept: bool, pending: bool) -> None:
        self._note |= {"host": host, "box": box, "kept": kept, "pending": pending}
        write_atomic(self.folder + NOTE, marshal.dumps(self._note), durable=kept)

    def discard(self) -> None:
        self._forget()
        remove_file(f"{self.folder}.manifest")
        if os.path.lexists(self.folder):
            remove_tree(self.folder)

    def _forget(self) -> None:
        self._note = {}
        remove_file(self.folder + NOTE)
        remove_file(f"{self.folder}.agreed")


def stores_in(slot: str) -> list[ViewStore]:
    return [ViewStore(f"{slot}/{name.removesuffix(NOTE)}") for name in list_folder(slot) if name.endswith(NOTE)]


def has_leftovers(state: str) -> bool:
    """Whether a box that has gone left something that could come back now."""
    for slot in slots_of(state):
        if any(map(ViewStore.due, stores_in(slot))) and (lock := Lock(f"{slot}.lock")).acquire(wait=False):
            lock.release()
            return True
    return False


def claim_slot(state: str) -> Lock:
    """A free slot. One with a kept view comes first, for the box to go on with."""
    for slot in slots_of(state):
        if any(store.kept for store in stores_in(slot)) and (lock := Lock(f"{slot}.lock")).acquire(wait=False):
            return lock
    number = 0
    while not (lock := Lock(f"{state}/{_SLOTS}/{number}.lock")).acquire(wait=False):
        number += 1
    return lock


def slots_of(state: str) -> list[str]:
    """A box holds the lock `SLOT.lock`, and has its views in `SLOT`."""
    return [f"{state}/{_SLOTS}/{name}" for name in list_folder(f"{state}/{_SLOTS}") if name.isdecimal()]
