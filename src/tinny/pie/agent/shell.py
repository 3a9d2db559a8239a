"""Commands that the user runs beside the agent, and that the model is told of."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from tinny.pie.messages import Json, now_ms

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.events import BashUpdate


class Shell:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._running: set[asyncio.Task[Json]] = set()
        self._held: list[Any] = []

    async def run(self, command: str, exclude_from_context: bool | None = None, label: str | None = None) -> Json:
        """`label` is the `id` of its events."""
        task = asyncio.create_task(self._run(command, exclude_from_context, label))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return await task

    async def _run(self, command: str, excluded: bool | None, label: str | None) -> Json:
        from tinny.pie.tools.bash import run_user_command

        agent = self._agent

        def show(text: str) -> None:
            event: BashUpdate = {"type": "bash_execution_update", "delta": text}
            agent.emit(event if label is None else {**event, "id": label})

        asked = {"command": command, "excludeFromContext": bool(excluded), "cwd": agent.session.cwd}
        result: Json | None = (await agent.hooks.through("user_bash", **asked)).get("result")
        result = result or await run_user_command(agent.settings, command, agent.session.cwd, show)
        message = {"role": "bashExecution", "command": command, **result, "timestamp": now_ms()}
        self._held.append(message if excluded is None else {**message, "excludeFromContext": excluded})
        if not agent.is_running:  # or it could come between a tool call and its result
            self.record()
        return result

    def record(self) -> None:
        while self._held:
            self._agent.session.append_message(self._held.pop(0))

    def abort(self) -> None:
        for task in self._running:
            if not task.cancelling():
                asyncio.get_running_loop().call_soon(task.cancel)  # once it has begun, so that it has a result

    async def stop(self) -> None:
        if self._running:
            self.abort()
            await asyncio.wait(self._running)
