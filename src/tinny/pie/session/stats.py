"""A session's counts, tokens and cost, and how full its context is, in the shapes of Pi's RPC replies."""

from __future__ import annotations

from tinny.pie.json_values import present
from tinny.pie.messages import Json
from tinny.pie.session.context import Context
from tinny.pie.session.file import Session
from tinny.pie.session.tokens import COUNTS, add_usage


def session_stats(session: Session, window: int = 0) -> Json:
    """Over every branch, since all of them were paid for. `window` is the model's, if there is a model."""
    messages = [entry["message"] for entry in session.entries if entry["type"] == "message"]
    roles = [message["role"] for message in messages]
    total: Json = {}
    for entry in session.entries:
        if entry["type"] in ("message", "usage", "compaction", "branch_summary"):
            add_usage(total, (entry["message"] if entry["type"] == "message" else entry).get("usage") or {})
    tokens = {name: total.get(name, 0) for name in COUNTS}
    replies = (message.get("content") or () for message in messages if message["role"] == "assistant")
    stats = {
        "sessionFile": session.path,
        "sessionId": session.id,
        "userMessages": roles.count("user"),
        "assistantMessages": roles.count("assistant"),
        "toolCalls": sum(block.get("type") == "toolCall" for content in replies for block in content),
        "toolResults": roles.count("toolResult"),
        "totalMessages": len(messages),
        "tokens": {**tokens, "total": sum(tokens.values())},
        "cost": total.get("cost", {}).get("total", 0),
        "contextUsage": context_usage(session.context(), window),
    }
    return present(**stats)


def context_usage(context: Context, window: int) -> Json | None:
    if window <= 0:
        return None
    tokens = context.tokens() if context.is_measured() else None
    return {"tokens": tokens, "contextWindow": window, "percent": None if tokens is None else tokens / window * 100}
