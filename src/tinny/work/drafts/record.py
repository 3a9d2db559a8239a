"""What tinny knows of a draft, and where its parts lie."""

from __future__ import annotations

import marshal
import os
import stat

from tinny.base.cache import from_plain, to_plain
from tinny.base.files import list_folder, read_bytes, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.base.text import did_you_mean, printable
from tinny.host.git import Repository
from tinny.plan.draft import draft_folder, drafts_folder
from tinny.plan.spec import Mount
from tinny.work.saved.tree import Entry

_MAX_RECORD_BYTES = 64 << 20


class Draft(Record):
    name: str
    root: str  # of its project
    state: str  # its project's
    created_ns: int
    base: Entry  # the files that it began with
    shared: tuple[str, ...]  # the frozen folders that it needs, that of its files first
    layers: tuple[str, ...]  # those that `files` lies over; with none, `files` is a whole copy
    rebuilt: tuple[str, ...]  # the folders that a tool makes again, which no tree holds
    repositories: tuple[Repository, ...]  # private ones, each for the work tree of one of the user's

    @property
    def folder(self) -> str:
        return draft_folder(self.state, self.name)

    @property
    def files(self) -> str:
        """The only part that a box can write."""
        return f"{self.folder}/mount/files"

    @property
    def owner(self) -> str:
        """Its name in the store of checkpoints."""
        return f"draft-{self.name}"

    @property
    def mount(self) -> Mount:
        return Mount(self.files, self.root, writable=True, why=f"the draft {self.name}", layers=self.layers)

    @property
    def by_folder(self) -> dict[str, Repository]:
        return {each.work_tree.removeprefix(self.root).lstrip("/"): each for each in self.repositories}

    @property
    def histories(self) -> dict[str, Repository]:
        """Those that take commits, and that the host's git may open."""
        return {folder: each for folder, each in self.by_folder.items() if not each.foreign}

    def open_up(self) -> None:
        """If a box has closed its top folder, no later one could enter to repair that."""
        if ~os.stat(self.files).st_mode & (stat.S_IRUSR | stat.S_IXUSR):
            os.chmod(self.files, stat.S_IMODE(self.base.mode))

    def save(self) -> None:
        write_atomic(f"{self.folder}/record", marshal.dumps(to_plain(self)), durable=False)


def read_draft(state: str, name: str) -> Draft | None:
    return draft_at(draft_folder(state, name))


def draft_at(folder: str) -> Draft | None:
    data = read_bytes(f"{folder}/record", _MAX_RECORD_BYTES)
    draft: Draft | None = from_plain(marshal.loads(data)) if data else None
    return draft


def all_drafts(state: str) -> list[Draft]:
    return [draft for name in _names(state) if (draft := read_draft(state, name))]


def need_draft(state: str, name: str) -> Draft:
    if name in _names(state) and (draft := read_draft(state, name)):
        return draft
    message = f"this project has no draft {printable(name)}{did_you_mean(name, [d.name for d in all_drafts(state)])}"
    raise Problem("draft_missing", message, fix="list them with `tinny drafts`", status=NOT_FOUND)


def claim(state: str, name: str, doing: str) -> Lock:
    """Become the only user of a draft. Two overlays on one folder would damage it, and the kernel allows that."""
    lock = _use_lock(state, name)
    with _asking(state):
        if lock.acquire(wait=False):
            return lock
    message = f"cannot {doing} the draft {name}, since a box or another tinny command is using it"
    raise Problem("draft_in_use", message, fix=f"end that first; `tinny diff {name}` works meanwhile")


def is_in_use(draft: Draft) -> bool:
    lock = _use_lock(draft.state, draft.name)
    with _asking(draft.state):
        free = lock.acquire(wait=False)
        lock.release()
    return not free


def _names(state: str) -> list[str]:
    return list_folder(f"{drafts_folder(state)}/named")


def _use_lock(state: str, name: str) -> Lock:
    return Lock(f"{drafts_folder(state)}/locks/{name}")


def _asking(state: str) -> Lock:
    """So that one who only looks is never taken for a user."""
    return Lock(f"{drafts_folder(state)}/asking.lock")
