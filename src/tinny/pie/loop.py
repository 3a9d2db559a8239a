"""The loop: ask the model, run the tools that it calls, and go round until it calls none."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Protocol, TypeVar

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.pie.abort import Abort, Aborted
from tinny.pie.calls import Bench, run_calls
from tinny.pie.messages import AssistantMessage, Json, Message, ThinkingLevel
from tinny.pie.models import apis
from tinny.pie.models.protocol import Failure, Model, Request

if TYPE_CHECKING:
    from tinny.pie.events import Emit

M = TypeVar("M", bound=Message)


class Surroundings(Protocol):
    """What the loop needs of the agent around it."""

    streaming: AssistantMessage | None

    async def reviewed(self, message: M) -> M: ...
    def record(self, message: Message) -> None: ...
    def has_queued(self) -> bool: ...
    def take_queued(self, finished: bool) -> Iterable[Message]: ...
    def chosen(self) -> tuple[Model, ThinkingLevel]: ...
    def bench(self) -> Bench: ...
    async def request(self, model: Model, thinking: ThinkingLevel) -> Request: ...
    async def between_turns(self) -> list[Message]: ...


class Outcome(Record):
    messages: list[Message]  # all that the loop added
    reply: AssistantMessage  # the last one
    failure: Failure | None


async def run_loop(
    around: Surroundings, incoming: list[Message], emit: Emit, abort: Abort, *, finished: bool = False
) -> Outcome:
    """`finished` says that the model has nothing to answer, so that follow-ups are due."""
    added: list[Message] = []

    async def add(message: M, *, started: bool = False) -> M:
        if not started:
            emit({"type": "message_start", "message": message})
        message = await around.reviewed(message)
        around.record(message)
        added.append(message)
        emit({"type": "message_end", "message": message})
        return message

    while True:
        emit({"type": "turn_start"})
        for message in chain(incoming, () if abort.requested else around.take_queued(finished)):
            await add(message)
        reply, failure, started = await _ask(around, emit, abort)
        reply = await add(reply, started=started)
        broken = reply["stopReason"] in ("error", "aborted")
        results, goes_on = ([], False) if broken else await run_calls(reply, around.bench(), emit, abort, add)
        emit({"type": "turn_end", "message": reply, "toolResults": results})
        finished = not goes_on
        if broken or (finished and (abort.requested or not around.has_queued())):
            return Outcome(added, reply, failure)
        incoming = await around.between_turns()
        if finished and not around.has_queued():  # the queue was cleared meanwhile
            return Outcome(added, reply, failure)


async def _ask(around: Surroundings, emit: Emit, abort: Abort) -> tuple[AssistantMessage, Failure | None, bool]:
    """The model's reply, why it failed if it did, and whether its start was announced."""
    model, thinking = around.chosen()
    began = time.monotonic()
    reply, failure, started = apis.new_reply(model), None, False
    around.streaming = reply

    def forward(event: Json) -> None:
        nonlocal started
        if event["type"] == "start":
            started = True
            emit({"type": "message_start", "message": copy.deepcopy(reply)})
        else:
            emit({"type": "message_update", "usage": reply["usage"], "assistantMessageEvent": event})

    async def stream() -> Failure | None:
        return await apis.stream(await around.request(model, thinking), reply, forward)

    try:
        failure = await abort.guard(stream)
    except Aborted:
        reply["stopReason"], reply["errorMessage"] = "aborted", "Request was aborted"
    except Problem as problem:
        reply["stopReason"], reply["errorMessage"] = "error", str(problem)
    reply["thinkingLevel"], reply["durationMs"] = thinking, round((time.monotonic() - began) * 1000)
    return reply, failure, started
