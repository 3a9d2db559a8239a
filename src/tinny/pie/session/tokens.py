"""How many tokens a message takes: as the provider reported, or by Pi's estimate of four characters each."""

from __future__ import annotations

from typing import Any

from tinny.pie.json_values import compact
from tinny.pie.messages import Json

COUNTS = ("input", "output", "cacheRead", "cacheWrite")
CHARACTERS_A_TOKEN = 4
_IMAGE_CHARACTERS = 4800


def reported_tokens(message: Any) -> int:
    """The size of the context up to and with this reply, or 0 if the message does not tell."""
    if message["role"] != "assistant" or message.get("stopReason") in ("aborted", "error"):
        return 0
    usage = message.get("usage") or {}
    return int(usage.get("totalTokens") or sum(usage.get(name) or 0 for name in COUNTS))


def estimate_tokens(message: Any) -> int:
    if message.get("excludeFromContext"):
        return 0
    content = message.get("content") or ""
    size = len(content) if isinstance(content, str) else sum(map(_characters, content))
    if message["role"] == "system":
        size += sum(len(text or "") for text in (message.get("sections") or {}).values())
        size += len(compact(message["toolsAdded"])) if message.get("toolsAdded") else 0
    elif not content:
        size = sum(len(message.get(name) or "") for name in ("summary", "command", "output"))
    return -(-size // CHARACTERS_A_TOKEN)


def _characters(block: Json) -> int:
    if block.get("type") == "toolCall":
        return len(block.get("name", "")) + len(compact(block.get("arguments")))
    return _IMAGE_CHARACTERS if block.get("type") == "image" else len(block.get("text") or block.get("thinking") or "")


def add_usage(total: Json, usage: Json) -> None:
    """Add each number of `usage`, its costs too, to `total`."""
    for name, value in usage.items():
        if isinstance(value, dict):
            if isinstance(inner := total.setdefault(name, {}), dict):
                add_usage(inner, value)
        elif isinstance(value, int | float) and not isinstance(total.get(name), dict):
            total[name] = total.get(name, 0) + value
