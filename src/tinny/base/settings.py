"""Read another program's settings: TOML, or JSON that may have comments and trailing commas."""

import json
import re
from typing import Any

from tinny.base.files import read_text
from tinny.base.problem import BAD_INPUT, Problem

MAX_SETTINGS_BYTES = 64 << 20  # ~/.claude.json also holds history, and grows to megabytes
MAX_NESTING = 64
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)"
_LAST_COMMA = _STRING + r"|,(?=\s*+[]}])"


def read_settings(path: str) -> dict[str, Any] | None:
    text = read_text(path, MAX_SETTINGS_BYTES)
    if text is None:
        return None
    try:
        settings = _parse_toml(text) if path.endswith(".toml") else _parse_json(text)
        if not isinstance(settings, dict):
            raise ValueError("it holds no table of settings")
        _check_nesting(settings, MAX_NESTING)
    except (ValueError, RecursionError) as error:
        reason = f"it is nested deeper than the limit of {MAX_NESTING}" if isinstance(error, RecursionError) else error
        message = f"cannot read {path}: {reason}"
        raise Problem("settings_invalid", message, fix="correct the file", status=BAD_INPUT) from None
    return settings


def _parse_toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        bare = re.sub(_COMMENT, lambda found: found[1] or "\n" * found[0].count("\n"), text, flags=re.S)
        return json.loads(re.sub(_LAST_COMMA, lambda found: found[1] or "", bare, flags=re.S)) if bare.strip() else {}


def _check_nesting(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_nesting(item, room - 1)
