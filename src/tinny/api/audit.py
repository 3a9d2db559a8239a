"""Read what went through the gate in a project."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.config.workspace import readable_workspaces
from tinny.gate.audit import BLOCKED, VERSION, log_paths
from tinny.host.project import find_project
from tinny.host.workspace import need_workspace_state, workspace_state


def audit(
    folder: str | os.PathLike[str] = ".",
    *,
    workspace: str | None = None,
    blocked: bool = False,
    tail: int | None = None,
) -> list[dict[str, Any]]:
    """Oldest first, the entries of a `workspace`, or of the project that holds `folder` and its workspaces."""
    wanted: list[dict[str, Any]] = []
    for state in _states(os.fspath(folder)) if workspace is None else [need_workspace_state(workspace)]:
        entries = (entry for path in log_paths(state) for entry in _entries(path))
        wanted += deque((entry for entry in entries if not blocked or entry["outcome"] == BLOCKED), maxlen=tail)
    wanted = list(deque(sorted(wanted, key=lambda entry: entry["time"]), maxlen=tail))
    for entry in wanted:
        entry["time"] = datetime.fromtimestamp(entry["time"], UTC).isoformat(timespec="milliseconds")
    return wanted


def _states(folder: str) -> Iterator[str]:
    project = find_project(folder)
    yield project.state
    for workspace in readable_workspaces():
        if any(is_within(os.path.realpath(path), project.root) for path in workspace.projects):
            yield workspace_state(workspace.name)


def _entries(path: str) -> Iterator[dict[str, Any]]:
    if not os.path.exists(path):
        return
    with open(path, "rb") as file:
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                continue  # torn by a full disk, or being written now
            if not isinstance(entry, dict) or entry.pop("v", None) != VERSION:
                fix = "upgrade tinny, or remove that file"
                raise Problem("audit_version", f"{path} is not in a format that this tinny reads", fix=fix)
            yield entry
