"""The one place where other code joins an agent: hooks, tools and slash commands."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from tinny.base.record import Record
from tinny.pie.messages import Json
from tinny.pie.tools.protocol import Tool

HookName = Literal[
    "input",
    "before_agent_start",
    "context",
    "tool_call",
    "tool_result",
    "session_start",
    "session_shutdown",
    "session_before_switch",
    "session_before_fork",
    "session_before_compact",
    "session_before_tree",
]
Handler = Callable[[Json], Awaitable[Json | None]]


class Command(Record):
    """A prompt `/name arguments` runs it, and goes to no model."""

    description: str
    run: Callable[[str], Awaitable[None]]


class Hooks:
    def __init__(self) -> None:
        self.tools: dict[str, Tool] = {}
        self.commands: dict[str, Command] = {}
        self._handlers: dict[HookName, list[Handler]] = {}

    def on(self, name: HookName, handler: Handler) -> None:
        self._handlers.setdefault(name, []).append(handler)

    def add_tool(self, tool: Tool) -> None:
        self.tools[tool.declaration["name"]] = tool

    def has(self, name: HookName) -> bool:
        return name in self._handlers

    async def through(self, hook: HookName, /, **fields: Any) -> Json:
        """The event as its handlers leave it. Each returns the fields that it changes, and a refusal is final."""
        event = {"type": hook, **fields}
        for handler in self._handlers.get(hook, ()):
            event |= await handler(event) or {}
            if event.get("block") or event.get("cancel") or event.get("action") == "handled":
                break
        return event
