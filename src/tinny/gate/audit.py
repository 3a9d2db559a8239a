"""A project's log of what went through the gate: one JSON object a line, which all its boxes append to."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from _json import encode_basestring_ascii as quoted  # `json` itself would delay a box's first request

from tinny.base.locks import Lock
from tinny.config.path_tokens import without_tokens

VERSION = 1
MAX_FILE_BYTES = 8 << 20  # and as much again in the file before it
ALLOWED, BLOCKED, FAILED = "allowed", "blocked", "failed"
USAGE = "USAGE"  # the method of an entry that says what a model request came to
_MAX_PATH = 200
_CHECK_BYTES, _CHECK_SECONDS = 64 << 10, 1


def log_paths(project_state: str) -> tuple[str, str]:
    """The older file and the current one."""
    return f"{project_state}/audit.1.ndjson", f"{project_state}/audit.ndjson"


class Entry:
    """One request or tunnel, filled in as the gate learns about it."""

    __slots__ = ("host", "method", "path", "port", "secrets", "spend", "time", "why")

    def __init__(self, method: str, host: str, port: int, target: bytes) -> None:
        self.time, self.method, self.host, self.port = time.time(), method, host, port
        path = target[: 2 * _MAX_PATH].partition(b"?")[0].partition(b"#")[0].partition(b";")[0]
        self.path = without_tokens(path.decode("latin-1"))[:_MAX_PATH]
        self.why = ""
        self.secrets: list[str] = []
        self.spend: dict[str, object] | None = None


class AuditLog:
    def __init__(self, project_state: str) -> None:
        self._older, self._path = log_paths(project_state)
        self._lock = threading.Lock()
        self._descriptor: int | None = None
        self._unchecked, self._checked_at = 0, 0.0
        self._unfinished: set[Entry] = set()
        self._closed = False

    def begin(self, method: str, host: str, port: int, target: bytes = b"") -> Entry:
        entry = Entry(method, host, port, target)
        self._unfinished.add(entry)
        return entry

    def cancel(self, entry: Entry) -> None:
        with self._lock:
            self._unfinished.discard(entry)

    def finish(self, entry: Entry, outcome: str, status: int | None = None) -> None:
        """Write the entry, unless that has been done."""
        spend = ""
        if entry.spend:
            import json

            spend = f',"spend":{json.dumps(entry.spend, separators=(",", ":"))}'
        line = (
            f'{{"v":{VERSION},"time":{entry.time:.3f},"outcome":"{outcome}","method":"{entry.method}",'
            f'"host":{quoted(entry.host)},"port":{entry.port},"path":{quoted(entry.path)},"status":{status or "null"},'
            f'"secrets":[{",".join(map(quoted, entry.secrets))}],"why":{quoted(entry.why)}{spend}}}\n'
        ).encode()
        with self._lock:
            if entry in self._unfinished:
                self._unfinished.remove(entry)
                try:
                    self._append(line)
                except OSError:
                    self._checked_at = 0  # a full disk must not cut the box off

    def close(self) -> None:
        for entry in sorted(self._unfinished.copy(), key=lambda entry: entry.time):
            entry.why = "the box ended before a reply came"
            self.finish(entry, FAILED)
        with self._lock:
            self._closed = True
            self._close_file()

    def _append(self, line: bytes) -> None:
        if self._closed:
            return
        now = time.monotonic()
        if self._descriptor is None or self._unchecked > _CHECK_BYTES or now - self._checked_at > _CHECK_SECONDS:
            self._close_file()
            self._descriptor = self._open_current()
            self._unchecked, self._checked_at = 0, now
        self._unchecked += os.write(self._descriptor, line)  # one append, so lines of different boxes never mix

    def _open_current(self) -> int:
        with Lock(f"{self._path}.lock"):
            with contextlib.suppress(FileNotFoundError):
                if os.stat(self._path).st_size >= MAX_FILE_BYTES:
                    os.replace(self._path, self._older)
            descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        with contextlib.suppress(OSError):
            if (size := os.fstat(descriptor).st_size) and os.pread(descriptor, 1, size - 1) != b"\n":
                os.write(descriptor, b"\n")  # a full disk tore the last line
        return descriptor

    def _close_file(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
