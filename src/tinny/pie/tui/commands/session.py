"""`/new`, `/name`, `/session`, `/compact` and `/export`."""

from __future__ import annotations

import os

from tinny.base.paths import in_box, is_within
from tinny.pie.agent.switching import new_session
from tinny.pie.session.export import export_html, export_jsonl
from tinny.pie.session.stats import session_stats
from tinny.pie.tui.screen import Screen


async def new(screen: Screen, _: str) -> None:
    if await new_session(screen.agent):
        screen.redraw()
        screen.notify("Started a new session")


async def name(screen: Screen, words: str) -> None:
    if words:
        screen.agent.rename(words)
    current = screen.agent.session.name
    screen.notify(f"Session name: {current}" if current else "The session has no name. Give it one with /name NAME")


async def session(screen: Screen, _: str) -> None:
    current = screen.agent.session
    stats = session_stats(current, screen.agent.choice.window)
    tokens, used = stats["tokens"], stats.get("contextUsage", {})
    rows = {
        "Name": current.name,
        "File": current.path or "not saved",
        "ID": current.id,
        "Messages": "{userMessages} yours, {assistantMessages} replies, {toolCalls} tool calls".format_map(stats),
        "Tokens": f"{tokens['input']:,} in, {tokens['output']:,} out, {tokens['total']:,} in all",
        "Cache": f"{tokens['cacheRead']:,} read, {tokens['cacheWrite']:,} written",
        "Context": used.get("tokens") and f"{used['tokens']:,} of {used['contextWindow']:,} ({used['percent']:.1f}%)",
        "Cost": f"${stats['cost']:.4f}",
    }
    screen.notify("\n".join(f"{title:<9} {value}" for title, value in rows.items() if value))


async def compact(screen: Screen, instructions: str) -> None:
    screen.agent.choice.require_access()
    await screen.agent.compact(instructions or None)


async def export(screen: Screen, words: str) -> None:
    current = screen.agent.session
    path = words[1:-1] if words[:1] in ("'", '"') and words[1:].endswith(words[0]) else words
    path = path and os.path.join(current.cwd, os.path.expanduser(path))
    if os.path.isfile(path) and not await screen.confirm("Replace this file?", path):
        return
    written = (export_jsonl if path.lower().endswith(".jsonl") else export_html)(current, path or None)
    screen.notify(f"Exported to {written}")
    if in_box() and not is_within(os.path.abspath(written), current.cwd):
        screen.notify("That is a path in the box: the host sees it only if it lies in the project", "warning")
