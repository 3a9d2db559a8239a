"""Loads the extensions that were found, those in Python first, and tells them what the agent does."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tinny.pie.context.discovery import Found
from tinny.pie.extensions.port import Port
from tinny.pie.messages import now_ms
from tinny.pie.tools.protocol import ToolError

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.context.settings import Settings

_AS_THEY_ARE = {"agent_end", "agent_settled", "message_start", "session_info_changed"}


class Loaded:
    def __init__(self, agent: Agent, found: Sequence[Found]) -> None:
        self._agent = agent
        self._ports = [Port(agent, one) for one in found]
        self._closing = contextlib.AsyncExitStack()
        self._turn = 0

    async def open(self, settings: Settings) -> None:
        self._closing.callback(self._agent.subscribe(self._tell))
        for port in self._ports:
            self._closing.callback(port.withdraw)
            if port.path.endswith(".py"):
                await self._set_up(port)
        if scripts := [port for port in self._ports if not port.path.endswith(".py")]:
            from tinny.pie.bridge.bridge import Bridge

            bridge = Bridge(self._agent, scripts, settings)
            self._closing.push_async_callback(bridge.close)
            await bridge.open()

    async def _set_up(self, port: Port) -> None:
        """One that fails keeps nothing that it had registered."""
        from tinny.pie.extensions.api import Pie
        from tinny.pie.extensions.calling import called, imported

        try:
            module = await called(imported, port.path, self._closing)
            if not callable(setup := getattr(module, "setup", None)):
                raise ToolError("it has no function setup(pie)")
            await called(setup, Pie(port))
        except ToolError as error:
            port.withdraw()
            port.did_not_load(str(error))

    async def close(self) -> None:
        await self._closing.aclose()

    def _tell(self, event: Any) -> None:
        """An event of the agent's stream, as Pi's extensions know it."""
        agent, kind = self._agent, event["type"]
        notify = agent.hooks.notify
        if kind == "message_update":
            notify(kind, message=agent.streaming, assistantMessageEvent=event["assistantMessageEvent"])
        elif kind in _AS_THEY_ARE or kind.startswith("tool_execution_"):
            notify(kind, **event)
        elif kind == "agent_start":
            self._turn = 0
            notify(kind)
        elif kind == "turn_start":
            notify(kind, turnIndex=self._turn, timestamp=now_ms())
        elif kind == "turn_end":
            notify(kind, **event, turnIndex=self._turn)
            self._turn += 1
        elif kind == "compaction_end" and "result" in event:
            entry = agent.session.entries[-1]
            fields = {"reason": event["reason"], "willRetry": event["willRetry"], "fromExtension": entry["fromHook"]}
            notify("session_compact", compactionEntry=entry, **fields)
        elif kind == "compaction_end":
            notify("session_compact_failed", **event)
