"""Runs the tool calls of one reply. Whatever goes wrong in a call becomes its result, for the model to read."""

from __future__ import annotations

import asyncio
import copy
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from tinny.base.record import Record
from tinny.pie.abort import Abort, Aborted
from tinny.pie.hooks import Hooks
from tinny.pie.messages import AssistantMessage, Json, ToolCall, ToolResultMessage, now_ms, text_block
from tinny.pie.tools.arguments import check_arguments
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult

if TYPE_CHECKING:
    from tinny.pie.events import Emit, Event

Add = Callable[[ToolResultMessage], Awaitable[ToolResultMessage]]
CUT_OFF = "Not run: the reply reached its token limit, so these arguments may be cut short. Send the call again."


class Bench(Record):
    """What calls are run with."""

    tools: Mapping[str, Tool]
    hooks: Hooks
    cwd: str
    env: Mapping[str, str]


async def run_calls(
    reply: AssistantMessage, bench: Bench, emit: Emit, abort: Abort, add: Add
) -> tuple[list[ToolResultMessage], bool]:
    """Calls are vetted in order and run side by side. Returns the results in order, and whether they need an answer."""
    calls = [block for block in reply["content"] if block["type"] == "toolCall"]
    cut_off = reply["stopReason"] == "length"
    in_turn = cut_off or any(call["name"] in bench.tools and bench.tools[call["name"]].sequential for call in calls)
    results, goes_on = [], False
    for batch in [[call] for call in calls] if in_turn else [calls]:
        runs = [_Run(call, bench, emit, abort) for call in batch]
        ready = [run for run in runs if await run.vet(cut_off)]
        await asyncio.gather(*(run.execute() for run in ready))
        for run in runs:
            results.append(await add(run.message))
            goes_on |= not run.is_last
    return results, goes_on


class _Run:
    message: ToolResultMessage

    def __init__(self, call: ToolCall, bench: Bench, emit: Emit, abort: Abort) -> None:
        self.call, self.bench, self.emit, self.abort = call, bench, emit, abort
        self.names: Any = {"toolCallId": call["id"], "toolName": call["name"]}
        self.arguments = call["arguments"]
        self.running = self.is_last = False

    async def vet(self, cut_off: bool) -> bool:
        self._announce("tool_execution_start", args=self.arguments)
        try:
            if cut_off:
                raise ToolError(CUT_OFF)
            if not (tool := self.bench.tools.get(self.call["name"])):
                raise ToolError(f"Tool {self.call['name']} not found")
            self.arguments = check_arguments(tool, self.arguments)
            if self.bench.hooks.is_behind:
                await self.abort.guard(self.bench.hooks.caught_up)
            if self.bench.hooks.has("tool_call"):
                verdict = await self.abort.guard(
                    lambda: self.bench.hooks.through("tool_call", **self.names, input=copy.deepcopy(self.arguments))
                )
                if verdict.get("block"):
                    raise ToolError(verdict.get("reason") or "A hook blocked this call")
                self.arguments = verdict["input"]
        except Exception as error:  # a hook that fails must not let the call through
            self._end(_failed(error), True, {})
            return False
        return True

    async def execute(self) -> None:
        tool = self.bench.tools[self.call["name"]]
        call = Call(self.call["id"], self.arguments, self.bench.cwd, self.bench.env, self._update)
        began, self.running = time.monotonic(), True
        try:
            result = await self.abort.guard(lambda: tool.run(call))
            failed, self.is_last = bool(result.get("isError")), bool(result.get("terminate"))
        except Exception as error:
            result, failed = _failed(error), True
        self.running = False
        timing = {"durationMs": round((time.monotonic() - began) * 1000)}
        if self.bench.hooks.has("tool_result"):
            try:
                result, failed = await self.abort.guard(lambda: self._reviewed(result, failed))
            except Exception as error:
                result, failed = _failed(error), True
        self._end(result, failed, timing)

    async def _reviewed(self, result: ToolResult, failed: bool) -> tuple[ToolResult, bool]:
        shown = {**self.names, "input": self.arguments, **_kept(result), "isError": failed}
        event = await self.bench.hooks.through("tool_result", **shown)
        return cast(ToolResult, _kept(event)), event["isError"]

    def _update(self, partial: ToolResult) -> None:
        if self.running:
            self._announce("tool_execution_update", args=self.call["arguments"], partialResult=partial)

    def _announce(self, kind: str, **fields: object) -> None:
        self.emit(cast("Event", {"type": kind, **self.names, **fields}))

    def _end(self, result: ToolResult, failed: bool, timing: Json) -> None:
        ending = {**self.names, "isError": failed, **timing}
        self._announce("tool_execution_end", **ending, result=result)
        self.message = cast(ToolResultMessage, {"role": "toolResult", **ending, **_kept(result), "timestamp": now_ms()})


def _kept(result: Mapping[str, Any]) -> Json:
    return {name: result[name] for name in ("content", "details", "usage") if result.get(name) is not None}


def _failed(error: Exception) -> ToolResult:
    if isinstance(error, Aborted):
        text = str(error) or "Operation aborted"
    else:
        text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
    return {"content": [text_block(text)], "details": {}}
