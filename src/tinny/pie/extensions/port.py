"""What one extension registers, in any language. Unloading it takes all of that back."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TYPE_CHECKING, TypeVar

from tinny.pie.arguments import is_builtin_flag
from tinny.pie.context.discovery import Found
from tinny.pie.hooks import GATES, Command, Flag, Handler, HookName, Shortcut
from tinny.pie.json_faults import faults
from tinny.pie.messages import Json
from tinny.pie.models.custom import MODELS_FILE
from tinny.pie.tools.protocol import Tool, ToolError

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent

T = TypeVar("T")
_MAX_SOURCE = 16 << 20


class Port:
    """Of two extensions' tools, shortcuts or flags with one name, the first is kept. A second command is `name:2`."""

    def __init__(self, agent: Agent, found: Found) -> None:
        self.agent, self.path, self.source_info = agent, found.path, found.info()
        self._hooks = agent.hooks
        self._undo: list[Callable[[], object]] = []
        self._mine: set[tuple[str, str]] = set()

    def on(self, name: HookName, handler: Handler) -> Callable[[], None]:
        self._undo.append(off := self._hooks.on(name, handler, self.path))
        return off

    def add_tool(self, tool: Tool) -> None:
        self._put("tool", self._hooks.tools, tool.declaration["name"], tool)

    def add_command(self, name: str, description: str, run: Callable[[str], Awaitable[None]]) -> None:
        taken = self._hooks.commands
        spellings = (name if number == 1 else f"{name}:{number}" for number in count(1))
        free = next(one for one in spellings if one not in taken or ("command", one) in self._mine)
        command = Command(description, lambda text: self._reported(f"command:{name}", run(text)), self.source_info)
        self._put("command", taken, free, command)

    def add_shortcut(self, key: str, description: str, run: Callable[[], Awaitable[None]]) -> None:
        shortcut = Shortcut(description, lambda: self._reported(f"shortcut:{key}", run()))
        self._put("shortcut", self._hooks.shortcuts, key.lower(), shortcut)

    def add_flag(self, name: str, flag: Flag) -> None:
        if is_builtin_flag(f"--{name}"):
            self.fail("register", f"--{name} is one of pie's own options")
        else:
            self._put("flag", self._hooks.flags, name, flag)

    def add_provider(self, name: str, config: Json) -> None:
        """`config` is a provider of models.json, and lies over what is known of it."""
        if fault := next(faults({"providers": {name: config}}, MODELS_FILE), None):
            raise ValueError(fault)
        self._hooks.providers[name] = self._hooks.providers.get(name, {}) | config
        self._undo.append(lambda: self.remove_provider(name))
        self._refresh_models()

    def remove_provider(self, name: str) -> None:
        self._hooks.providers.pop(name, None)
        self._refresh_models()

    def fail(self, event: str, error: str) -> None:
        self._hooks.failed(self.path, event, error)

    def did_not_load(self, reason: str) -> None:
        """A broken gate stays shut. Only its text can tell whether it was one."""

        async def refuse(_: Json) -> None:
            raise ToolError(f"{self.path} would check this, but did not load: {reason}")

        self.fail("load", reason)
        with contextlib.suppress(OSError), open(self.path, "rb") as file:
            text = file.read(_MAX_SOURCE)
            for gate in GATES:
                if re.search(rb"[\"'`]%s[\"'`]" % gate.encode(), text):
                    self.on(gate, refuse)

    def withdraw(self) -> None:
        while self._undo:
            self._undo.pop()()
        self._mine.clear()

    def _refresh_models(self) -> None:
        if self.agent.is_open:
            self.agent.choice.extend(self._hooks.providers)

    def _put(self, kind: str, table: dict[str, T], name: str, value: T) -> None:
        if name in table and (kind, name) not in self._mine:
            self.fail("register", f"the {kind} {name} is already registered")
            return
        table[name] = value
        self._mine.add((kind, name))
        self._undo.append(lambda: table.pop(name, None))

    async def _reported(self, event: str, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.fail(event, str(error) or type(error).__name__)
