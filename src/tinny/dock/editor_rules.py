"""What may pass between an editor and a contained agent. An editor acts on the host, so only what is listed does."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from tinny.dock.drivers.acp_messages import VERSION
from tinny.dock.drivers.fields import table_at, tables_at, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tinny.dock.drivers.fields import Json

OPENS_SESSION = ("session/new", "session/load", "session/resume", "session/fork")
# For each method that the editor may call, the fields that enter the box. Not `mcpServers` or `_meta`, which hold keys.
TO_AGENT = {
    **dict.fromkeys(OPENS_SESSION, ("sessionId", "cwd", "systemPrompt")),
    **dict.fromkeys(("session/cancel", "session/close", "session/delete"), ("sessionId",)),
    "initialize": ("clientInfo",),
    "session/list": ("cwd", "cursor"),
    "session/prompt": ("sessionId", "prompt"),
    "session/set_config_option": ("sessionId", "configId", "type", "value"),
    "session/set_mode": ("sessionId", "modeId"),
    "session/set_model": ("sessionId", "modelId"),
    "session/set_title": ("sessionId", "title"),
    "$/cancel_request": ("requestId",),
}
_RESULT_FIELDS = ("sessionId", "modes", "models", "configOptions", "stopReason", "usage", "sessions", "nextCursor")
_SESSION_ABILITIES = ("close", "delete", "fork", "list", "resume", "systemPrompt", "title")
_UPDATES = (
    "agent_message_chunk agent_thought_chunk available_commands_update compaction_summary_chunk compaction_update "
    "config_option_update current_mode_update notice plan session_info_update tool_call tool_call_update "
    "usage_update user_message_chunk"
).split()
# The start of a Markdown or HTML picture, which an editor may fetch unasked and so carry data past the gate.
_PICTURE = re.compile(r"!(?=\[)|<(?=img)", re.I)
_PICTURE_SO_FAR = re.compile(r"!(?=\[)|<(?=i(?:mg|m?\Z))", re.I)
_MAX_OPEN_TEXTS = 1000


def only(table: Json, names: tuple[str, ...]) -> Json:
    return {name: table[name] for name in names if name in table}


def hello_to_agent(params: Json) -> Json:
    shown = only(table_at(params, "clientCapabilities", "session"), ("compaction", "configOptions", "notices"))
    abilities = {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False, "session": shown}
    return {"protocolVersion": VERSION, "clientCapabilities": abilities}


class FromBox:
    """Makes what the agent sends fit for the editor. `is_inside` tells whether a path of the host is the project's."""

    def __init__(self, is_inside: Callable[[str], bool]) -> None:
        self._is_inside = is_inside
        # By session, the last character of each streamed text whose next piece could complete a picture's start.
        self._endings: dict[str, dict[object, str]] = {"": {}}

    def new_turn(self, session: str) -> None:
        """The user's message parts the texts before it from those that follow."""
        self._endings[session] = {}

    def hello(self, result: Json) -> Json:
        """With no ways to log in: for some the editor runs a command, with the agent's own words and variables."""
        theirs = table_at(result, "agentCapabilities")
        abilities = only(theirs, ("loadSession", "promptCapabilities"))
        abilities["sessionCapabilities"] = only(table_at(theirs, "sessionCapabilities"), _SESSION_ABILITIES)
        about = (
            {"agentInfo": only(info, ("name", "title", "version"))} if (info := table_at(result, "agentInfo")) else {}
        )
        return self.table({"protocolVersion": VERSION, "agentCapabilities": abilities, "authMethods": [], **about})

    def result(self, result: Json) -> Json:
        return self.table(only(result, _RESULT_FIELDS))

    def update(self, params: Json) -> Json | None:
        session, update = text_at(params, "sessionId"), table_at(params, "update")
        if (kind := text_at(update, "sessionUpdate")) not in _UPDATES:
            return None
        if kind.endswith("_chunk") and (text := text_at(update, "content", "text")):
            stream = hash((session, kind, text_at(update, "messageId")))
            update["content"]["text"] = _continued(self._endings.get(session, self._endings[""]), stream, text)
        kept = self.table(update)
        return {"sessionId": session, "update": kept} if kept else None

    def permission(self, params: Json) -> Json:
        options = [only(option, ("optionId", "name", "kind")) for option in tables_at(params, "options")]
        return self.table(only(params, ("sessionId", "toolCall")) | {"options": options})

    def table(self, table: Json) -> Json:
        return self._clean(table) or {}

    def text(self, text: str) -> str:
        return _PICTURE.sub(r"\g<0> ", text)

    def _clean(self, value: Any, name: str = "") -> Any:
        """None for what points the editor at anything but the project's files."""
        if isinstance(value, str):
            return value if name in ("oldText", "newText") else self.text(value)
        if isinstance(value, list):
            # The protocol's lists hold tables, and some parsers would read any other list as a table's fields.
            items = value if name == "raw" else [item for item in value if isinstance(item, dict)]
            return [kept for item in items if (kept := self._clean(item, name)) is not None]
        if not isinstance(value, dict):
            return value
        # A tool's raw input and output are only shown, and may name any path.
        if name != "raw" and self._leads_outside(value):
            return None
        inner = {key: "raw" if name == "raw" or key in ("rawInput", "rawOutput") else key for key in value}
        kept = {key: self._clean(item, inner[key]) for key, item in value.items() if key != "_meta"}
        if isinstance(value.get("content"), dict) and kept["content"] is None:
            return None
        return {key: item for key, item in kept.items() if item is not None or value[key] is None}

    def _leads_outside(self, table: Json) -> bool:
        places = [text_at(table, key) for key in table if key.lower() in ("path", "cwd") and table[key] is not None]
        places += [_path_of(text_at(table, key)) for key in table if key.lower() == "uri" and table[key] is not None]
        return "terminalId" in table or not all(self._is_inside(path) and not _PICTURE.search(path) for path in places)


def _continued(endings: dict[object, str], stream: int, text: str) -> str:
    """Editors join pieces in different ways, so a piece is checked against the end of every other text too."""
    text = _PICTURE_SO_FAR.sub(r"\g<0> ", text)
    if any(_PICTURE_SO_FAR.match(ending + text[:3]) for ending in set(endings.values())):
        text = f" {text}"
    endings.pop(stream, None)
    if text[-1] in "!<":
        endings[stream if len(endings) < _MAX_OPEN_TEXTS else text[-1]] = text[-1]
    return text


def _path_of(uri: str) -> str:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return ""
    return unquote(parts.path) if uri.startswith("file:///") and uri.isprintable() and "\\" not in uri else ""
