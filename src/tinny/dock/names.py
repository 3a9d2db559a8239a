"""What residents and prompts are called, and where a resident's files are."""

from __future__ import annotations

import os
import re

from tinny.base.files import list_folder
from tinny.base.paths import state_path
from tinny.base.problem import BAD_INPUT, Problem

MANIFEST = "manifest.json"
TEAM_MARK = "team-"  # with a team's name: an empty file beside the manifest, which outlasts damage to that
_NAME = re.compile(r"[a-z0-9]+([._-][a-z0-9]+)*")
_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?")  # no file can be called so on Windows
_PROMPT_ID = re.compile(r"p[0-9a-f]{12}")
_LONGEST = 64


def is_name(name: str) -> bool:
    return len(name) <= _LONGEST and bool(_NAME.fullmatch(name)) and not _DEVICE.fullmatch(name)


def check_name(name: str, kind: str = "agent") -> str:
    if not is_name(name):
        fix = f"use up to {_LONGEST} of a-z and 0-9, with single . _ or - between them, and no device name such as con"
        raise Problem("invalid_name", f"invalid {kind} name: {name[:100]!r}", fix=fix, status=BAD_INPUT)
    return name


def resident_path(name: str, *parts: str) -> str:
    """No box can reach this folder, unless a part of it is mounted."""
    return state_path("dock-1", check_name(name), *parts)


def exists(name: str) -> bool:
    return os.path.exists(resident_path(name, MANIFEST))


def all_names() -> list[str]:
    return [name for name in list_folder(state_path("dock-1")) if is_name(name) and exists(name)]


def new_prompt_id() -> str:
    return f"p{os.urandom(6).hex()}"


def is_prompt_id(word: str) -> bool:
    return bool(_PROMPT_ID.fullmatch(word))
