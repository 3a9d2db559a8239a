"""A project's checkpoints. Each is a file of JSON lines: one for its beginning, and one more once it has ended."""

from __future__ import annotations

import os
import time
from _json import encode_basestring_ascii

from tinny.base.files import list_folder, make_folder, read_bytes, read_text, remove_file, write_atomic
from tinny.base.locks import Lock, is_held
from tinny.base.record import Record
from tinny.work.saved.git_marks import own_repository, take_marks
from tinny.work.saved.snapshot import Snapshot, Snapshots, store_lock
from tinny.work.saved.tree import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tinny.host.git import Repository

_MAX_LABEL = 200
_PRUNE_SECONDS, _PRUNE_GROWTH = 24 * 3600, 256 << 20


class Moment(Record):
    time_ns: int
    top: Entry
    git: str = ""  # the key of its marks


class Checkpoint(Record):
    id: int
    label: str  # what ran after it was taken
    before: Moment
    after: Moment | None  # None while that runs, and if it was killed
    undoes: int = 0  # the checkpoint that was put back, if that is what ran
    git_is_open: bool = False  # commits were coming back after its end, so git's end is found as after a kill
    during: tuple[int, ...] = ()  # the earlier checkpoints whose runs were still going when it was taken

    @property
    def is_open(self) -> bool:
        """Whether its record lacks the end of its run, in whole or in part."""
        return self.after is None or self.git_is_open

    def ends_at(self, later: Iterable[Checkpoint]) -> Checkpoint | None:
        """The first of these that was taken once its run was over, and so stands for the end that it lacks."""
        return next((each for each in later if self.id not in each.during), None)


def store_folder(state: str) -> str:
    return f"{state}/checkpoints-1"


class Checkpoints:
    def __init__(self, root: str, repository: Repository | None, state: str) -> None:
        self.folder = store_folder(state)
        self.snapshots = Snapshots(root, repository, self.folder, f"{self.folder}/index")
        self._project = root, repository, state
        self.pruned_path = f"{self.folder}/pruned"  # holds the size that the last pruning left
        self._records = f"{self.folder}/records"
        self._running: dict[int, Lock] = {}

    def begin(self, label: str, *, undoes: int = 0) -> tuple[Checkpoint, Snapshot]:
        with store_lock(self.folder):  # pruning must not come between the two
            before, snapshot = self.now()
            checkpoint = self.new(label, before).replace(undoes=undoes)
            self._running[checkpoint.id] = lock = Lock(self.path(checkpoint.id))
            lock.acquire()
            os.close(os.open(f"{make_folder(self._going)}/{checkpoint.id}", os.O_WRONLY | os.O_CREAT, 0o600))
            self._append(checkpoint.id, _first_line(checkpoint))
        return checkpoint, snapshot

    def new(self, label: str, before: Moment) -> Checkpoint:
        """It has the next number, and no record yet."""
        number, during = self._next_id(), []
        for other in _numbers_in(self._going):
            if is_held(self.path(other)):
                during.append(other)
            else:  # it was killed
                remove_file(f"{self._going}/{other}")
        return Checkpoint(number, label[:_MAX_LABEL], before, None, during=tuple(during))

    def end(self, checkpoint: Checkpoint) -> tuple[Checkpoint, Snapshot]:
        try:
            with store_lock(self.folder):
                after, snapshot = self.now(afresh=False)
                after = self.compared(checkpoint.before, after, pin_for=checkpoint.id)
                self._append(checkpoint.id, _line(after))
            return checkpoint.replace(after=after), snapshot
        finally:
            self.abandon(checkpoint)

    def rewrite(self, checkpoint: Checkpoint) -> None:
        """Of one that has ended."""
        assert checkpoint.after
        end = _line(checkpoint.after, ', "git_is_open": true' if checkpoint.git_is_open else "")
        write_atomic(self.path(checkpoint.id), _first_line(checkpoint) + end)
        self._recorded()

    def abandon(self, checkpoint: Checkpoint) -> None:
        """Leave it without an end, as a kill would."""
        with self._running.pop(checkpoint.id):
            remove_file(f"{self._going}/{checkpoint.id}")

    def now(self, *, afresh: bool = True) -> tuple[Moment, Snapshot]:
        snapshot = self.snapshots.take(afresh=afresh)
        return Moment(time.time_ns(), snapshot.top, take_marks(self.snapshots, snapshot)), snapshot

    def own_repository(self, folder: str) -> Repository | None:
        return own_repository(self.snapshots.root, folder)

    def compared(self, before: Moment, after: Moment, pin_for: int | None = None) -> Moment:
        """`after`, with the marks of `before` unless git's state really differs: `git status` rewrites an index."""
        if before.git == after.git:
            return after
        if before.git:
            from tinny.work.saved.git_pins import compare_and_pin

            if compare_and_pin(self, before.git, after.git, pin_for):
                return after
        return after.replace(git=before.git)

    def prune_if_due(self) -> None:
        """Once a day, and when the store has grown much."""
        size = read_bytes(self.pruned_path)
        if not size:  # nothing is old yet
            write_atomic(self.pruned_path, str(self.size()), durable=False)
        elif (
            self.size() > int(size) + _PRUNE_GROWTH
            or abs(time.time() - os.path.getmtime(self.pruned_path)) > _PRUNE_SECONDS
        ):
            from tinny.work.saved.pruning import prune

            prune(Checkpoints(*self._project))  # not `self`: a draft's would not name what the project's need

    def size(self) -> int:
        return os.path.getsize(f"{self.folder}/store.sqlite")

    def is_running(self, checkpoint: Checkpoint) -> bool:
        return not checkpoint.after and is_held(self.path(checkpoint.id))

    def all(self) -> list[Checkpoint]:
        """Oldest first."""
        return [checkpoint for checkpoint in map(self.read, self.ids()) if checkpoint]

    def path(self, number: int) -> str:
        return f"{self._records}/{number}"

    def ids(self) -> list[int]:
        return _numbers_in(self._records)

    def read(self, number: int) -> Checkpoint | None:
        import json

        # A line without its end was cut short by a crash or a full disk.
        lines = [json.loads(line) for line in (read_text(self.path(number)) or "").split("\n")[:-1]]
        moments = [Moment(line["time_ns"], Entry(line["mode"], line["key"]), line["git"]) for line in lines]
        if not lines:
            return None
        first, after, git_is_open = lines[0], moments[1] if moments[1:] else None, "git_is_open" in lines[-1]
        during = tuple(first.get("during", ()))
        return Checkpoint(number, first["label"], moments[0], after, first["undoes"], git_is_open, during)

    @property
    def _going(self) -> str:
        """A folder with a name for each run that may be going, so that a start need not look at every record."""
        return f"{self._records}.going"

    def _next_id(self) -> int:
        """The counter is a file's size, which appending raises in one step."""
        descriptor = os.open(f"{make_folder(self._records)}.count", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, b".")
            return os.lseek(descriptor, 0, os.SEEK_CUR)
        finally:
            os.close(descriptor)

    def _append(self, number: int, line: str) -> None:
        with open(self.path(number), "ab") as file:
            file.write(line.encode())
        self._recorded()

    def _recorded(self) -> None:
        """A record has been written."""


def _numbers_in(folder: str) -> list[int]:
    return sorted(int(name) for name in list_folder(folder) if name.isdecimal())


def _first_line(checkpoint: Checkpoint) -> str:
    more = f', "label": {encode_basestring_ascii(checkpoint.label)}, "undoes": {checkpoint.undoes}'
    return _line(checkpoint.before, more + (f', "during": {[*checkpoint.during]}' if checkpoint.during else ""))


def _line(moment: Moment, more: str = "") -> str:
    keys = f'"mode": {moment.top.mode}, "key": "{moment.top.key}", "git": "{moment.git}"'
    return f'{{"time_ns": {moment.time_ns}, {keys}{more}}}\n'
