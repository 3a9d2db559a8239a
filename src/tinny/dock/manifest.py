"""Who a resident is, and how it is started. A resident exists for as long as its manifest does."""

from __future__ import annotations

import os

from tinny.base.files import write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.base.text import did_you_mean
from tinny.dock.names import MANIFEST, TEAM_MARK, all_names, resident_path
from tinny.dock.stored import read_record, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Manifest(Record):
    name: str
    cwd: str  # relative paths in `box` start here
    created: float = 0.0  # by `time.time`
    agent: str = "pie"
    model: str | None = None  # provider/id
    thinking: str | None = None
    system_prompt: str | None = None  # the text, not a path
    tools: tuple[str, ...] | None = None  # None is the agent's own choice, and () is none at all
    flags: tuple[str, ...] = ()  # `key` or `key=value`, for extensions
    box: dict[str, Any] = {}  # noqa: RUF012  keywords of `tinny.Box`, but for `workspace` and the caps
    workspace: str | None = None
    team: str | None = None
    session: str | None = None  # what the driver resumes: a session file, or an agent's id for one
    fork: str | None = None  # a host file: the session that the first wake goes on from, in a copy
    unasked_draft: str | None = None  # what it was given because its back end needs one

    @property
    def draft(self) -> str | None:
        return self.box.get("draft") or self.unasked_draft


def load(name: str) -> Manifest:
    path = resident_path(name, MANIFEST)
    try:
        if manifest := read_record(Manifest, path):
            return manifest
    except Problem as problem:
        fix = f"`tinny dock rm {name}`, then spawn it again; its draft, checkpoints, session, prompts and log are kept"
        raise Problem(problem.code, problem.message, fix=fix) from None
    if os.path.isdir(state_path("teams-1", name)):
        fix = f"name a member, or give `--team {name}` to wait, start, stop, set or rm"
        raise Problem("resident_not_found", f"no such agent: {name} is a team", fix=fix, status=NOT_FOUND)
    message = f"no such agent: {name}{did_you_mean(name, all_names())}"
    fix = f"see `tinny dock ls`, or create it with `tinny dock spawn --name {name}`"
    raise Problem("resident_not_found", message, fix=fix, status=NOT_FOUND)


def save(manifest: Manifest) -> None:
    if manifest.team:
        write_atomic(resident_path(manifest.name, TEAM_MARK + manifest.team), "", durable=False)  # only its name counts
    write_record(manifest, resident_path(manifest.name, MANIFEST))


def update(name: str, **changes: Any) -> Manifest:
    """Change some fields, and lose no change that another process makes meanwhile."""
    load(name)  # or the lock would make a folder for a mistyped name
    with Lock(resident_path(name, "manifest.lock")):
        save(manifest := load(name).replace(**changes))
    return manifest
