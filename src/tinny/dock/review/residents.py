"""A resident as its records tell it. No process is asked, so it may be on or off."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from tinny.base.excerpts import shortened
from tinny.dock import prompts as records
from tinny.dock.caps import own_account, team_account
from tinny.dock.manifest import Manifest
from tinny.dock.recovery import STOPPED_REASON
from tinny.dock.review.saved import Saved
from tinny.dock.review.spending import Spending, spending_of
from tinny.dock.status import read_status
from tinny.dock.team import load_team

MAX_TEXT, MAX_NAMED = 6000, 30
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}m")


@dataclass(frozen=True)
class Check:
    command: str
    passed: bool
    status: int
    rounds: int
    output: str


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    sender: str | None
    state: str
    time: float  # when it began, or else was queued
    result: str
    reason: str
    check: Check | None
    cost: float | None
    tokens: int
    estimated: bool
    seconds: float | None
    changed: int
    files: list[str]  # the first of those
    hosts: list[str]
    blocked: list[str]
    saved: list[Saved]


@dataclass(frozen=True)
class Resident:
    name: str
    agent: str
    model: str | None
    team: str | None
    team_stopped: str  # why its team can spend or say no more
    workspace: str | None
    draft: str | None
    created: float
    state: str
    is_on: bool
    reason: str
    question: str
    resumes: float | None
    states: dict[str, int]  # how many prompts are in each
    prompts: list[Prompt]  # newest first, and not all if there are many
    check: Check | None  # the last
    changed_since_check: bool
    blocked: dict[str, int]  # by host, in how many prompts
    spending: Spending


def read_resident(
    manifest: Manifest, history: list[records.Prompt], limit: int, saved: Callable[[str], list[Saved]]
) -> Resident:
    status = read_status(manifest.name)
    # Its record says `running` until the resident is next woken.
    newest = [
        each.replace(state=records.INTERRUPTED) if each.state == records.RUNNING and not status.is_on else each
        for each in reversed(history)
    ]
    checked = next((at for at, each in enumerate(newest) if each.check), None)
    blocked = Counter(host for each in newest for host in each.blocked)
    blocked.update({*status.hosts} - blocked.keys())
    return Resident(
        name=manifest.name,
        agent=manifest.agent,
        model=status.model or manifest.model,
        team=manifest.team,
        team_stopped=_team_stopped(manifest.team) if manifest.team else "",
        workspace=manifest.workspace,
        draft=manifest.draft,
        created=manifest.created,
        state=status.state,
        is_on=status.is_on,
        reason="" if status.reason == STOPPED_REASON else _text(status.reason),
        question=_text(status.question),
        resumes=status.resumes,
        states=dict(Counter(each.state for each in newest)),
        prompts=[_prompt(each, saved(each.id)) for each in _chosen(newest, limit)],
        check=None if checked is None else _check(newest[checked]),
        changed_since_check=any(each.files for each in newest[: checked or 0]),
        blocked=dict(blocked.most_common(MAX_NAMED)),
        spending=spending_of(own_account(manifest.name)),
    )


def _team_stopped(team: str) -> str:
    return spending_of(team_account(team)).reached or load_team(team).reason or ""


def _chosen(newest: list[records.Prompt], limit: int) -> list[records.Prompt]:
    """A team's chatter and a long queue must not push the user's own prompts off the page."""
    ranked = sorted(newest, key=lambda each: (each.state == records.QUEUED, each.sender is not None))
    return sorted(ranked[:limit], key=lambda each: each.queued, reverse=True)


def _prompt(record: records.Prompt, saved: list[Saved]) -> Prompt:
    return Prompt(
        id=record.id,
        text=_text(record.text),
        sender=record.sender,
        state=record.state,
        time=record.started or record.queued,
        result=_text(record.result),
        reason=_text(record.reason),
        check=_check(record),
        cost=record.cost,
        tokens=record.tokens,
        estimated=record.estimated,
        seconds=record.seconds,
        changed=len(record.files),
        files=list(record.files[:MAX_NAMED]),
        hosts=list(record.hosts[:MAX_NAMED]),
        blocked=list(record.blocked[:MAX_NAMED]),
        saved=saved,
    )


def _check(record: records.Prompt) -> Check | None:
    if not (check := record.check):
        return None
    output = _text(_COLOUR.sub("", check["output"]))
    return Check(_text(record.until), check["passed"], check["status"], check["rounds"], output)


def _text(text: str | None) -> str:
    return shortened((text or "").strip("\n"), MAX_TEXT)
