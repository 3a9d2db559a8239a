"""Whether a session's line has the types that its readers count on. Unknown fields may hold anything."""

from __future__ import annotations

from typing import Any

_NONE = type(None)
_TEXT, _NUMBER, _LIST, _OBJECT = (str, _NONE), (int, float, _NONE), (list, _NONE), (dict, _NONE)
# Each field that is read, and the types that it may have; it may be missing if None is among them.
_ENTRIES: dict[str, dict[str, tuple[type, ...]]] = {
    "model_change": {"provider": _TEXT, "modelId": _TEXT},
    "thinking_level_change": {"thinkingLevel": _TEXT},
    "compaction": {"summary": _TEXT, "firstKeptEntryId": _TEXT, "systemMessage": _OBJECT},
    "branch_summary": {"summary": _TEXT},
    "context_edit": {"targetId": (str,), "replacement": _OBJECT},
    "label": {"label": _TEXT},
}
_MESSAGES: dict[str, dict[str, tuple[type, ...]]] = {
    "assistant": {"content": _LIST, "provider": _TEXT, "model": _TEXT, "stopReason": _TEXT, "errorMessage": _TEXT},
    "toolResult": {"toolCallId": (str,), "nestedCalls": _OBJECT},
    "system": {"sections": _OBJECT, "toolsAdded": _LIST, "toolsRemoved": _LIST},
    "bashExecution": {"command": _TEXT, "output": _TEXT},
    "branchSummary": {"summary": (str,)},
    "compactionSummary": {"summary": (str,)},
}
_BLOCKS: dict[str, dict[str, tuple[type, ...]]] = {
    "text": {"text": (str,)},
    "thinking": {"thinking": (str,), "thinkingSignature": _TEXT},
    "image": {"data": (str,), "mimeType": (str,)},
    "toolCall": {"id": (str,), "name": (str,), "arguments": (dict, list, str, int, float, bool)},
}
_COUNTS = ("input", "output", "cacheRead", "cacheWrite", "totalTokens")


def is_header(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "session" and _has(value, {"id": (str,), "cwd": _TEXT})


def is_entry(value: Any) -> bool:
    try:
        if not (type(value["id"]) is type(kind := value["type"]) is str and type(value.get("parentId")) in _TEXT):
            return False
        if kind == "message":
            return _is_message(value["message"])
        if kind in ("usage", "compaction", "branch_summary") and not _is_usage(value.get("usage")):
            return False
        if not _has(value, _ENTRIES.get(kind)):
            return False
        if kind == "compaction" and (checkpoint := value.get("systemMessage")):
            return checkpoint["role"] == "system" and _is_message(checkpoint)
        if kind == "context_edit" and (replacement := value.get("replacement")):
            return replacement["content"] is not None and _is_content(replacement["content"])
        return kind != "custom_message" or _is_content(value.get("content"))
    except (LookupError, TypeError, AttributeError):
        return False


def _is_message(message: Any) -> bool:
    if type(role := message["role"]) is not str or not _has(message, _MESSAGES.get(role)):
        return False
    if role == "system":
        tools = (*(message.get("toolsAdded") or ()), *(message.get("toolsRemoved") or ()))
        sections = (message.get("sections") or {}).values()
        if any(type(tool["name"]) is not str for tool in tools) or any(type(text) not in _TEXT for text in sections):
            return False
    return _is_content(message.get("content")) and ("usage" not in message or _is_usage(message["usage"]))


def _is_content(content: Any) -> bool:
    if type(content) is not list:
        return type(content) in _TEXT
    for block in content:  # noqa: SIM110 (a generator would double the time)
        if not _has(block, _BLOCKS.get(block["type"])):
            return False
    return True


def _is_usage(usage: Any) -> bool:
    if usage is None:
        return True
    for name in _COUNTS:
        if type(usage.get(name)) not in _NUMBER:
            return False
    return (cost := usage.get("cost")) is None or type(cost.get("total")) in _NUMBER


def _has(value: Any, fields: dict[str, tuple[type, ...]] | None) -> bool:
    if fields:
        for name, types in fields.items():
            if type(value.get(name)) not in types:
                return False
    return True
