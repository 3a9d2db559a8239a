"""Read another program's settings: TOML, or JSON that may have comments and trailing commas."""

import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from tinny.base.files import read_text
from tinny.base.problem import BAD_INPUT, Problem

MAX_SETTINGS_BYTES = 64 << 20  # ~/.claude.json also holds history, and grows to megabytes
MAX_NESTING = 64
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[]}])", re.S)


def read_settings(path: str) -> dict[str, Any] | None:
    text = read_text(path, MAX_SETTINGS_BYTES)
    if text is None:
        return None
    try:
        settings = tomllib.loads(text) if path.endswith(".toml") else _parse_json(text)
        if not isinstance(settings, dict):
            raise ValueError("it holds no table of settings")
        _check_nesting(settings, MAX_NESTING)
    except (ValueError, RecursionError) as error:
        reason = f"it is nested deeper than the limit of {MAX_NESTING}" if isinstance(error, RecursionError) else error
        message = f"cannot read {path}: {reason}"
        raise Problem("settings_invalid", message, fix="correct the file", status=BAD_INPUT) from None
    return settings


def value_at(value: Any, keys: Iterable[str]) -> Any:
    """What `keys` lead to, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def changes_of(table: dict[str, Any], place: tuple[str, ...] = ()) -> list[str]:
    """Each value that is no table, with the keys that lead to it, as JSON for `tinny.guest.merge`."""
    changes = []
    for key, value in table.items():
        if isinstance(value, dict) and value:
            changes += changes_of(value, (*place, str(key)))
        else:
            changes.append(json.dumps([[*place, str(key)], value], default=str))
    return changes


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        bare = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        return json.loads(_LAST_COMMA.sub(lambda found: found[1] or "", bare)) if bare.strip() else {}


def _check_nesting(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_nesting(item, room - 1)
