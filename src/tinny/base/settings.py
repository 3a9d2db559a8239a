"""Read another program's settings: TOML, or JSON that may have comments and trailing commas."""

import json
import math
import re
from typing import Any

from tinny.base.files import read_text
from tinny.base.problem import BAD_INPUT, Problem

MAX_SETTINGS_BYTES = 64 << 20  # ~/.claude.json also holds history, and grows to megabytes
MAX_NESTING = 64
MAX_KEY_PARTS = 100  # tomllib needs memory by the square of a dotted key's length
_LONG_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
_HALF = r"[\ud800-\udc7f\udd00-\udfff]"  # those between stand for the bytes of a file's name
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)"
_LAST_COMMA = _STRING + r"|,(?=\s*+[]}])"


def read_settings(path: str) -> dict[str, Any] | None:
    text = read_text(path, MAX_SETTINGS_BYTES)
    if text is None:
        return None
    try:
        settings = parse_toml(text) if path.endswith(".toml") else _parse_loose_json(text)
        if not isinstance(settings, dict):
            raise ValueError("it holds no table of settings")
        _check_nesting(settings, MAX_NESTING)
    except (ValueError, RecursionError) as error:
        reason = f"it is nested deeper than the limit of {MAX_NESTING}" if isinstance(error, RecursionError) else error
        message = f"cannot read {path}: {reason}"
        raise Problem("settings_invalid", message, fix="correct the file", status=BAD_INPUT) from None
    return settings


def check_characters(settings: object, path: str) -> None:
    """JSON can spell half of a character, which no path, variable or header can hold. No value is shown."""
    waiting: list[tuple[str, object]] = [("", settings)]
    while waiting:
        place, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{place}.{name}"[-200:], each) for name, item in value.items() for each in (name, item)]
        elif isinstance(value, list):
            waiting += [(place, item) for item in value]
        elif isinstance(value, str) and not value.isascii() and (half := re.search(_HALF, value)):
            message = f"cannot read {path}: it holds half of a character, {half[0]!a}, in {place.removeprefix('.')!a}"
            raise Problem("settings_invalid", message, fix="remove that escape", status=BAD_INPUT)


def parse_toml(text: str) -> dict[str, Any]:
    import tomllib

    if re.search(_LONG_KEY, text):
        raise ValueError(f"a dotted key has more than the limit of {MAX_KEY_PARTS} parts")
    return tomllib.loads(text)


def parse_json(text: str) -> Any:
    """As JavaScript reads it, where 2e5 and 4096.0 are whole numbers, and NaN is none."""
    return json.loads(text, parse_float=_number, parse_constant=_number)


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _parse_loose_json(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        bare = re.sub(_COMMENT, lambda found: found[1] or "\n" * found[0].count("\n"), text, flags=re.S)
        return parse_json(re.sub(_LAST_COMMA, lambda found: found[1] or "", bare, flags=re.S)) if bare.strip() else {}


def _check_nesting(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_nesting(item, room - 1)
