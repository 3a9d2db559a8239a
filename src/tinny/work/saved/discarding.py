"""Free replaced files afterwards. A disk that is told of each freed block takes longer over that than over writing."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from tinny.base.files import make_folder
from tinny.base.paths import state_path

AT_ONCE = 100  # so many are not worth a process
_MAX_BYTES = 256 << 10  # the room of a larger one may be needed


class Discarding:
    """A second name in tinny's state keeps each file alive, until a process that nobody waits for removes them all."""

    def __init__(self) -> None:
        self._count, self._folder = 0, ""

    def __enter__(self) -> Discarding:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            import subprocess

            # The folder above, so that what a killed tinny left goes too.
            argv = ["/bin/sh", "-c", 'rm -rf -- "$0" </dev/null >/dev/null 2>&1 &', os.path.dirname(self._folder)]
            subprocess.run(argv, cwd="/", start_new_session=True)

    def defer(self, folder: int, name: str) -> None:
        """Call this before the name is replaced or removed. On another file system it does nothing."""
        with suppress(OSError):
            facts = os.lstat(name, dir_fd=folder)
            if stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1 and facts.st_size <= _MAX_BYTES:
                self._count += 1
                if self._count > AT_ONCE:
                    self._folder = self._folder or make_folder(state_path("discarded-1", os.urandom(8).hex()))
                    os.link(name, f"{self._folder}/{self._count}", src_dir_fd=folder, follow_symlinks=False)
