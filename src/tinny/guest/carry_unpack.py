"""Write a batch of records into its trees. The batch may be hostile, and so may what is already there."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import IO

from tinny.guest import carry_records as records
from tinny.guest.carry_records import Item, read_items, read_pieces
from tinny.guest.carry_tree import UNFINISHED, Stamp, Tree, is_folder
from tinny.guest.folders import OpenFolders

MAX_NOTES = 100
_DISK_FAILED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def unpack(source: IO[bytes], trees: Sequence[Tree], *, only_writable: bool) -> list[Item]:
    """Returns the batch's notes, and one for each path that could not be written. A failing disk is an OSError."""
    notes: list[Item] = []
    for number, items in groupby(read_items(source, len(trees)), lambda item: item.tree):
        tree = trees[number]
        if only_writable and not tree.rules.writable:
            raise records.BrokenError("it would change a read-only mount")
        with tree.folders(stat.S_IRWXU) as folders:
            for item in items:
                pieces = read_pieces(source) if item.kind == records.FILE else iter(())
                try:
                    note = item.text if item.kind == records.NOTE else _put(tree, folders, item, pieces)
                except OSError as error:
                    if error.errno in _DISK_FAILED:
                        raise
                    note = str(error.strerror).lower()
                for _ in pieces:
                    pass
                if note and len(notes) < MAX_NOTES:
                    notes.append(Item(records.NOTE, number, item.path, text=note))
    return notes


def _put(tree: Tree, folders: OpenFolders, item: Item, pieces: Iterator[bytes]) -> str:
    path, item = item.path, item._replace(mode=tree.mode_for(item))
    if not tree.admits(item):
        return "the box may not write there"
    if item.kind == records.GONE:
        _remove(tree, folders, path)
        return ""
    if path not in tree.known and len(tree.known) > records.MAX_ENTRIES:
        return f"its mount has more than {records.MAX_ENTRIES:,} files"
    folder, name = _made_around(folders, path)
    here = _stamp(tree, folder, name or ".")
    is_contested = bool(here) and not _is_same(here, tree.known.get(path, ()))
    if item.kind == records.FOLDER:
        note = ""
        if here and not is_folder(here):
            os.rename(name, aside := _aside(name), src_dir_fd=folder, dst_dir_fd=folder)
            note = f"a file had its name, and is now {aside}"
        if not (here and is_folder(here)):
            os.mkdir(name, 0o700, dir_fd=folder)
        tree.known[path] = (stat.S_IFDIR | item.mode,)
        folders.set_mode(path, tree.known[path][0])
        return note
    if tree.only:
        if is_contested and path in tree.known and here[2:3] > (item.mtime_ns,):
            return "both sides changed it, and the newer stays"
        # A mounted file is the mount point, which a new file of its name would not be.
        descriptor = tree.open_file(folder, name, os.O_WRONLY | os.O_TRUNC)
        try:
            with open(descriptor, "wb", closefd=False) as file:
                _fill(file, item, pieces)
        finally:  # half a file must not pass for a newer change of this side's
            tree.known[path] = tree.stamp(os.fstat(descriptor))
            os.close(descriptor)
    elif here and (is_folder(here) or (is_contested and tree.rules.keeps_both)):
        _replace(tree, folder, aside := _aside(name), item, pieces)
        return f"both sides changed it, so one version is in {aside}"
    elif not (is_contested and here[2] > item.mtime_ns):
        tree.known[path] = _replace(tree, folder, name, item, pieces)
    return ""


def _remove(tree: Tree, folders: OpenFolders, path: str) -> None:
    """What has changed here, or is new, stays."""
    was = tree.known.pop(path, None)
    try:
        folder, name = folders.around(path)
        if was and is_folder(was):
            os.rmdir(name, dir_fd=folder)
        elif was and _is_same(was, _stamp(tree, folder, name)):
            os.unlink(name, dir_fd=folder)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENOTEMPTY):
            raise


def _made_around(folders: OpenFolders, path: str) -> tuple[int, str]:
    """This side may have removed a folder in which the other has written."""
    try:
        return folders.around(path)
    except FileNotFoundError:
        folder, name = _made_around(folders, os.path.dirname(path))
        os.mkdir(name, dir_fd=folder)
        return folders.around(path)


def _replace(tree: Tree, folder: int, name: str, item: Item, pieces: Iterator[bytes]) -> Stamp:
    new = UNFINISHED + os.urandom(6).hex()
    try:
        if item.kind == records.LINK:
            os.symlink(item.text, new, dir_fd=folder)
            os.utime(new, ns=(item.mtime_ns, item.mtime_ns), dir_fd=folder, follow_symlinks=False)
            written = os.lstat(new, dir_fd=folder)
        else:
            with open(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                written = _fill(file, item, pieces)
        os.rename(new, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(new, dir_fd=folder)
        raise
    # The renaming gave it a new ctime. All else is from before, so that a change since then shows.
    return tree.stamp(written)[:-1] + _stamp(tree, folder, name)[-1:]


def _fill(file: IO[bytes], item: Item, pieces: Iterator[bytes]) -> os.stat_result:
    file.writelines(pieces)
    file.flush()
    os.fchmod(file.fileno(), item.mode)
    os.utime(file.fileno(), ns=(item.mtime_ns, item.mtime_ns))
    return os.fstat(file.fileno())


def _stamp(tree: Tree, folder: int, name: str) -> Stamp:
    try:
        return tree.stamp(os.lstat(name, dir_fd=folder))
    except FileNotFoundError:
        return ()


def _is_same(one: Stamp, other: Stamp) -> bool:
    """A new ctime alone is no work that could be lost."""
    return one[:4] == other[:4]


def _aside(name: str) -> str:
    return f"{name[:56]}.conflict-{os.urandom(4).hex()}"
