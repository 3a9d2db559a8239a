"""Wait for a whole team, stop it, and change its limits."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from tinny.api.outside import need_host
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import count
from tinny.dock import caps, manifest, prompts, team_budget
from tinny.dock.roster import stop
from tinny.dock.status import FAILED, IDLE, RUNNING, Status, read_status
from tinny.dock.team import known_members, load_team, team_lock

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.5
_NAMED_FAILURES = 10  # for each member


class Rest(Record):
    """A team in which nobody is at work."""

    states: dict[str, str]  # by member
    troubles: tuple[str, ...]  # none if all went well
    fix: str | None = None  # the next step, if there are troubles


def wait_team(team: str, *, timeout: float | None = None, on_work: Callable[[str], object] | None = None) -> Rest:
    """Returns when no member is at work and no message is on its way. It wakes nobody.

    `on_work` is told who is at work, in words, whenever that changes.
    """
    need_host("dock wait")
    began, before, told = time.monotonic(), None, ""
    while True:
        names = known_members(team)
        with team_lock(team):  # or a message could pass from a member not yet looked at to one that was
            now = {name: (prompts.count_pending(name), read_status(name)) for name in names}
        at_work = [name for name in names if _is_at_work(*now[name])]
        if not at_work and now == before:  # twice, since waking a member needs no such lock
            holdups = (_damage(name) or _holdup(name, *now[name]) for name in names)
            troubles = [*holdups, *_failures(names), load_team(team).reason]
            rest = Rest({name: now[name][1].state for name in names}, tuple(filter(None, troubles)))
            return rest.replace(fix=_next_step(team, now)) if rest.troubles else rest
        before, waited = now, time.monotonic() - began
        if at_work:
            doing = ", ".join(_doing(name, now[name][1]) for name in at_work)
            if on_work and doing != told:
                on_work(doing)
            told = doing
            if timeout is not None and waited >= timeout:
                raise Problem("timeout", f"still at work: {', '.join(at_work)}", fix="wait again")
            time.sleep(min(max(waited / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def stop_team(team: str) -> dict[str, str]:
    """What `stop` returns, by member. One that cannot be stopped keeps no other on."""
    need_host("dock stop")
    results, problems = {}, []
    for name in known_members(team):
        try:
            results[name] = stop(name)
        except Problem as problem:
            problems.append(problem)
    if problems:
        raise problems[0]
    return results


def set_team(
    team: str,
    *,
    max_cost: float | str | None = None,
    max_tokens: int | str | None = None,
    max_time: float | str | None = None,
    max_messages: int | None = None,
) -> str | None:
    """Change what is given, at once. It wakes nobody. Returns the cap that is still reached, if one is, in words."""
    need_host("dock set")
    known_members(team)
    given = caps.read_caps({"max_cost": max_cost, "max_tokens": max_tokens, "max_time": max_time})
    team_budget.check_messages(max_messages)
    if not (caps.any_given(given) or max_messages is not None):
        raise Problem("usage", "there is nothing to set", fix="give a cap, or --max-messages", status=BAD_INPUT)
    team_budget.share(team, given, max_messages)
    return cap.reason if (cap := caps.team_account(team).standing().reached()) else None


def _is_at_work(pending: int, status: Status) -> bool:
    return status.is_on and status.question is None and (pending > 0 or status.state != IDLE)


def _doing(name: str, status: Status) -> str:
    return f"{name} ({status.state}: {status.reason})" if status.reason and status.state != RUNNING else name


def _next_step(team: str, now: dict[str, tuple[int, Status]]) -> str:
    start = f"`tinny dock start --team {team}`"
    if (cap := caps.team_account(team).standing().reached()) and not cap.lifts_at:
        return f"{cap.fix} with `tinny dock set --team {team}`, then {start}"
    for name, (_, status) in now.items():
        if status.question is not None:
            return f"`tinny dock answer {name} TEXT`, or `--deny`"
    if any(_holdup(name, *state) for name, state in now.items()):
        return f"{start} goes on with what is queued"
    return f"see `tinny review {team}`, and `tinny dock send` a member what to do next"


def _damage(name: str) -> str | None:
    try:
        manifest.load(name)
    except Problem as problem:
        return f"{name} has failed: {problem}"
    return None


def _holdup(name: str, pending: int, status: Status) -> str | None:
    if status.question is not None:
        return f"{name} is waiting for an answer: {status.question}"
    if status.is_on or not (pending or status.state == FAILED):
        return None
    state = f"{name} {'has failed' if status.state == FAILED else 'is stopped'}"
    state += f", with {count(pending, 'prompt')} unfinished" if pending else ""
    return state + (f": {status.reason}" if status.reason else "")


def _failures(names: list[str]) -> Iterator[str]:
    """Those that the user has not followed up: with a prompt to that member, or for a message to any."""
    spoken, failed = {}, {}
    for name in names:
        history = prompts.history(name)
        spoken[name] = max((each.queued for each in history if not each.sender), default=0)
        failed[name] = [each for each in history if each.has_ended and each.state != prompts.DONE][-_NAMED_FAILURES:]
    for name in names:
        for prompt in failed[name]:
            if (prompt.ended or 0) > (max(spoken.values()) if prompt.sender else spoken[name]):
                yield f"{name}: {prompt.ending}"
