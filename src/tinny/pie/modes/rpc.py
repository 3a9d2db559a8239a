"""`--mode rpc`: commands come as JSON lines on stdin, and responses and events leave on stdout."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from tinny.base.problem import GENERAL, Problem
from tinny.base.text import say
from tinny.pie.agent.agent import Agent
from tinny.pie.messages import Json
from tinny.pie.modes.commands import NO_DATA, perform
from tinny.pie.modes.wire import MAX_LINE_BYTES, Lines, Output, read_stdin

# These last as long as a model or a command takes, so the commands behind them go ahead. The rest keep their order.
_SLOW = ("bash", "compact", "abort")


async def serve(agent: Agent, output: Output) -> int:
    """Returns when stdin closes, with a failure if the last run that ended by itself failed."""
    agent.subscribe(output.send_event)
    agent.subscribe(lambda event: say(agent.failure) if event["type"] == "agent_settled" and agent.failure else None)
    pieces: asyncio.Queue[bytes] = asyncio.Queue()
    read_stdin(pieces.put_nowait)
    lines, slow = Lines(), set[asyncio.Task[None]]()
    while True:
        piece = await pieces.get()
        for line in lines.feed(piece or b"\n"):
            try:
                command = _parsed(line)
            except (ValueError, RecursionError) as error:
                output.send(_response({"type": "parse"}, error=f"Failed to parse command: {error}"))
                continue
            task = asyncio.create_task(_respond(agent, command, output))
            if command["type"] in _SLOW or (command["type"] == "prompt" and agent.command_in(command.get("message"))):
                slow.add(task)
                task.add_done_callback(slow.discard)
                await asyncio.sleep(0)  # it starts before the next one
            else:
                await task
        if not piece:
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
        if not isinstance(error, Problem | OSError):
            import traceback

            traceback.print_exc()
        output.send(_response(command, error=str(error)))


def _response(command: Json, **outcome: Any) -> Json:
    named = {"id": command["id"]} if "id" in command else {}
    return {**named, "type": "response", "command": command["type"], "success": "error" not in outcome, **outcome}
