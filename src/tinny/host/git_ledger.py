"""Which git directories were out of reach of the boxes that could write the folder around them.

Each writable folder has one page for each set of guarded paths. A page holds those paths, each ended by a
NUL, and then a `+` for each box that began and a `-` for each that ended. Running boxes hold a shared lock on it.
"""

from __future__ import annotations

import fcntl
import os

from tinny.base.digest import digest, folder_name
from tinny.base.files import list_folder, make_folder
from tinny.base.held import Held
from tinny.base.paths import state_path


def ledger_of(folder: str) -> str:
    return state_path("git-ledger-1", folder_name(folder))


def read_page(page: str) -> tuple[list[str], bool]:
    """The guarded paths, and whether each box that began was seen to end."""
    with open(page, "rb", buffering=0) as file:
        *paths, marks = os.fsdecode(file.read()).split("\0")
    return paths, marks.count("+") <= marks.count("-")


def guarded_before(folder: str) -> set[str]:
    ledger = ledger_of(folder)
    return {path for name in list_folder(ledger) for path in read_page(f"{ledger}/{name}")[0]}


class LedgerEntry:
    """Says, until it is closed, that a box can write all of `folder` but the `guarded` paths."""

    def __init__(self, folder: str, guarded: set[str]) -> None:
        heading = os.fsencode("".join(f"{path}\0" for path in sorted(guarded)))
        page = f"{ledger_of(folder)}/{digest(heading, 8)}"
        if not os.access(page, os.F_OK):
            _add_page(page, heading)
        self._descriptor = os.open(page, os.O_WRONLY | os.O_APPEND)
        fcntl.flock(self._descriptor, fcntl.LOCK_SH)
        os.write(self._descriptor, b"+")
        self._folder, self._guarded = Held(folder), [Held(path) for path in guarded if os.path.exists(path)]

    def close(self) -> None:
        # A mount goes when the host removes what is under it, as in `rm -rf .git; git init`, but moves with its folder.
        folder, moved = self._folder.path, self._folder.moved_to()
        inside = [(each, each.path.removeprefix(folder)) for each in self._guarded]
        kept = [end for each, end in inside if each.is_at((moved or folder) + end)]
        for each in (self._folder, *self._guarded):
            each.close()
        try:
            if moved:
                LedgerEntry(moved, {moved + end for end in kept}).close()
                kept = [] if os.path.lexists(folder) else kept  # an engine in a VM shares whatever has the path
            if len(kept) < len(self._guarded):
                LedgerEntry(folder, {folder + end for end in kept}).close()
            os.write(self._descriptor, b"-")
        except OSError:
            pass  # a full disk: the box then counts as killed
        os.close(self._descriptor)


def _add_page(page: str, heading: bytes) -> None:
    """A page appears whole, and is never replaced, since locks are held on it."""
    draft = f"{make_folder(os.path.dirname(page))}.{os.urandom(6).hex()}.tmp"
    with open(draft, "wb") as file:
        file.write(heading)
    try:
        os.link(draft, page)
    except FileExistsError:
        pass
    finally:
        os.unlink(draft)
