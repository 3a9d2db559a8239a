"""`--mode rpc`: commands come as JSON lines on stdin, and responses and events leave on stdout."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from tinny.base.lines import Lines
from tinny.base.problem import GENERAL, Problem
from tinny.base.text import say
from tinny.pie.agent.agent import Agent
from tinny.pie.hooks import Hooks
from tinny.pie.messages import Json
from tinny.pie.modes.commands import NO_DATA, perform
from tinny.pie.modes.rpc_ui import RpcUI
from tinny.pie.modes.wire import Ending, Output, read_stdin
from tinny.pie.tools.protocol import ToolError

MAX_LINE_BYTES = 64 << 20
# These last as long as a model or a command takes, so the commands behind them go ahead. The rest keep their order.
_SLOW = ("bash", "compact", "abort")


class Client:
    """Its lines are read from the start, and apart from its commands: either can be waiting for a dialog's answer."""

    def __init__(self, ending: Ending) -> None:
        self.output, self._ui, self._lines = ending.output, RpcUI(ending.output.send), Lines(MAX_LINE_BYTES)
        self.commands: asyncio.Queue[Json | str | None] = asyncio.Queue()  # or why a line is none; None ends them
        self.hooks = Hooks("rpc", self._ui)
        self.hooks.report, self.hooks.shutdown = self.output.send, lambda: ending.end(0)
        ending.status.add_done_callback(lambda _: self._ui.close())
        read_stdin(self._receive)

    def _receive(self, piece: bytes) -> None:
        for line in self._lines.feed(piece or b"\n"):
            try:
                command = _parsed(line)
            except (ValueError, RecursionError) as error:
                self.commands.put_nowait(f"Failed to parse command: {error}")
                continue
            if command["type"] == "extension_ui_response":
                self._ui.answer(command)
            else:
                self.commands.put_nowait(command)
        if not piece:
            self._ui.close()
            self.commands.put_nowait(None)


async def serve(agent: Agent, client: Client) -> int:
    """Returns when stdin closes, with a failure if the last run that ended by itself failed."""
    output, slow = client.output, set[asyncio.Task[None]]()
    agent.subscribe(output.send_event)
    agent.subscribe(lambda event: say(agent.failure) if event["type"] == "agent_settled" and agent.failure else None)
    while command := await client.commands.get():
        if isinstance(command, str):
            output.send(_response({"type": "parse"}, error=command))
            continue
        task = asyncio.create_task(_respond(agent, command, output))
        if command["type"] in _SLOW or (command["type"] == "prompt" and agent.command_in(command.get("message"))):
            slow.add(task)
            task.add_done_callback(slow.discard)
            await asyncio.sleep(0)  # it starts before the next one
        else:
            await task
    return GENERAL if agent.failure else 0


def _parsed(line: bytes | None) -> Json:
    if line is None:
        raise ValueError(f"the line is longer than {MAX_LINE_BYTES} bytes")
    command = json.loads(line.decode("utf-8-sig"))
    if not isinstance(command, dict) or not isinstance(command.get("type"), str):
        raise ValueError('a command is an object with a "type"')
    return command


async def _respond(agent: Agent, command: Json, output: Output) -> None:
    try:
        data = await perform(agent, command)
        output.send(_response(command) if data is NO_DATA else _response(command, data=data))
    except Exception as error:
        if not isinstance(error, Problem | OSError | ToolError):
            import traceback

            traceback.print_exc()
        output.send(_response(command, error=str(error)))


def _response(command: Json, **outcome: Any) -> Json:
    named = {"id": command["id"]} if "id" in command else {}
    return {**named, "type": "response", "command": command["type"], "success": "error" not in outcome, **outcome}
