"""Kernel locks, which die with their holder."""

from __future__ import annotations

import fcntl
import os

from tinny.base.files import make_folder


class Lock:
    """A lock on a file, which is created if need be. `with Lock(path):` waits for it."""

    def __init__(self, path: str, *, shared: bool = False) -> None:
        self.path = path
        self._mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        self._descriptor: int | None = None

    def acquire(self, *, wait: bool = True) -> bool:
        while self._descriptor is None:
            make_folder(os.path.dirname(self.path))
            descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(descriptor, self._mode | (0 if wait else fcntl.LOCK_NB))
                # The last holder may have removed the file, and a lock on a removed file guards nothing.
                if os.fstat(descriptor).st_nlink:
                    self._descriptor = descriptor
            except BlockingIOError:
                return False
            finally:
                if self._descriptor is None:
                    os.close(descriptor)
        return True

    def fileno(self) -> int:
        """Of a lock that is held, to hand it to another process."""
        assert self._descriptor is not None
        return self._descriptor

    def adopt(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> Lock:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_held(path: str) -> bool:
    """Whether somebody has the lock to themselves. The look is itself a shared lock, for a moment."""
    try:
        descriptor = os.open(path, os.O_RDWR)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
