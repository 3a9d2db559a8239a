"""Put saved entries into a folder. A box may be rearranging it meanwhile, so no link is followed."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress

from tinny.base.digest import digest
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import printable
from tinny.guest.folders import OpenFolders, chmod_in
from tinny.work.saved.discarding import Discarding
from tinny.work.saved.store import HOLE, Store
from tinny.work.saved.tree import SPECIAL, Change, Entry

NOT_SAVED = "its content was not saved"
NOT_EMPTY = "it holds other files"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_DISK_FAILED = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS)


def restore(store: Store, root: str, changes: Iterable[Change]) -> dict[str, str]:
    """Make each path below the folder `root` its `new`. Returns, by path, why some could not be.

    What is there is not compared with `old`. A folder goes only once it is empty, and what was left out of the store
    is neither made nor removed. Each file is replaced in one step, and the same call again completes one cut short.
    """
    failed: dict[str, str] = {}
    wanted = []
    for change in sorted(changes, key=lambda change: change.path.replace("/", "\0")):
        if can_restore(change):
            wanted.append(change)
        else:
            failed[change.path] = NOT_SAVED
    with OpenFolders(root) as folders, Progress("writing files") as progress, Discarding() as discarding:

        def attempt(step: Callable[[Store, OpenFolders, Change], None], change: Change) -> None:
            try:
                if change.old and stat.S_ISREG(change.old.mode):
                    with suppress(OSError):
                        discarding.defer(*folders.around(change.path))
                step(store, folders, change)
            except OSError as error:
                if error.errno in _DISK_FAILED:
                    message = f"cannot write {printable(os.path.join(root, change.path))}: {error.strerror}"
                    raise Problem("restore_failed", message, fix="make room on the disk, and try again") from None
                failed.setdefault(change.path, _reason(error))

        for change in reversed(wanted):  # first, since it makes room
            if change.old and (not change.new or _is_folder(change.old) != _is_folder(change.new)):
                attempt(_remove, change)
        for change in wanted:
            if change.new:
                attempt(_make, change)
                progress.advance(files=1, size=change.new.size)
    return failed


def can_restore(change: Change) -> bool:
    """Whether the store has all that the change would make, and all that it would destroy."""
    old, new = change.old, change.new
    if new and new.left_out:
        return False
    return not old or old.left_out in ("", SPECIAL) or bool(new and _is_folder(old) and _is_folder(new))


def open_up(root: str, path: str) -> None:
    """Let the owner read a file or folder that a box closed, so that it can be saved."""
    with OpenFolders(root) as folders:
        folder, name = folders.around(path)
        mode = os.lstat(name, dir_fd=folder).st_mode
        chmod_in(folder, name, mode | (stat.S_IRUSR | stat.S_IXUSR if stat.S_ISDIR(mode) else stat.S_IRUSR))


def _remove(_store: Store, folders: OpenFolders, change: Change) -> None:
    assert change.old
    try:
        folder, name = folders.around(change.path)
        if _is_folder(change.old):
            os.rmdir(name, dir_fd=folder)
        elif not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            os.unlink(name, dir_fd=folder)
    except OSError as error:
        if error.errno not in _NO_FOLDER:
            raise


def _make(store: Store, folders: OpenFolders, change: Change) -> None:
    assert change.new
    folder, name = folders.around(change.path)
    if change.new.is_folder:
        if name:
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=folder)
        folders.set_mode(change.path, change.new.mode)
        return
    draft = draft_name(name)
    try:
        try:
            _write(store, folder, draft, change.new)
        except FileExistsError:  # from a try that was killed
            os.unlink(draft, dir_fd=folder)
            _write(store, folder, draft, change.new)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise


def draft_name(name: str) -> str:
    """Where a file is written before it gets its name. It is the same each time, so a second try clears it away."""
    return f".tinny-{digest(os.fsencode(name), 8)}.tmp"


def _write(store: Store, folder: int, name: str, entry: Entry) -> None:
    if stat.S_ISLNK(entry.mode):
        os.symlink(store.read(entry.key), name, dir_fd=folder)
        return
    descriptor = os.open(name, _NEW_FILE, 0o600, dir_fd=folder)
    try:
        for piece in store.pieces(entry.key):
            if piece is HOLE:
                os.ftruncate(descriptor, os.lseek(descriptor, len(HOLE), os.SEEK_CUR))
                continue
            while piece:
                piece = piece[os.write(descriptor, piece) :]
        os.fchmod(descriptor, stat.S_IMODE(entry.mode))
    finally:
        os.close(descriptor)


def _is_folder(entry: Entry) -> bool:
    return stat.S_ISDIR(entry.mode)


def _reason(error: OSError) -> str:
    if error.errno in _NO_FOLDER:
        return "its folder is gone, or something else has taken its name"
    return NOT_EMPTY if error.errno == errno.ENOTEMPTY else str(error.strerror).lower()
