"""Give a resident work, and get its results."""

from __future__ import annotations

import time

from tinny.api.outside import need_host
from tinny.base.problem import BAD_INPUT, Problem
from tinny.dock import manifest, prompts
from tinny.dock.status import IDLE, Status, read_status
from tinny.dock.team import count_afresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_ROUNDS = 1000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1


def send(name: str, text: str, *, until: str | None = None, rounds: int | None = None) -> str:
    """Queue a prompt, wake the resident if it is off, and return the prompt's id.

    `until` is a shell command that has to pass in the box, for which the agent has `rounds` tries.
    """
    from tinny.dock.power import wake

    need_host("dock send")
    team = manifest.load(name).team
    if not text.strip():
        raise Problem("usage", "the prompt is empty", fix="give its text, or --file PATH", status=BAD_INPUT)
    if until is not None and (not until.strip() or "\0" in until):
        raise Problem("usage", "--until needs a command", fix="give one, such as 'make test'", status=BAD_INPUT)
    if rounds is not None and not (until and 1 <= rounds <= MAX_ROUNDS):
        fix = f"give --until COMMAND, and 1 to {MAX_ROUNDS} rounds"
        raise Problem("usage", "--rounds counts the tries to pass a check", fix=fix, status=BAD_INPUT)
    if team:
        count_afresh(team)
    prompt = prompts.enqueue(name, text, until=until, rounds=rounds)
    try:
        wake(name)
    except Problem as problem:
        # The sender is told that it failed and may send it again, so it must not run later.
        if prompts.withdraw(name, prompt.id, problem.message):
            raise
    return prompt.id


def wait(
    name: str, prompt_id: str, *, timeout: float | None = None, on_status: Callable[[Status], object] | None = None
) -> prompts.Prompt:
    """The prompt's record once it has ended, done or not. It wakes nobody.

    Raises if the prompt cannot end as things are: the resident is off, or has a question.
    """
    need_host("dock wait")
    manifest.load(name)
    began, seen = time.monotonic(), None
    while True:
        status = read_status(name)  # first: a resident ends its prompts before it says that it is off
        if (prompt := prompts.load(name, prompt_id)).has_ended:
            return prompt
        if not status.is_on:
            raise _is_off(name, status, prompt)
        if status.question is not None:
            raise _has_question(name, status, prompt)
        if on_status and status != seen:
            on_status(seen := status)
        waited = time.monotonic() - began
        if timeout is not None and waited >= timeout:
            raise Problem("timeout", f"prompt {prompt_id} is still {prompt.state}", fix="wait again", id=prompt_id)
        time.sleep(min(max(waited / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def compact(name: str, instructions: str = "") -> None:
    """Have an idle resident shorten its conversation. One that is off is woken, and stays on."""
    from tinny.dock.power import wake

    need_host("dock compact")
    manifest.load(name)
    wake(name)
    _ask(name, "compact", instructions=instructions)


def answer(name: str, text: str | None) -> None:
    """Answer the question that `show` gives. None denies it."""
    _ask(name, "answer", text=text)


def abort(name: str) -> None:
    """End the prompt or the compaction that runs. The resident stays on, and goes on with its queue."""
    manifest.load(name)
    if read_status(name).state == IDLE and not prompts.count_pending(name):
        raise Problem("resident_idle", f"agent {name} is running nothing", fix="see `tinny dock ls`")
    _ask(name, "abort")


def _ask(name: str, do: str, **fields: object) -> None:
    from tinny.dock.power import ask

    need_host(f"dock {do}")
    manifest.load(name)
    ask(name, {"do": do, **fields})


def _is_off(name: str, status: Status, prompt: prompts.Prompt) -> Problem:
    state = f"agent {name} {'has failed' if status.state == 'failed' else 'is stopped'}"
    state += f": {status.reason}" if status.reason else ""
    if prompt.state == prompts.RUNNING:
        fix = f"`tinny dock start {name}` brings it back; send the prompt again if it should go on"
        return Problem("prompt_interrupted", f"prompt {prompt.id} was interrupted; {state}", fix=fix, id=prompt.id)
    fix = f"`tinny dock start {name}` runs it"
    fix = f"raise the cap with `tinny dock set {name}`; then {fix}" if status.at_cap else fix
    return Problem("resident_off", f"prompt {prompt.id} is still queued; {state}", fix=fix, id=prompt.id)


def _has_question(name: str, status: Status, prompt: prompts.Prompt) -> Problem:
    choices = f" ({' / '.join(status.choices)})" if status.choices else ""
    message = f"agent {name} is waiting for an answer: {status.question}{choices}"
    fix = f"`tinny dock answer {name} TEXT` or `--deny`, then `tinny dock wait {name} {prompt.id}`"
    details = {"id": prompt.id, "question": status.question, "choices": status.choices}
    return Problem("question_pending", message, fix=fix, status=1, **details)
