"""Copy files and folders straight from the disk, such as `node_modules`. They are hostile, so no link is followed."""

from __future__ import annotations

import errno
import os
import stat
import sys

from tinny.work.saved.leaving import MAX_DEPTH, open_folder
from tinny.work.saved.snapshot import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.progress import Progress

_BLOCK_BYTES = 16 << 20
_OUT_OF_REACH = (errno.ENOENT, errno.ELOOP, errno.ENOTDIR, errno.EACCES, errno.EINVAL, errno.ENXIO)


def open_below(root: str, path: str) -> int:
    """The folder `path`, reached from `root` through no link."""
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    for name in path.split("/") if path else ():
        try:
            inner = open_folder(folder, name)
        finally:
            os.close(folder)
        folder = inner
    return folder


def fingerprint(folder: int, depth: int = 0) -> int:
    """A number that changes with anything in the folder."""
    stamps = []
    for name in sorted(os.listdir(folder)):
        try:
            facts = os.lstat(name, dir_fd=folder)
            stamps.append(stamp(facts))
            if stat.S_ISDIR(facts.st_mode) and depth < MAX_DEPTH:
                inner = open_folder(folder, name)
                try:
                    stamps.append(fingerprint(inner, depth + 1))
                finally:
                    os.close(inner)
        except OSError as error:
            if error.errno not in _OUT_OF_REACH:
                raise
    return hash(tuple(stamps))


def copy_folder(source: int, target: str, progress: Progress, depth: int = 0) -> bool:
    """Copy into the folder `target`, which is made if need be. Returns whether all of it could be read."""
    os.makedirs(target, exist_ok=True)
    whole = True
    for name in os.listdir(source):
        try:
            whole &= _copy(source, name, f"{target}/{name}", progress, depth)
        except OSError as error:
            if error.errno not in (*_OUT_OF_REACH, errno.ENAMETOOLONG):
                raise
            whole = False
    _take_over(os.fstat(source), target)
    return whole


def _copy(folder: int, name: str, target: str, progress: Progress, depth: int) -> bool:
    mode = os.lstat(name, dir_fd=folder).st_mode
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(name, dir_fd=folder), target)
    elif stat.S_ISDIR(mode) or stat.S_ISREG(mode):
        source = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            if stat.S_ISDIR((facts := os.fstat(source)).st_mode):
                return depth <= MAX_DEPTH and copy_folder(source, target, progress, depth + 1)
            copy_file(source, facts, target)
            progress.advance(files=1, size=facts.st_size)
        finally:
            os.close(source)
    return True


def copy_file(source: int, facts: os.stat_result, target: str, folder: int | None = None) -> None:
    """With its mode and times, to a name that is new."""
    copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        is_sparse = facts.st_size > max(facts.st_blocks * 512, _BLOCK_BYTES)
        (_copy_around_holes if is_sparse else _copy_bytes)(source, copy, facts.st_size)
        _take_over(facts, copy)
    finally:
        os.close(copy)


def _copy_around_holes(source: int, target: int, size: int) -> None:
    """Written out, a sparse file could fill any disk."""
    end = 0
    while end < size:
        try:
            start = os.lseek(source, end, os.SEEK_DATA)
            end = min(os.lseek(source, start, os.SEEK_HOLE), size)
        except OSError as error:
            if error.errno != errno.ENXIO:  # there is no more data
                raise
            break
        for descriptor in (source, target):
            os.lseek(descriptor, start, os.SEEK_SET)
        _copy_bytes(source, target, max(end - start, 0))
    os.ftruncate(target, size)


def _copy_bytes(source: int, target: int, size: int) -> None:
    try:
        if sys.platform == "linux":  # where the file system has reflinks, this shares the blocks
            while size and (moved := os.copy_file_range(source, target, size)):
                size -= moved
    except (AttributeError, OSError):
        pass  # not in this build of Python, or not between these two file systems
    while size and (block := os.read(source, min(size, _BLOCK_BYTES))):
        size -= len(block)
        while block:
            block = block[os.write(target, block) :]


def _take_over(facts: os.stat_result, target: str | int) -> None:
    os.chmod(target, stat.S_IMODE(facts.st_mode))
    os.utime(target, ns=(facts.st_atime_ns, facts.st_mtime_ns))
