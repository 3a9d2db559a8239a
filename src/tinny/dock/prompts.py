"""A resident's prompts: a record for each in `prompts/`, and an empty file in `queue/` until it has ended."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from tinny.base.files import list_folder, make_folder, remove_file
from tinny.base.locks import Lock
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.dock import events
from tinny.dock.names import is_prompt_id, new_prompt_id, resident_path
from tinny.dock.stored import read_record, sync_folder, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

QUEUED, RUNNING = "queued", "running"
DONE, FAILED, INTERRUPTED, DROPPED = "done", "failed", "interrupted", "dropped"
MAX_PROMPT_BYTES, MAX_QUEUED, KEPT = 4 << 20, 1000, 2000
_STATES = (QUEUED, RUNNING, DONE, FAILED, INTERRUPTED, DROPPED)


class Prompt(Record):
    id: str
    text: str
    sender: str | None = None  # a member of the team; None is the user
    until: str | None = None  # the check, a shell command
    rounds: int | None = None  # how often the agent may try to pass it
    state: str = QUEUED
    queued: float = 0.0  # these three by `time.time`
    started: float | None = None
    ended: float | None = None
    result: str | None = None  # the agent's last text
    reason: str | None = None  # why it is not done
    check: dict[str, Any] | None = None  # the last: {"passed": bool, "status": int, "output": str, "rounds": int}
    cost: float | None = None  # in dollars; None if the model has no price
    tokens: int = 0
    estimated: bool = False  # a reply gave no usage
    seconds: float | None = None
    files: tuple[str, ...] = ()  # changed
    hosts: tuple[str, ...] = ()  # reached
    blocked: tuple[str, ...] = ()  # hosts refused
    checkpoint: str | None = None  # taken before it, for `tinny diff` and `tinny undo`
    damaged: str | None = None  # the file with what is left of a record that could not be read

    @property
    def has_ended(self) -> bool:
        return self.state not in (QUEUED, RUNNING)

    @property
    def ending(self) -> str:
        """In words, for one that is not done."""
        verb = "failed" if self.state == FAILED else f"was {self.state}"
        return f"prompt {self.id} {verb}" + (f": {self.reason}" if self.reason else "")


def enqueue(name: str, text: str, **fields: Any) -> Prompt:
    """On disk when this returns. It wakes nobody."""
    if len(text.encode(errors="replace")) > MAX_PROMPT_BYTES:
        message = f"the prompt is larger than the limit of {MAX_PROMPT_BYTES >> 20} MiB"
        raise Problem("prompt_too_large", message, fix="put it in a file of the project", status=BAD_INPUT)
    with _lock(name):
        places = _places(name)
        if len(places) >= MAX_QUEUED:
            raise Problem("queue_full", f"agent {name} has {MAX_QUEUED} prompts queued", fix="wait for some to end")
        prompt = Prompt(new_prompt_id(), text, queued=time.time(), **fields)
        number = int(places[-1].partition("-")[0]) + 1 if places else 0
        # The place first: without its record it is ignored, while a record without a place would wait for ever.
        queue = make_folder(resident_path(name, "queue"))
        make_folder(resident_path(name, "prompts"))
        os.close(os.open(f"{queue}/{number:012d}-{prompt.id}", os.O_WRONLY | os.O_CREAT, 0o600))
        sync_folder(queue)
        sync_folder(resident_path(name))
        save(name, prompt)
        events.append(name, QUEUED, id=prompt.id, sender=prompt.sender)
    return prompt


def load(name: str, prompt_id: str) -> Prompt:
    if is_prompt_id(prompt_id) and (prompt := _read(name, prompt_id)):
        return prompt
    message = f"agent {name} has no prompt {prompt_id[:100]}"
    raise Problem("prompt_not_found", message, fix=f"see `tinny dock logs {name}`", status=NOT_FOUND)


def save(name: str, prompt: Prompt) -> None:
    write_record(prompt, _path(name, prompt.id))


def pending(name: str) -> Iterator[Prompt]:
    """Those that have not ended, oldest first. One that is `running` while no process lives was interrupted."""
    for place in _places(name):
        with _lock(name):
            prompt = _read(name, place.partition("-")[2])
            if prompt and prompt.damaged == _path(name, prompt.id):
                _set_aside(name, prompt.id)
            if prompt is None or prompt.has_ended:
                remove_file(resident_path(name, "queue", place))
                continue
        yield prompt


def count_pending(name: str) -> int:
    """With the one that runs. It reads no record."""
    if not _places(name):
        return 0
    with _lock(name):  # or one whose end has just been seen could still be counted
        return len(_places(name))


def begin(name: str, prompt: Prompt, **fields: Any) -> Prompt | None:
    """Call it before the agent sees the prompt, so that it never runs twice. None if it has been withdrawn."""
    with _lock(name):
        if load(name, prompt.id).has_ended:
            return None
        save(name, prompt := prompt.replace(state=RUNNING, started=time.time(), **fields))
    events.append(name, "run", id=prompt.id)
    return prompt


def finish(name: str, prompt: Prompt, state: str, **fields: Any) -> Prompt:
    """Logs `state` as an event. `seconds` is the time since `begin`, unless it is given."""
    with _lock(name):
        return _finish(name, prompt, state, **fields)


def _finish(name: str, prompt: Prompt, state: str, **fields: Any) -> Prompt:
    now = time.time()
    seconds = round(now - prompt.started, 3) if prompt.started and state != INTERRUPTED else None
    prompt = prompt.replace(**{"state": state, "ended": now, "seconds": seconds, **fields})
    # The event first, so that whoever has waited finds it.
    events.append(name, state, id=prompt.id, reason=prompt.reason, cost=prompt.cost, tokens=prompt.tokens or None)
    save(name, prompt)
    for place in _places(name):
        if place.endswith(prompt.id):
            remove_file(resident_path(name, "queue", place))
    _prune(name)
    return prompt


def withdraw(name: str, prompt_id: str, reason: str) -> bool:
    """Drop a prompt that has not begun, and tell whether it now never will."""
    with _lock(name):
        if (prompt := load(name, prompt_id)).state == QUEUED:
            prompt = _finish(name, prompt, DROPPED, reason=reason)
    return prompt.state == DROPPED


def history(name: str) -> list[Prompt]:
    """Every record that is kept, oldest first."""
    found = (_read(name, prompt_id) for prompt_id in _ids(name))
    return sorted(filter(None, found), key=lambda prompt: prompt.queued)


def _read(name: str, prompt_id: str) -> Prompt | None:
    """One that is damaged has failed, and holds up no other."""
    path = _path(name, prompt_id)
    with suppress(Problem):
        prompt = read_record(Prompt, path)
        if prompt is None or (prompt.id == prompt_id and prompt.state in _STATES):
            return prompt
    return _lost(prompt_id, path)


def _lost(prompt_id: str, path: str) -> Prompt:
    reason, when = f"its record was damaged; what is left of it is in {path}", os.path.getmtime(path)
    return Prompt(prompt_id, "", state=FAILED, queued=when, ended=when, reason=reason, damaged=path)


def _set_aside(name: str, prompt_id: str) -> None:
    """A copy, so that the prompt has a record at every moment."""
    import shutil

    kept = shutil.copy2(_path(name, prompt_id), resident_path(name, "prompts", f"{prompt_id}.damaged"))
    _finish(name, _lost(prompt_id, kept), FAILED)


def _prune(name: str) -> None:
    if len(ids := _ids(name)) > KEPT + MAX_QUEUED:
        ended = {*ids} - {place.partition("-")[2] for place in _places(name)}
        for path in sorted((_path(name, prompt_id) for prompt_id in ended), key=os.path.getmtime)[:-KEPT]:
            remove_file(path)


def _ids(name: str) -> list[str]:
    files = map(os.path.splitext, list_folder(resident_path(name, "prompts")))
    return [stem for stem, kind in files if kind == ".json" and is_prompt_id(stem)]


def _places(name: str) -> list[str]:
    """Not what a backup tool or a file manager has left there."""
    places = list_folder(resident_path(name, "queue"))
    return [place for place in places if place[:12].isdecimal() and is_prompt_id(place[12:].removeprefix("-"))]


def _path(name: str, prompt_id: str) -> str:
    return resident_path(name, "prompts", f"{prompt_id}.json")


def _lock(name: str) -> Lock:
    return Lock(resident_path(name, "queue.lock"))
