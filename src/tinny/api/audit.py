"""Read what went through the gate in a project."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tinny.base.problem import Problem
from tinny.gate.audit import BLOCKED, VERSION, log_paths
from tinny.host.project import find_project


def audit(
    folder: str | os.PathLike[str] = ".", *, blocked: bool = False, tail: int | None = None
) -> list[dict[str, Any]]:
    """The entries of the project that holds `folder`, oldest first."""
    entries = (entry for path in log_paths(find_project(os.fspath(folder)).state) for entry in _entries(path))
    wanted = deque((entry for entry in entries if not blocked or entry["outcome"] == BLOCKED), maxlen=tail)
    return [
        entry | {"time": datetime.fromtimestamp(entry["time"], UTC).isoformat(timespec="milliseconds")}
        for entry in sorted(wanted, key=lambda entry: entry["time"])
    ]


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
