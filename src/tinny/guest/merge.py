"""Bring the host's settings into a file that the box also changes.

The changes are a JSON list of [keys, value]. A value is set when the host's is new or has changed, so what the box
set lasts until then. When the host no longer has a value, the one that it displaced comes back.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Table = dict[str, Any]
    Place = tuple[str, ...]

_NOTHING = object()


def merge(current: bytes, note: bytes, changes: str, *, toml: bool) -> tuple[bytes, bytes]:
    """The file's new content and the note for next time. Either is empty if there is nothing to keep."""
    table = _parse(current, toml)
    last, _, kept = note.partition(b"\n") if current else (b"", b"", b"")
    before, now, displaced = _values(last), _values(changes), _values(kept)
    for place, value in before.items():
        if place not in now:
            restored = displaced.pop(place, _NOTHING)
            if _get(table, place) == value:
                _put(table, place, restored)
    for place, value in now.items():
        mine = _get(table, place)
        if before.get(place, _NOTHING) != value and not (value == {} and isinstance(mine, dict)):
            if mine is not _NOTHING and mine != before.get(place, _NOTHING):
                displaced[place] = mine
            _put(table, place, value)
    text = "".join(_toml_lines(table, ())) if toml else json.dumps(table, indent=2) + "\n"
    next_note = f"{changes}\n{json.dumps(list(displaced.items()), default=str)}"
    return text.encode() if table else b"", next_note.encode() if changes else b""


def _parse(data: bytes, toml: bool) -> Table:
    text = data.decode("utf-8-sig")
    if toml and text:
        import tomllib

        return tomllib.loads(text)
    table = json.loads(text or "{}")
    if not isinstance(table, dict):
        raise ValueError("not a table")
    return table


def _values(changes: bytes | str) -> dict[Place, Any]:
    return {tuple(keys): value for keys, value in json.loads(changes or "[]")}


def _get(value: Any, place: Place) -> Any:
    for key in place:
        value = value.get(key, _NOTHING) if isinstance(value, dict) else _NOTHING
    return value


def _put(table: Table, place: Place, value: object) -> None:
    """`_NOTHING` removes the value, and the tables that this empties."""
    key = place[0]
    if len(place) > 1:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        _put(table[key], place[1:], value)
        if not table[key]:
            del table[key]
    elif value is _NOTHING:
        table.pop(key, None)
    else:
        table[key] = value


def _toml_lines(table: Table, place: Place) -> list[str]:
    lines = [f"{_toml_key(key)} = {_toml(value)}\n" for key, value in table.items() if not isinstance(value, dict)]
    if place and (lines or not table):
        lines.insert(0, f"\n[{'.'.join(map(_toml_key, place))}]\n")
    for key, value in table.items():
        if isinstance(value, dict):
            lines += _toml_lines(value, (*place, key))
    return lines


def _toml_key(key: str) -> str:
    return key if key.isascii() and key.replace("_", "").replace("-", "").isalnum() else _toml(key)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml_key(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, (str, bool)):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)  # numbers, dates and times
