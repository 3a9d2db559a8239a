"""A session's entries, their ids and times, and the messages that each one stands for."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable
from datetime import datetime
from typing import Any

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.timestamps import timestamp
from tinny.pie.messages import Json, now_ms, text_block

VERSION = 3
Entry = Json  # `type`, `id`, `parentId`, `timestamp`, and the fields of its type
EDITABLE_ROLES = ("user", "assistant", "toolResult", "custom")
_FIELDS = {
    "custom_message": ("custom", ("customType", "display", "details")),
    "branch_summary": ("branchSummary", ("summary", "fromId")),
    "compaction": ("compactionSummary", ("summary", "tokensBefore")),
}


def time_in_name(written: str) -> str:
    return written.replace(":", "-").replace(".", "-")


def millis_of(entry: Entry) -> int:
    try:
        return round(datetime.fromisoformat(entry["timestamp"]).timestamp() * 1000)
    except (KeyError, TypeError, ValueError):
        return 0


def new_entry_id(taken: Container[str]) -> str:
    while (candidate := os.urandom(4).hex()) in taken:
        pass
    return candidate


def new_header(cwd: str, session_id: str | None = None, parent: str | None = None) -> Json:
    if session_id is None:
        session_id = _uuid7()
    elif not (
        session_id.isascii()
        and (session_id[:1] + session_id[-1:]).isalnum()
        and all(letter.isalnum() or letter in "._-" for letter in session_id)
    ):
        fix = "use letters, digits, '.', '_' and '-', with a letter or digit at each end"
        raise Problem("session_id_invalid", f"{session_id!r} cannot be a session id", fix=fix, status=BAD_INPUT)
    header = {"type": "session", "version": VERSION, "id": session_id, "timestamp": timestamp(), "cwd": cwd}
    return {**header, "parentSession": parent} if parent else header


def _uuid7() -> str:
    noise = os.urandom(10).hex()
    digits = f"{now_ms():012x}7{noise[:3]}{'89ab'[int(noise[3], 16) % 4]}{noise[4:19]}"
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def role_of(entry: Entry) -> str | None:
    return entry["message"]["role"] if entry["type"] == "message" else None


def message_of(entry: Entry, edit: Entry | None = None) -> Any:
    """The `Message` that an entry adds to the context, after `edit`, or None. A stored one keeps its identity."""
    kind = entry["type"]
    if kind == "message":
        message = entry["message"]
        if message.get("content") is None and message["role"] in (*EDITABLE_ROLES, "system"):
            message = {**message, "content": "" if message["role"] == "system" else []}
    elif kind == "custom_message" or (kind in _FIELDS and isinstance(entry.get("summary"), str)):
        role, names = _FIELDS[kind]
        message = {"role": role, **{name: entry[name] for name in names if name in entry}}
        message["timestamp"] = millis_of(entry)
        if kind == "custom_message":
            message["content"] = entry.get("content") or []
    else:
        return None
    if edit is None or message["role"] not in EDITABLE_ROLES:
        return message
    replacement = edit.get("replacement")
    return {**message, "content": fitted(replacement["content"], message["role"])} if replacement else None


def fitted(content: Any, role: str) -> Any:
    """`content` in a form that a message of this role can hold."""
    return [text_block(content)] if isinstance(content, str) and role in ("assistant", "toolResult") else content


def edits_in(entries: Iterable[Entry]) -> dict[str, Entry]:
    """The latest `context_edit` of each target."""
    return {entry.get("targetId", ""): entry for entry in entries if entry["type"] == "context_edit"}


def chained(entries: Iterable[Entry]) -> list[Entry]:
    """Copies in which each entry is the child of the one before."""
    chain: list[Entry] = []
    for entry in entries:
        chain.append({**entry, "parentId": chain[-1]["id"] if chain else None})
    return chain
