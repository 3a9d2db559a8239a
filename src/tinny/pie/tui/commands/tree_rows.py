"""A session's tree as rows: which entries show, in what order, and how each reads."""

from __future__ import annotations

from collections.abc import Callable

from tinny.pie.messages import Json, text_of
from tinny.pie.session.entries import Entry, message_of, role_of
from tinny.pie.session.file import Session
from tinny.pie.tui.screen import Item

_TEXT = 200
_DEEPEST = 60  # columns of indent
_COLORS = {"user": "accent", "assistant": "text", "toolResult": "muted", "compactionSummary": "warning"}
_NAMES = {"compactionSummary": "compaction", "branchSummary": "branch summary", "bashExecution": "shell"}


def _is_talk(entry: Entry) -> bool:
    return (message := message_of(entry)) is not None and message["role"] != "system"


FILTERS: dict[str, Callable[[Entry, Session], bool]] = {
    "default": lambda entry, _: _is_talk(entry),
    "no-tools": lambda entry, _: _is_talk(entry) and role_of(entry) != "toolResult",
    "user-only": lambda entry, _: role_of(entry) == "user",
    "labeled-only": lambda entry, session: entry["id"] in session.labels,
    "all": lambda entry, _: entry["type"] != "usage",
}


def tree_rows(session: Session, mode: str) -> list[Item]:
    """Each row's value is an entry's id. Only a fork indents, and the current branch comes first."""
    active = {entry["id"] for entry in session.branch()}
    children: dict[str | None, list[Entry]] = {None: []}
    shown_as: dict[str | None, str | None] = {}  # an entry, or else the nearest above it that shows
    calls: dict[str, Json] = {}
    for entry in session.entries:
        parent = shown_as[entry["id"]] = shown_as.get(entry.get("parentId"))
        if role_of(entry) == "assistant":
            calls |= {block["id"]: block for block in message_of(entry)["content"] if block.get("type") == "toolCall"}
        if FILTERS[mode](entry, session) and (entry["id"] == session.leaf or not _only_calls(entry)):
            children[parent].append(entry)
            children[entry["id"]], shown_as[entry["id"]] = [], entry["id"]
    rows: list[Item] = []
    pending: list[tuple[Entry, str, str]] = []

    def descend(parent: str | None, indent: str) -> None:
        below = sorted(children[parent], key=lambda entry: entry["id"] not in active)
        for number, entry in enumerate(reversed(below)):
            first, rest = ("", "") if len(below) == 1 else ("├─ ", "│  ") if number else ("└─ ", "   ")
            pending.append((entry, indent + first, (indent + rest)[-_DEEPEST:]))

    descend(None, "")
    while pending:
        entry, lead, indent = pending.pop()
        label = f"[{session.labels[entry['id']]['label']}] " if entry["id"] in session.labels else ""
        text, color = _described(entry, calls)
        rows.append(Item(f"{lead}{'• ' * (entry['id'] in active)}{label}{text}", entry["id"], color=color))
        descend(entry["id"], indent)
    return rows


def nearest_row(session: Session, rows: list[Item], entry_id: str | None) -> int:
    places = {row.value: at for at, row in enumerate(rows)}
    return next((places[entry["id"]] for entry in reversed(session.path_to(entry_id)) if entry["id"] in places), 0)


def text_in(entry: Entry) -> str:
    message = message_of(entry) or {}
    return str(message.get("summary") or message.get("command") or text_of(message.get("content") or ""))


def one_line(text: str) -> str:
    return " ".join(text[:_TEXT].split())


def _only_calls(entry: Entry) -> bool:
    is_reply = role_of(entry) == "assistant" and entry["message"].get("stopReason") in (None, "stop", "toolUse")
    return is_reply and not text_in(entry).strip()


def _described(entry: Entry, calls: dict[str, Json]) -> tuple[str, str]:
    if not (message := message_of(entry)):
        fields = ("modelId", "thinkingLevel", "name", "label", "customType")
        detail = next((f": {entry[name]}" for name in fields if entry.get(name)), "")
        return one_line(f"[{entry['type'].replace('_', ' ')}{detail}]"), "dim"
    role, text = message["role"], one_line(text_in(entry))
    if role == "toolResult":
        arguments = calls.get(message.get("toolCallId"), {}).get("arguments") or {}
        subject = next((str(arguments[name]) for name in ("command", "pattern", "path") if name in arguments), text)
        return f"[{message.get('toolName')}: {one_line(subject)}]", "muted"
    text = text or f"({one_line(str(message.get('errorMessage') or message.get('stopReason') or 'no text'))})"
    return f"{message.get('customType') or _NAMES.get(role, role)}: {text}", _COLORS.get(role, "muted")
