"""The one dispatch: where the SDK, Python extensions and TypeScript extensions join an agent."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Literal, get_args

from tinny.base.record import Record
from tinny.base.text import did_you_mean
from tinny.pie.messages import Json
from tinny.pie.tools.protocol import Tool

if TYPE_CHECKING:
    from tinny.pie.events import ExtensionError
    from tinny.pie.extensions.ui import UI

HookName = Literal[
    # The agent waits for these. The comments name the fields that a handler can change.
    "input",  # text, images, action
    "before_agent_start",  # systemPrompt, messages
    "context",  # messages
    "before_provider_headers",  # headers
    "before_provider_request",  # payload
    "message_end",  # message
    "tool_call",  # input, block, reason
    "tool_result",  # content, details, isError, usage
    "user_bash",  # result
    "project_trust",  # trusted, remember
    "resources_discover",  # skillPaths, promptPaths
    "session_start",
    "session_shutdown",
    "session_before_switch",  # cancel
    "session_before_fork",  # cancel
    "session_before_compact",  # cancel, compaction
    "session_before_tree",  # cancel, summary
    "session_tree",
    # Notices. They are handled in order, and the agent waits for them before its next step.
    "after_provider_response",
    "provider_stream_event",
    "agent_start",
    "agent_end",
    "agent_settled",
    "turn_start",
    "turn_end",
    "message_start",
    "message_update",
    "tool_execution_start",
    "tool_execution_update",
    "tool_execution_end",
    "session_compact",
    "session_compact_failed",
    "session_info_changed",
    "model_select",
    "thinking_level_select",
]
Handler = Callable[[Json], Awaitable[Json | None]]
Mode = Literal["tui", "rpc", "json", "print"]
GATES: tuple[HookName, ...] = ("tool_call", "user_bash")  # if their handler fails, what it guards must not run


def require_event(name: str) -> None:
    if name not in get_args(HookName):
        raise ValueError(f"there is no event {name}{did_you_mean(name, get_args(HookName))}")


class Command(Record):
    """A prompt `/name arguments` runs it, and goes to no model."""

    description: str
    run: Callable[[str], Awaitable[None]]
    source_info: Json | None = None


class Shortcut(Record):
    description: str
    run: Callable[[], Awaitable[None]]


class Flag(Record):
    description: str
    takes_value: bool
    default: bool | str | None


class Hooks:
    """A mode sets `mode`, `ui`, `report` and `shutdown` before the agent opens."""

    def __init__(self, mode: Mode = "print", ui: UI | None = None) -> None:
        self.mode, self.ui = mode, ui
        self.report: Callable[[ExtensionError], None] | None = None  # by default, a warning and an event
        self.shutdown: Callable[[], None] = lambda: None  # ends the mode
        self.tools: dict[str, Tool] = {}
        self.commands: dict[str, Command] = {}
        self.shortcuts: dict[str, Shortcut] = {}  # by key, as in keybindings.json
        self.flags: dict[str, Flag] = {}  # by name, without the dashes
        self.providers: dict[str, Json] = {}  # as in models.json
        self._handlers: dict[HookName, tuple[tuple[Handler, str], ...]] = {}
        self._notices: deque[Json] = deque()
        self._pump: asyncio.Task[None] | None = None

    def on(self, name: HookName, handler: Handler, owner: str = "") -> Callable[[], None]:
        """Returns what takes it off. The errors of a handler with an `owner`, an extension's path, are reported."""
        require_event(name)
        entry = (handler, owner)
        self._handlers[name] = (*self._handlers.get(name, ()), entry)

        def off() -> None:
            self._handlers[name] = tuple(other for other in self._handlers[name] if other is not entry)

        return off

    def add_tool(self, tool: Tool) -> None:
        self.tools[tool.declaration["name"]] = tool

    def has(self, name: HookName) -> bool:
        return bool(self._handlers.get(name))

    async def through(self, hook: HookName, /, **fields: Any) -> Json:
        """The event as its handlers leave it. Each returns the fields that it changes, and a refusal is final."""
        event = {**fields, "type": hook}
        for handler, owner in self._handlers.get(hook, ()):
            try:
                event |= await handler(event) or {}
            except Exception as error:
                if owner:
                    self.failed(owner, hook, str(error) or type(error).__name__)
                if not owner or hook in GATES:
                    raise
            answered = event.get("action") == "handled" or (hook == "user_bash" and event.get("result"))
            answered = answered or event.get("trusted") in ("yes", "no")
            if answered or event.get("block") or event.get("cancel"):
                break
        return event

    def notify(self, hook: HookName, /, **fields: Any) -> None:
        if self.has(hook):
            self._notices.append({**fields, "type": hook})
            if not self.is_behind:
                self._pump = asyncio.create_task(self._deliver())

    async def _deliver(self) -> None:
        while self._notices:
            notice = self._notices.popleft()
            await self.through(notice["type"], **notice)

    @property
    def is_behind(self) -> bool:
        return self._pump is not None and not self._pump.done()

    async def caught_up(self, seconds: float | None = None) -> None:
        """Wait until the notices so far are handled."""
        if self._pump and self.is_behind and self._pump is not asyncio.current_task():
            await asyncio.wait([self._pump], timeout=seconds)

    def failed(self, path: str, event: str, error: str) -> None:
        if self.report:
            self.report({"type": "extension_error", "extensionPath": path, "event": event, "error": error})
