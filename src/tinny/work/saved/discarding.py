"""Free many files afterwards. A disk that is told of each freed block takes longer over that than over writing."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from tinny.base.files import make_folder, remove_tree
from tinny.base.paths import state_path

AT_ONCE = 100  # so many are not worth a process
_MAX_BYTES = 256 << 10  # the room of a larger one may be needed
_TREE_AT_ONCE = 2000  # names
# The folder above, so that what a killed tinny left goes too. Modes are changed only where they are in the way.
_SWEEP = '{ rm -rf -- "$0" || { chmod -R -- u+rwX "$0"; rm -rf -- "$0"; }; } </dev/null >/dev/null 2>&1 &'


def discard_tree(path: str) -> None:
    """As `remove_tree`, but nobody waits for a large one."""
    with suppress(OSError):
        if _is_large(path):
            os.rename(path, f"{_new_folder()}/tree")
            return _sweep()
    return remove_tree(path)


def _is_large(path: str) -> bool:
    folders, names = [path], 0
    for folder in folders:  # grows on the way
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (names := names + 1) > _TREE_AT_ONCE:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return False


def _new_folder() -> str:
    return make_folder(state_path("discarded-1", os.urandom(8).hex()))


def _sweep() -> None:
    import subprocess

    subprocess.run(["/bin/sh", "-c", _SWEEP, state_path("discarded-1")], cwd="/", start_new_session=True)


class Discarding:
    """A second name in tinny's state keeps each file alive, until a process that nobody waits for removes them all."""

    def __init__(self) -> None:
        self._count, self._folder = 0, ""

    def __enter__(self) -> Discarding:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            _sweep()

    def defer(self, folder: int, name: str) -> None:
        """Call this before the name is replaced or removed. On another file system it does nothing."""
        with suppress(OSError):
            facts = os.lstat(name, dir_fd=folder)
            if stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1 and facts.st_size <= _MAX_BYTES:
                self._count += 1
                if self._count > AT_ONCE:
                    self._folder = self._folder or _new_folder()
                    os.link(name, f"{self._folder}/{self._count}", src_dir_fd=folder, follow_symlinks=False)
