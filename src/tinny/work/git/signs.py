"""Tell without git whether a git directory has changed. Only names and times are looked at, so a view is safe here."""

from __future__ import annotations

import os

from tinny.guest.git_names import OPERATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    Signs = dict[str, tuple[int, ...] | None]

_MAX_FOLDERS = 20_000
_OWN = ("HEAD", "index", "reftable/tables.list", *OPERATIONS)
SETTINGS = ("config", "hooks")
_COMMON = ("packed-refs", "shallow", "logs/refs/stash", "reftable/tables.list", "worktrees", "modules", *SETTINGS)


def signs_of(git_dir: str, common_dir: str) -> Signs:
    """Git changes a ref by renaming a file, which shows on its folder."""
    paths = (*(f"{git_dir}/{name}" for name in _OWN), *(f"{common_dir}/{name}" for name in _COMMON))
    signs = {path: _stamp(path) for path in paths}
    folders = [f"{common_dir}/refs"]
    for folder in folders:  # grows on the way
        signs[folder] = _stamp(folder)
        try:
            if len(folders) < _MAX_FOLDERS and not os.path.islink(folder):
                with os.scandir(folder) as entries:
                    folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            pass  # its stamp, or its parent's, tells
    return signs


def seal(folder: str) -> Signs:
    """The signs of everything in a folder that no box has written yet."""
    os.utime(folder, (0, 0))  # so that a change shows even within this tick of the clock
    signs = {folder: _stamp(folder)}
    with os.scandir(folder) as entries:
        for entry in entries:
            signs |= seal(entry.path) if entry.is_dir() else {entry.path: _stamp(entry.path)}
    return signs


def still(signs: Signs) -> bool:
    """No signs at all are never still."""
    return bool(signs) and all(_stamp(path) == then for path, then in signs.items())


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return facts.st_ctime_ns, facts.st_mtime_ns, facts.st_ino, facts.st_size, facts.st_mode
