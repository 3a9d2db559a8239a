"""Starts Node for the extensions that need it, and joins what they register to the dispatch."""

from __future__ import annotations

import asyncio
import json
import re
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast, get_args

from tinny.base.paths import in_box
from tinny.base.problem import Problem
from tinny.pie.bridge.channel import Channel, ExtensionError
from tinny.pie.bridge.finding import find_node, find_pi
from tinny.pie.bridge.serving import PiActions
from tinny.pie.extensions.calling import checked
from tinny.pie.extensions.port import Port
from tinny.pie.extensions.shapes import CHANGES, RESULT
from tinny.pie.hooks import GATES, Flag, HookName
from tinny.pie.messages import Json
from tinny.pie.tools.bash import CONTROLS
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.context.settings import Settings

_WITHIN_NODE = ("ui_prompt_start", "ui_prompt_end", "mcp_servers_change")
_UNBOUNDED = ("user_bash", "session_before_compact", "session_before_tree")  # they run a command, or ask a model
_LOAD_SECONDS = 60  # at least
_CHANGES = CHANGES | {"before_agent_start": {"systemPrompt": str, "messages": [{"customType": str}]}}


class Bridge:
    def __init__(self, agent: Agent, ports: Sequence[Port], settings: Settings) -> None:
        self._agent, self._ports, self._actions = agent, {port.path: port for port in ports}, PiActions(agent)
        self._first, self._settings = ports[0], settings
        self._channel = Channel(self._serve, self._lost)
        self._handled: set[tuple[str, str]] = set()
        self._commands = 0  # that are running
        self._is_open = self._is_retired = False

    async def open(self) -> None:
        pie = ["pie"] if in_box() else [sys.executable, "-Pm", "tinny.pie"]  # -P: not the project's modules
        on_output = self._show if self._agent.hooks.mode == "tui" else None
        try:
            await self._channel.open(find_node(), find_pi(), {"PIE_COMMAND": json.dumps(pie)}, on_output)
        except (Problem, OSError) as problem:
            self._without(dict.fromkeys(self._ports, str(problem)))
        else:
            self._is_open = True
            await self._load(self._settings)

    async def close(self) -> None:
        """The command that asked for a reload may finish first."""
        self._is_retired = True
        if self._is_open and not self._commands:
            self._is_open = False
            await self._channel.close()

    async def _load(self, settings: Settings) -> None:
        for port in self._ports.values():
            port.withdraw()
        self._handled.clear()
        self._first.on("session_start", self._start_afresh)
        asked = {"paths": list(self._ports), "cwd": settings.cwd, "theme": settings.get("theme")}
        patience = max(settings["bridgeTimeoutMs"], 0) / 1000 or None
        self._channel.patience = patience and max(patience, _LOAD_SECONDS)
        try:
            self._without(await self._channel.call("load", asked))
        except (Problem, ExtensionError) as problem:
            self._without(dict.fromkeys(self._ports, str(problem)))
        self._channel.patience = patience

    async def _start_afresh(self, event: Json) -> None:
        """Pi makes extensions anew for each session, and they count on that to forget the last one."""
        if event["reason"] not in ("startup", "reload") and not self._channel.lost:
            await self._load(self._agent.settings)

    def _without(self, reasons: dict[str, str]) -> None:
        for path, reason in reasons.items():
            self._ports[path].did_not_load(reason)

    def _lost(self, problem: Problem) -> None:
        self._first.fail("bridge", str(problem))

    def _show(self, printed: str) -> None:
        if text := re.sub(CONTROLS, "", printed).strip():
            self._actions.ui.notify(text)

    def _serve(self, name: str, args: list[Any]) -> Any:
        if name == "fail":
            return self._ports.get(args[0], self._first).fail(*args[1:])
        if name == "add":
            return None if self._is_retired else self._add(self._ports.get(args[0], self._first), *args[1:])
        if name == "remove_provider":
            return self._first.remove_provider(**args[0])
        return self._actions.perform(name, args[0])

    def _add(self, port: Port, kind: str, name: str, fields: Json) -> None:
        description = str(fields.get("description") or "")
        if kind == "handler":
            self._add_handler(port, name)
        elif kind == "command":
            port.add_command(name, description, partial(self._command, kind, port.path, name))
        elif kind == "shortcut":
            port.add_shortcut(name, description, partial(self._command, kind, port.path, name))
        elif kind == "flag":
            port.add_flag(name, Flag(description, fields.get("type") == "string", fields.get("default")))
        elif kind == "provider":
            port.add_provider(name, fields)
        else:
            port.add_tool(
                Tool(
                    {"name": name, "description": description, "parameters": fields["parameters"]},
                    partial(self._tool, port.path, name),
                    snippet=fields.get("promptSnippet") or "",
                    guidelines=tuple(fields.get("promptGuidelines") or ()),
                    sequential=fields.get("executionMode") == "sequential",
                )
            )

    def _add_handler(self, port: Port, name: str) -> None:
        if (port.path, name) not in self._handled and name not in _WITHIN_NODE:
            self._handled.add((port.path, name))
            if name in get_args(HookName):
                port.on(cast(HookName, name), partial(self._event, port.path))
            else:
                self._agent.warn(f"{port.path} waits for the event {name}, which pie does not have")

    async def _event(self, path: str, event: Json) -> Json | None:
        kind = event["type"]
        if self._channel.lost and kind not in GATES:
            return None  # that was reported once
        try:
            changed: Json | None = await self._channel.call("event", path, event, bounded=kind not in _UNBOUNDED)
        except asyncio.CancelledError:
            if kind != "user_bash":
                raise
            return {"result": {"output": "", "cancelled": True, "truncated": False}}
        return _known(changed or {}, _CHANGES.get(kind, {}))

    async def _tool(self, path: str, name: str, call: Call) -> ToolResult:
        asked = (path, name, call.id, call.arguments)
        try:
            result = await self._channel.call("tool", *asked, bounded=False, progress=call.update)
        except (Problem, ExtensionError) as error:
            raise ToolError(str(error)) from None
        return cast(ToolResult, _known(result or {}, RESULT | {"!": ["content"]}))

    async def _command(self, kind: str, *args: str) -> None:
        self._commands += 1
        try:
            await self._channel.call(kind, *args, bounded=False)
        finally:
            self._commands -= 1
            if self._is_retired:
                await self.close()


def _known(returned: Json, shape: Json) -> Json:
    """Pi ignores other fields."""
    return checked({name: value for name, value in returned.items() if name in shape}, shape)
