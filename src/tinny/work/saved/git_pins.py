"""Keep from the host's gc what a checkpoint names and its run has left unreachable.

Undo moves only what is still as the run left it, so what that leads to needs no pin, and an ordinary commit makes none.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tinny.base.digest import digest
from tinny.base.problem import Problem
from tinny.guest.git_side import CutShortError, GitError, Side, lines
from tinny.work.git.host_side import host_side
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.saved.git_marks import Mark, own_repository, read_marks
from tinny.work.saved.snapshot import Snapshots
from tinny.work.saved.store import Store

GITLINK = "160000"
_WHY = "tinny: checkpoint"


def compare_and_pin(checkpoints: Checkpoints, before: str, after: str, number: int | None) -> bool:
    """Whether two sets of marks differ by more than a refreshed index. Given a checkpoint's number, pin for it."""
    differs, snapshots = False, checkpoints.snapshots
    with Store(snapshots.store_folder) as store:
        later = read_marks(store, after)
        for folder, old in read_marks(store, before).items():
            new = later.get(folder)
            if new and new != old and (repository := checkpoints.own_repository(folder)):
                was, differs = differs, True  # if git fails
                with _unless_cut_short(), host_side(repository) as side:
                    restaged = _is_restaged(store, side, old, new)
                    differs = was or restaged or old.replace(index="") != new.replace(index="")
                    if number:
                        names = _lost_tips(side, old, new) | (_staged(store, side, old) if restaged else set())
                        _pin(side, f"{_prefix(snapshots)}{number}/", names)
    return differs


def unpin(snapshots: Snapshots, folders: Iterable[str], numbers: Collection[int]) -> None:
    """Remove the pins of these checkpoints."""
    for repository in filter(None, (own_repository(snapshots.root, folder) for folder in folders)):
        with suppress(GitError), host_side(repository) as side:
            listing = side.git("for-each-ref", "--format=%(refname) %(objectname)", _prefix(snapshots))
            pins = dict(line.split(" ") for line in listing.splitlines())
            gone = tuple(f"{_prefix(snapshots)}{number}/" for number in numbers)
            side.move_refs({name: (value, "") for name, value in pins.items() if name.startswith(gone)}, _WHY)


@contextmanager
def saved_index(store: Store, mark: Mark) -> Iterator[str]:
    """Its path, for GIT_INDEX_FILE."""
    with tempfile.TemporaryDirectory() as folder:
        if mark.index:
            Path(folder, "index").write_bytes(store.read(mark.index))
        yield f"{folder}/index"


@contextmanager
def _unless_cut_short() -> Iterator[None]:
    """Passes over a failure of git's. After a kill or on a full disk the run gets no end, and so is pinned later."""
    try:
        yield
    except CutShortError as error:
        fix = "try again, with room on the disk"
        raise Problem("git_failed", f"cannot record git's state: {error}", fix=fix) from None
    except GitError:
        pass


def _pin(side: Side, folder: str, names: set[str]) -> None:
    """A killed run is pinned by whoever looks at it, and so more than once."""
    if names := names and names.difference(side.git("for-each-ref", "--format=%(objectname)", folder).split()):
        pins = {folder + name[:12]: ("", name) for name in names}
        side.move_refs(pins, _WHY, log=False)  # `git gc` complains of a tree in a reflog


def _prefix(snapshots: Snapshots) -> str:
    """Work trees share their refs, and each has its own checkpoints."""
    return f"refs/tinny-undo/{digest(snapshots.store_folder, 4)}/"


def _is_restaged(store: Store, side: Side, old: Mark, new: Mark) -> bool:
    """On another commit it is taken to be: the marks differ anyway, and a large index is slow to list."""
    if old.index == new.index:
        return False
    return old.tip != new.tip or _listing(store, side, old) != _listing(store, side, new)


def _listing(store: Store, side: Side, mark: Mark) -> str:
    with saved_index(store, mark) as path:
        return side.git("ls-files", "--stage", "-v", "-z", GIT_INDEX_FILE=path)


def _lost_tips(side: Side, old: Mark, new: Mark) -> set[str]:
    moves = {(tip, new.branches.get(name, "")) for name, tip in old.branches.items() if name in new.branches}
    if old.head not in new.branches:
        moves.add((old.tip, new.tip))
    words = ("rev-list", "-1", "--ignore-missing")
    return {a for a, b in moves if a and a != b and side.git(*words, a, *([f"^{b}"] if b else []), "--")}


def _staged(store: Store, side: Side, mark: Mark) -> set[str]:
    """A tree that holds what was staged or unmerged, if anything was."""
    with saved_index(store, mark) as path:
        base = mark.tip or side.git("hash-object", "-t", "tree", "--stdin").strip()
        words = ("diff-index", "--cached", "--no-renames", "--no-abbrev", "--ita-invisible-in-index", "-z", base, "--")
        staged = [row.split(" ")[1:4:2] for row in side.git(*words, GIT_INDEX_FILE=path).split("\0")[:-1:2]]
        staged += [row.split(" ")[:2] for row in side.git("ls-files", "-uz", GIT_INDEX_FILE=path).split("\0")[:-1]]
    blobs = {blob for mode, blob in staged if mode != GITLINK and blob.strip("0")}
    feed = lines(f"100644 blob {blob}\t{blob}" for blob in blobs)
    return {side.git("mktree", "--missing", feed=feed).strip()} if blobs else set()
