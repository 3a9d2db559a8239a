"""One run, from a prompt until it settles: the loop, again after each retry, compaction or late message."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tinny.base.problem import Problem
from tinny.pie.abort import Abort, Aborted
from tinny.pie.agent.queues import Queued
from tinny.pie.agent.retries import Pause, plan_retry
from tinny.pie.calls import Bench
from tinny.pie.loop import M, Outcome, run_loop
from tinny.pie.messages import AssistantMessage, Message, ThinkingLevel, text_of
from tinny.pie.models.protocol import Model, Request

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.events import Event


class Run:
    """It is also the loop's `Surroundings`."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.abort, self.pause = Abort(), Pause()
        self.reply: AssistantMessage | None = None
        self.streaming: AssistantMessage | None = None
        self.failure: str | None = None
        self.system: str | None = None  # a hook's, in place of the session's
        self._reply_id = ""
        self._attempt = 0
        self._recovered = False  # from an overflow, since the last progress

    async def go(self, prompt: Queued) -> None:
        try:
            await self._rounds(await self._opening(prompt))
        except (Problem, OSError) as problem:
            self.failure = str(problem)
        except Exception as error:
            import traceback

            self._agent.warn(traceback.format_exc())
            self.failure = f"{type(error).__name__}: {error}"

    async def _opening(self, prompt: Queued) -> list[Message]:
        await self._compact_if_due()
        agent, extra = self._agent, []
        agent.choice.record_thinking()
        if agent.briefing.servers:
            with contextlib.suppress(Aborted):
                await self.abort.guard(agent.briefing.servers.ready)
        if agent.hooks.has("before_agent_start"):
            usual = agent.briefing.system_prompt()
            fields = {"prompt": text_of(prompt["content"]), "messageType": prompt["role"], "systemPrompt": usual}
            with contextlib.suppress(Aborted):
                event = await self.abort.guard(lambda: agent.hooks.through("before_agent_start", **fields, messages=[]))
                self.system = None if event["systemPrompt"] == usual else event["systemPrompt"]
                extra = event["messages"]
        held, agent.queues.for_next_run = agent.queues.for_next_run, []
        return [*agent.briefing.update(), prompt, *held, *extra]

    async def _rounds(self, incoming: list[Message]) -> None:
        agent, finished = self._agent, False
        while True:
            agent.emit({"type": "agent_start"})
            outcome = await run_loop(self, incoming, self._emit, self.abort, finished=finished)
            self.reply, self.failure = outcome.reply, _failure(outcome.reply)
            again = await self._retry(outcome) or await self._recover(outcome)
            if not again:
                await self._compact_if_due()
            if self.abort.requested or not (again or self.has_queued()):
                return
            incoming, finished = agent.briefing.update(), not again

    async def _retry(self, outcome: Outcome) -> bool:
        agent = self._agent
        retry = plan_retry(agent.settings, outcome.reply, outcome.failure, self._attempt + 1)
        agent.emit({"type": "agent_end", "messages": outcome.messages, "willRetry": bool(retry)})
        await self._catch_up()
        error = outcome.reply.get("errorMessage", "")
        if retry and not self.abort.requested:
            self._attempt += 1
            agent.emit(retry)
            self._withdraw_reply()
            if not self.abort.requested and await self.pause.wait(retry["delayMs"]):
                return True
            error = "Retry cancelled"
        if self._attempt:
            agent.emit({"type": "auto_retry_end", "success": False, "attempt": self._attempt, "finalError": error})
            self._attempt = 0
        return False

    async def _recover(self, outcome: Outcome) -> bool:
        """From a context that left no room for the reply, by compacting it. That is tried once."""
        compactor = self._agent.compactor
        refused = outcome.failure and outcome.failure.overflow and self._agent.settings["compaction.enabled"]
        cramped = outcome.reply["stopReason"] == "length" and compactor.is_due()
        if not (refused or cramped) or self._recovered or self.abort.requested:
            return False
        self._recovered = True
        self._withdraw_reply()
        return await compactor.automatic("overflow", will_retry=True)

    def _withdraw_reply(self) -> None:
        self._agent.emit({"type": "entry_appended", "entry": self._agent.session.edit_context(self._reply_id, None)})

    async def _compact_if_due(self) -> None:
        if not self.abort.requested and self._agent.compactor.is_due():
            await self._agent.compactor.automatic("threshold")

    def _emit(self, event: Event) -> None:
        self._agent.emit(event)
        if self._attempt and event["type"] == "message_end":
            message = event["message"]
            if message["role"] == "assistant" and message["stopReason"] not in ("error", "aborted"):
                self._agent.emit({"type": "auto_retry_end", "success": True, "attempt": self._attempt})
                self._attempt = 0

    async def _catch_up(self) -> None:
        if self._agent.hooks.is_behind:
            with contextlib.suppress(Aborted):
                await self.abort.guard(self._agent.hooks.caught_up)

    async def reviewed(self, message: M) -> M:
        await self._catch_up()
        hooks = self._agent.hooks
        if hooks.has("message_end"):
            changed: M = (await hooks.through("message_end", message=message))["message"]
            return changed if changed.get("role") == message["role"] else message
        return message

    def record(self, message: Message) -> None:
        entry = self._agent.session.append_message(message)
        if message["role"] == "assistant":
            self._reply_id = entry["id"]
        elif message["role"] in ("user", "toolResult"):
            self._recovered = False

    def has_queued(self) -> bool:
        return bool(self._agent.queues)

    def take_queued(self, finished: bool) -> Iterable[Message]:
        kind = self._agent.queues.due(finished)
        return self._agent.queues.take(kind, self._agent.settings[f"{kind}Mode"])

    def chosen(self) -> tuple[Model, ThinkingLevel]:
        return self._agent.choice.required(), self._agent.choice.thinking

    def bench(self) -> Bench:
        return self._agent.briefing.bench()

    async def request(self, model: Model, thinking: ThinkingLevel) -> Request:
        return await self._agent.briefing.request(model, thinking, self.system)

    async def between_turns(self) -> list[Message]:
        await self._catch_up()
        await self._compact_if_due()
        return self._agent.briefing.update()


def _failure(reply: AssistantMessage) -> str | None:
    if reply["stopReason"] == "length":
        return "the answer was cut off at the model's output limit"
    return reply.get("errorMessage", "the request failed") if reply["stopReason"] == "error" else None
