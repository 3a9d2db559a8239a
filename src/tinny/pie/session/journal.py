"""A session's file on disk, held by its one writer. Every line that it leaves behind is whole."""

from __future__ import annotations

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tinny.base.files import read_bytes, remove_file
from tinny.base.locks import Lock
from tinny.base.problem import Problem

MAX_SESSION_BYTES = 2 << 30


def read_session(path: str) -> bytes | None:
    return read_bytes(path, MAX_SESSION_BYTES)


class Journal:
    """The lock is on the file itself, so it holds whichever path or box another writer comes from."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock: Lock | None = None

    def claim(self) -> bytes:
        """Become the writer, creating the file if need be, and return what it holds."""
        self.close()
        with self._reporting():
            self._lock = self._locked(self.path)
        return read_session(self.path) or b""

    def is_held(self) -> bool:
        """False too if the file was deleted or replaced meanwhile."""
        return self._lock is not None and os.fstat(self._lock.fileno()).st_nlink > 0

    def append(self, lines: bytes) -> None:
        assert self._lock
        descriptor = self._lock.fileno()
        with self._reporting():
            size = os.fstat(descriptor).st_size
            if size and os.pread(descriptor, 1, size - 1) != b"\n":
                lines = b"\n" + lines
            try:
                _write_all(descriptor, lines)
            except OSError:
                with suppress(OSError):
                    os.ftruncate(descriptor, size)
                raise

    def replace(self, lines: bytes) -> None:
        """All or nothing. The new file is locked before it takes the name."""
        assert self._lock
        target = os.path.realpath(self.path)
        temporary = f"{target}.{os.urandom(6).hex()}.tmp"
        with self._reporting():
            lock = self._locked(temporary)
            try:
                old = os.fstat(self._lock.fileno())
                os.fchmod(lock.fileno(), stat.S_IMODE(old.st_mode))
                _write_all(lock.fileno(), lines)
                if old.st_size:
                    os.fsync(lock.fileno())
                os.replace(temporary, target)
            except BaseException:
                lock.release()
                remove_file(temporary)
                raise
        self.close()
        self._lock = lock

    def set_aside(self, torn: bytes) -> str:
        """Move an unfinished last line to a file beside the session, and return that file's path."""
        assert self._lock
        aside = f"{self.path}.torn"
        with self._reporting():
            with open(os.open(aside, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600), "wb") as file:
                file.write(torn + b"\n")
            os.ftruncate(self._lock.fileno(), os.fstat(self._lock.fileno()).st_size - len(torn))
        return aside

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def taken(self) -> Problem:
        fix = f"wait for it to end, or continue a copy with --fork {self.path}"
        return Problem("session_in_use", f"another run is writing the session {self.path}", fix=fix)

    def _locked(self, path: str) -> Lock:
        lock = Lock(path)
        if not lock.acquire(wait=False):
            raise self.taken()
        fcntl.fcntl(lock.fileno(), fcntl.F_SETFL, os.O_APPEND)
        return lock

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write the session {self.path}: {error.strerror}"
            fix = "make room or allow writing there, or use another --session-dir; what was saved can be continued"
            raise Problem("session_unwritable", message, fix=fix) from None


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
