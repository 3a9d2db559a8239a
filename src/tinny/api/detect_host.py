"""What this machine and a project suggest for a new workspace."""

from __future__ import annotations

import fnmatch
import os
import zoneinfo

from tinny.base.cache import unwatched
from tinny.base.files import list_folder
from tinny.base.links import link_target
from tinny.config.agent import catalogue
from tinny.config.document import Document
from tinny.config.knowledge import knowledge
from tinny.host.git_config import last_value, read_config
from tinny.host.programs import find_program


def detect_host() -> Document:
    """Keys are named, and their values never read out."""
    known = catalogue()
    keys = {*known.keys, *(key.name for agent in known.agents.values() for key in agent.keys)}
    return {
        "gitIdentity": _git_identity(),
        "tz": _time_zone(),
        "colorterm": os.environ.get("COLORTERM") or None,
        "apiKeys": sorted(name for name in keys if os.environ.get(name, "").strip()),
        "agents": [
            {"name": name, "package": agent.package, "onHost": find_program(agent.binary) is not None}
            for name, agent in sorted(known.agents.items())
        ],
    }


def detect_stack(folder: str) -> str | None:
    """The container profile that fits the project in `folder`."""
    names = list_folder(folder)
    for profile, patterns in knowledge("stacks").items():
        if any(fnmatch.filter(names, pattern) for pattern in patterns):
            return profile
    return None


def _git_identity() -> Document | None:
    entries = read_config(unwatched)
    identity = {part: last_value(entries, f"user.{part}") for part in ("name", "email")}
    return identity if all(identity.values()) else None


def _time_zone() -> str | None:
    for setting in (os.environ.get("TZ", "").removeprefix(":"), link_target("/etc/localtime") or ""):
        name = setting.rpartition("zoneinfo/")[2]
        if name and not name.startswith("/") and any(os.path.isfile(f"{zones}/{name}") for zones in zoneinfo.TZPATH):
            return name
    return None
