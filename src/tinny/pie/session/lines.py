"""A session file's bytes to entries and back. It does no I/O."""

from __future__ import annotations

import codecs
import gc
import json
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.pie.messages import Json
from tinny.pie.session.entries import VERSION, Entry, new_entry_id, role_of
from tinny.pie.session.shapes import is_entry, is_header

_HEADER_START = b'{"type":"session"'
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class Parsed(Record):
    header: Json | None  # None if the file is empty, or was cut inside its first line
    entries: list[Entry]
    damaged: list[int]  # the numbers of the lines that were passed over
    torn: bytes  # an unfinished last line
    migrated: bool


def encode(entries: Iterable[Json]) -> bytes:
    # A lone surrogate has no UTF-8 form, and `backslashreplace` gives it its JSON escape.
    return "".join(f"{_line(entry)}\n" for entry in entries).encode(errors="backslashreplace")


def _line(entry: Json) -> str:
    try:
        return _to_json(entry)
    except ValueError:  # NaN or infinity, which would make Pi pass over the line
        return _to_json(json.loads(json.dumps(entry), parse_constant=lambda _: None))


def decode(line: bytes) -> Any:
    """The JSON value of a line, or None."""
    try:
        return json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def parse(data: bytes, origin: str) -> Parsed:
    data = data.removeprefix(codecs.BOM_UTF8)
    tail = data[data.rfind(b"\n") + 1 :]
    torn = tail if tail.strip() and decode(tail) is None else b""
    rows = _rows(data[: -len(torn)] if torn else data)
    if not rows and _HEADER_START.startswith(torn[: len(_HEADER_START)]) and b"\r" not in torn:
        return Parsed(None, [], [], torn, False)
    if not rows or not is_header(header := next(iter(rows.values()))):
        fix = "give a .jsonl file that pie or Pi wrote"
        raise Problem("session_invalid", f"{origin} is not a session file", fix=fix, status=BAD_INPUT)
    version = header.get("version", 1)
    if version not in range(1, VERSION + 1):
        message = f"{origin} is a session of version {version!r}, and pie reads 1 to {VERSION}"
        raise Problem("session_version", message, fix="upgrade tinny", status=BAD_INPUT)
    if version == 1:
        _add_ids([value for value in rows.values() if isinstance(value, dict)])
    del rows[next(iter(rows))]
    entries = list(filter(is_entry, rows.values()))
    damaged = []
    if len(entries) < len(rows):
        damaged = [number for number, value in rows.items() if not is_entry(value)]
        _bridge_gaps(entries)
    if version < VERSION:
        header["version"] = VERSION
        for entry in entries:
            if role_of(entry) == "hookMessage":
                entry["message"]["role"] = "custom"
    return Parsed(header, entries, damaged, torn, version < VERSION)


def _rows(data: bytes) -> dict[int, Any]:
    """The number and value of each line that is not blank."""
    collecting = gc.isenabled()
    gc.disable()  # JSON has no cycles, and looking for them takes as long as parsing
    try:
        # As one array the lines share their keys, which saves much time and memory.
        values = decode(b"[%b0]" % data.replace(b"\n", b","))
        if data.endswith(b"\n") and values is not None and len(values) == data.count(b"\n") + 1:
            return dict(enumerate(values[:-1], 1))
        return {number: decode(line) for number, line in enumerate(data.split(b"\n"), 1) if line.strip()}
    finally:
        if collecting:
            gc.enable()


def _bridge_gaps(entries: list[Entry]) -> None:
    """An entry whose parent was on a damaged line follows the entry before it, so the history stays in reach."""
    known = {entry["id"] for entry in entries}
    for before, entry in pairwise(entries):
        if entry.get("parentId") and entry["parentId"] not in known:
            entry["parentId"] = before["id"]


def _add_ids(values: list[Json]) -> None:
    """Version 1 was a plain list, in which a compaction named its first kept entry by position."""
    ids: dict[str, None] = {}
    for index, entry in enumerate(values[1:], 1):
        entry["parentId"] = next(reversed(ids), None)
        entry["id"] = new_entry_id(ids)
        ids[entry["id"]] = None
        if (kept := entry.pop("firstKeptEntryIndex", None)) in range(1, index + 1):
            entry["firstKeptEntryId"] = values[int(kept)]["id"]
