"""What a resident is doing. Its process holds `life.lock` for as long as it lives, and says the rest in a file."""

from __future__ import annotations

from tinny.base.locks import Lock, is_held
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.dock.names import resident_path
from tinny.dock.stored import read_record, write_record

STARTING, IDLE, RUNNING, COMPACTING = "starting", "idle", "running", "compacting"
WAITING = "waiting"  # for time to pass: a rate limit
BLOCKED = "blocked"  # for a person: a host or a question
STOPPED, FAILED = "stopped", "failed"
NOT_RESPONDING = "not-responding"
OFF = (STOPPED, FAILED)


class Status(Record):
    state: str = STARTING
    model: str | None = None  # the one in use, as provider/id
    thinking: str | None = None
    pid: int | None = None  # never signalled
    prompt: str | None = None  # the id of the one that runs
    reason: str | None = None  # why it waits, is blocked, stopped or failed, in a few words
    at_cap: bool = False  # it has stopped at one, which `reason` names
    resumes: float | None = None  # when a wait ends, by `time.time`
    hosts: tuple[str, ...] = ()  # refused during this prompt
    question: str | None = None  # what the agent asks a person
    choices: tuple[str, ...] = ()  # the answers that it takes; none for free text
    max_cost: float | None = None  # the caps that its box has from the project file
    max_tokens: int | None = None
    max_time: float | None = None

    @property
    def is_on(self) -> bool:
        return self.state not in OFF


def claim_life(name: str) -> Lock | None:
    """The lock that makes its holder this resident's only process, or None if another has it."""
    lock = Lock(resident_path(name, "life.lock"))
    while not lock.acquire(wait=False):
        if is_held(lock.path):  # otherwise somebody was only looking
            return None
    return lock


def is_alive(name: str) -> bool:
    return is_held(resident_path(name, "life.lock"))


def publish(name: str, status: Status) -> None:
    """For the holder of the lock, who publishes `starting` at once, and `stopped` or `failed` last of all."""
    write_record(status, resident_path(name, "status.json"), durable=not status.is_on)


def last_said(name: str) -> Status | None:
    try:
        return read_record(Status, resident_path(name, "status.json"))
    except Problem:
        return Status()  # a power cut can leave the file empty


def read_status(name: str) -> Status:
    """Calls no process. One that died without a last word has failed."""
    was_alive, status = is_alive(name), last_said(name)
    if status and not status.is_on:
        return status
    if was_alive or is_alive(name):
        if status and _is_frozen(status.pid):
            reason = "its process is suspended"
            return Status(NOT_RESPONDING, status.model, status.thinking, status.pid, status.prompt, reason)
        return status or Status()
    if status is None:
        return Status(STOPPED)
    return Status(FAILED, status.model, status.thinking, reason="its process ended unexpectedly")


def _is_frozen(pid: int | None) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].startswith(b"T")
    except OSError:
        return False
