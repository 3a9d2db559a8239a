"""A project's checkpoints. Each is a file of JSON lines: one for its beginning, and one more once it has ended."""

from __future__ import annotations

import os
import time
from _json import encode_basestring_ascii

from tinny.base.files import list_folder, make_folder, read_text
from tinny.base.locks import Lock
from tinny.base.record import Record
from tinny.work.saved.snapshot import Snapshot, Snapshots
from tinny.work.saved.tree import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.git import Repository

_MAX_LABEL = 200


class Moment(Record):
    time_ns: int
    top: Entry


class Checkpoint(Record):
    id: int
    label: str  # what ran after it was taken
    before: Moment
    after: Moment | None  # None while that runs, and if it was killed


class Checkpoints:
    def __init__(self, root: str, repository: Repository | None, state: str) -> None:
        self.folder = f"{state}/checkpoints-1"
        self.snapshots = Snapshots(root, repository, self.folder, f"{self.folder}/index")
        self._records = f"{self.folder}/records"
        self._running: dict[int, Lock] = {}

    def begin(self, label: str) -> tuple[Checkpoint, Snapshot]:
        with Lock(f"{self.folder}/store.lock", shared=True):  # pruning must not come between the two
            snapshot = self.snapshots.take()
            checkpoint = Checkpoint(self._next_id(), label[:_MAX_LABEL], Moment(time.time_ns(), snapshot.top), None)
            self._running[checkpoint.id] = lock = Lock(self.path(checkpoint.id))
            lock.acquire()
            self._append(checkpoint.id, checkpoint.before, f', "label": {encode_basestring_ascii(checkpoint.label)}')
        return checkpoint, snapshot

    def end(self, checkpoint: Checkpoint) -> tuple[Checkpoint, Snapshot]:
        try:
            with Lock(f"{self.folder}/store.lock", shared=True):
                snapshot = self.snapshots.take()
                self._append(checkpoint.id, after := Moment(time.time_ns(), snapshot.top))
            return checkpoint.replace(after=after), snapshot
        finally:
            self._running.pop(checkpoint.id).release()

    def path(self, number: int) -> str:
        return f"{self._records}/{number}"

    def ids(self) -> list[int]:
        return sorted(int(name) for name in list_folder(self._records) if name.isdecimal())

    def read(self, number: int) -> Checkpoint | None:
        import json

        # A line without its end was cut short by a crash or a full disk.
        lines = [json.loads(line) for line in (read_text(self.path(number)) or "").split("\n")[:-1]]
        moments = [Moment(line["time_ns"], Entry(line["mode"], line["key"])) for line in lines]
        return Checkpoint(number, lines[0]["label"], moments[0], moments[1] if moments[1:] else None) if lines else None

    def _next_id(self) -> int:
        """The counter is a file's size, which appending raises in one step."""
        descriptor = os.open(f"{make_folder(self._records)}.count", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, b".")
            return os.lseek(descriptor, 0, os.SEEK_CUR)
        finally:
            os.close(descriptor)

    def _append(self, number: int, moment: Moment, more: str = "") -> None:
        line = f'{{"time_ns": {moment.time_ns}, "mode": {moment.top.mode}, "key": "{moment.top.key}"{more}}}\n'
        with open(self.path(number), "ab") as file:
            file.write(line.encode())
