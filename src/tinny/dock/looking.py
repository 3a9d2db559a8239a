"""What residents are doing and have done, read from their files. Nothing here wakes one, or calls a process."""

from __future__ import annotations

import os
import time

from tinny.api.outside import need_host
from tinny.base.files import read_text
from tinny.base.paths import package_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.timestamps import timestamp
from tinny.dock import events, manifest, prompts
from tinny.dock.names import all_names, resident_path
from tinny.dock.status import FAILED, read_status
from tinny.dock.team import load_team, members, team_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_FOLLOW_PAUSE = 0.1


def ls() -> list[dict[str, Any]]:
    """By name. One whose files cannot be read is listed as failed, and hides no other."""
    need_host("dock ls")
    rows = []
    for name in all_names():
        try:
            rows.append(_summary(manifest.load(name)))
        except Problem as problem:
            if problem.code != "resident_not_found":  # it was removed just now
                known = manifest.Manifest(name, "", team=team_of(name))
                rows.append(_summary(known) | {"state": FAILED, "reason": str(problem)})
    return rows


def show(name: str) -> dict[str, Any]:
    from tinny.dock.caps import account_of

    need_host("dock show")
    found, status = manifest.load(name), read_status(name)
    team = load_team(found.team) if found.team else None
    box, standing = dict(found.box), account_of(found).standing()
    caps = standing.caps
    of_project = {"cost": status.max_cost, "tokens": status.max_tokens, "seconds": status.max_time}
    if "env" in box:  # a value may be private
        box["env"] = [each.partition("=")[0] for each in ([box["env"]] if isinstance(box["env"], str) else box["env"])]
    return _summary(found) | {
        "members": members(team.name) if team else [],
        "messages": team and team.messages,
        "maxMessages": team and team.max_messages,
        "thinking": found.thinking or status.thinking,
        "flags": list(found.flags),
        "systemPromptBytes": found.system_prompt and len(found.system_prompt.encode(errors="replace")),
        "tools": None if found.tools is None else list(found.tools),
        "session": found.session,
        "workspace": found.workspace,
        "box": box,
        "caps": {
            "cost": caps.cost,
            "tokens": caps.tokens,
            "seconds": caps.seconds,
            "daily": caps.daily,
            "unpricedTokens": caps.unpriced_tokens,
        },
        "projectCaps": of_project if status.is_on and any(of_project.values()) else None,
        "deadline": standing.deadline and timestamp(standing.deadline),
        "capReached": reached.reason if (reached := standing.reached()) else None,
        "spent": standing.total.as_json(),
        "spentToday": standing.today.as_json(),
        "pid": status.pid if status.is_on else None,
        "pending": prompts.count_pending(name),
    }


def history(name: str) -> list[prompts.Prompt]:
    """The records of its prompts, oldest first."""
    need_host("dock show")
    manifest.load(name)
    return prompts.history(name)


def logs(name: str, *, tail: int | None = None, follow: bool = False) -> Iterator[dict[str, Any]]:
    """Its events, oldest first. Following goes on through a stop, and raises if the resident fails or is removed."""
    need_host("dock logs")
    _need_log(name)
    if tail is not None and tail < 0:
        raise Problem("usage", "--tail takes a number of events", fix="give 0 or more", status=BAD_INPUT)
    reader = events.Reader(name, tail)
    return _follow(name, reader) if follow else reader.read()


def skill() -> str:
    """The guide for an AI agent that drives residents, as a SKILL.md."""
    return read_text(package_path("dock", "SKILL.md")) or ""


def _summary(found: manifest.Manifest) -> dict[str, Any]:
    status = read_status(found.name)
    return {
        "name": found.name,
        "state": status.state,
        "model": (status.model or found.model) if status.is_on else (found.model or status.model),
        "created": timestamp(found.created),
        "ageSeconds": max(0, int(time.time() - found.created)) if found.created else None,
        "agent": found.agent,
        "cwd": found.cwd,
        "draft": found.draft,
        "team": found.team,
        "prompt": status.prompt,
        "reason": status.reason or (found.team and load_team(found.team).reason),
        "resumes": status.resumes and timestamp(status.resumes),
        "blockedHosts": list(status.hosts),
        "question": status.question,
        "choices": list(status.choices),
    }


def _need_log(name: str) -> None:
    """A spawn that failed leaves its log, and no manifest."""
    if not os.path.isdir(resident_path(name, "log")):
        manifest.load(name)


def _follow(name: str, reader: events.Reader) -> Iterator[dict[str, Any]]:
    while True:
        status = read_status(name)  # first, so that its last words are given
        yield from reader.read()
        if status.state == FAILED:
            fix = f"`tinny dock start {name}` brings it back"
            raise Problem("resident_failed", f"agent {name} has failed: {status.reason}", fix=fix)
        _need_log(name)
        time.sleep(_FOLLOW_PAUSE)
