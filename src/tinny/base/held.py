"""Follow a file or folder, as a mount does, whatever becomes of its path."""

from __future__ import annotations

import os
import sys


class Held:
    """It is kept open, or a new one could get its inode. One that cannot be opened is nowhere."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._descriptor = os.open(path, getattr(os, "O_PATH", os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            self._descriptor = -1

    def is_at(self, path: str) -> bool:
        try:
            return os.path.samestat(os.stat(path), os.fstat(self._descriptor))
        except OSError:
            return False

    @property
    def is_in_place(self) -> bool:
        return self.is_at(self.path)

    def moved_to(self) -> str | None:
        """None if it is in place, or deleted."""
        if self._descriptor < 0 or self.is_in_place:
            return None
        return path if self.is_at(path := path_of(self._descriptor)) else None

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1


def path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
    return os.readlink(f"/proc/self/fd/{descriptor}")
