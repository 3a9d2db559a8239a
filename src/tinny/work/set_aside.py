"""When a box has ended, even by a kill, see to the repositories that it could write. `git_disarm` does the work."""

from __future__ import annotations

import marshal
import os

from tinny.base.files import list_folder
from tinny.base.held import Held
from tinny.base.locks import Lock
from tinny.base.paths import cache_path, config_path, is_within, parents, state_path
from tinny.base.record import Record
from tinny.base.text import first_few, printable
from tinny.host.git_trust import exposed_since

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.spec import BoxSpec

KEPT_DAYS = 90
_NAMED = 5


class SetAside(Record):
    """All paths are absolute."""

    paths: tuple[str, ...] = ()  # each was taken away, or lost what could run a program
    kept_in: str | None = None  # the folder with the originals
    failed: tuple[str, ...] = ()  # repositories that may still run something
    unsearched: tuple[str, ...] = ()  # folders too large to search to the end

    def lines(self, workdir: str) -> list[str]:
        lines = []
        if self.paths:
            lines.append(f"set aside, so that git here runs nothing from the box: {_named(self.paths, workdir)}")
            lines.append(f"for {KEPT_DAYS} days, the originals are in {printable(self.kept_in or '')}")
        if self.failed:
            lines.append(f"could not be made harmless, so do not run git there: {_named(self.failed, workdir)}")
        if self.unsearched:
            from tinny.work.git_search import MAX_FOLDERS

            where = _named(self.unsearched, workdir)
            lines.append(f"only the first {MAX_FOLDERS:,} folders in {where} were searched for repositories")
        return lines


class Duty:
    """A locked file says what a running box can write. One that is not locked is a duty that a killed tinny left."""

    def __init__(self, roots: dict[str, str]) -> None:
        self.done = SetAside()
        self._roots = roots
        self._lock = Lock(f"{_duties()}/{os.urandom(8).hex()}")
        self._lock.acquire()
        with open(self._lock.path, "wb", buffering=0) as file:
            file.write(marshal.dumps(self._roots))
        self._held = [Held(root) for root, its in roots.items() if root == its]

    def close(self) -> None:
        """The box has ended, and the ledger says so."""
        moved = {path: path for each in self._held if (path := each.moved_to())}  # the box went along
        while self._held:
            self._held.pop().close()
        self.done = _carry_out(self._lock, self._roots | moved)


def writable_roots(spec: BoxSpec) -> dict[str, str]:
    """For each folder to search, the user's own that it stands for. They differ for a draft."""
    own = tuple(map(os.path.realpath, (state_path(), cache_path(), config_path("agent-profiles"))))
    projects = {each.root for each in spec.projects}
    roots = {
        mount.source: mount.target if mount.target in projects else mount.source
        for mount in spec.mounts
        if mount.writable and (mount.target in projects or not any(is_within(mount.source, o) for o in own))
    }
    return {root: its for root, its in roots.items() if roots.keys().isdisjoint(parents(root))}


def finish_duties() -> list[str]:
    """Do what killed boxes left undone, in any project. Returns what the user should be told."""
    if list_folder(lock_notes_folder()):
        from tinny.work.git.lock_notes import clear_noted

        clear_noted()
    lines = []
    for name in list_folder(_duties()):
        if (lock := Lock(f"{_duties()}/{name}")).acquire(wait=False):
            with open(lock.path, "rb") as file:
                try:
                    roots = marshal.loads(file.read())
                except (EOFError, ValueError):
                    roots = {}  # no box had started
            lines += _carry_out(lock, roots).lines("/")
    return lines


def lock_notes_folder() -> str:
    return state_path("git-locks-1", "due")


def _duties() -> str:
    return state_path("set-aside-1", "due")


def _carry_out(lock: Lock, roots: dict[str, str]) -> SetAside:
    from tinny.work.git_search import GitSearch

    try:
        since = os.stat(lock.path).st_mtime_ns
        present = sorted(filter(os.path.isdir, roots))
        searches = {root: GitSearch(root, since, lambda path: exposed_since(path, since)) for root in present}
        done = SetAside()
        if any(search.git_dirs or search.pointers for search in searches.values()):
            from tinny.work.git_disarm import disarm

            done = SetAside(*disarm(searches, roots, since))
        os.unlink(lock.path)
        return done.replace(unsearched=tuple(root for root, search in searches.items() if not search.complete))
    finally:
        lock.release()


def _named(paths: tuple[str, ...], workdir: str) -> str:
    return printable(first_few([path.removeprefix(f"{workdir}/") for path in paths], _NAMED))
