"""One run, from a prompt until it settles: the loop, again after each retry, compaction or late message."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tinny.base.problem import Problem
from tinny.pie.abort import Abort, Aborted
from tinny.pie.agent.retries import Pause, plan_retry
from tinny.pie.calls import Bench
from tinny.pie.loop import Outcome, run_loop
from tinny.pie.messages import AssistantMessage, Message, ThinkingLevel, UserMessage, text_of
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
        self.failure: str | None = None
        self._system: str | None = None  # a hook's, in place of the session's
        self._reply_id = ""
        self._attempt = 0
        self._recovered = False  # from an overflow, since the last progress

    async def go(self, prompt: UserMessage) -> None:
        try:
            await self._rounds(await self._opening(prompt))
        except (Problem, OSError) as problem:
            self.failure = str(problem)
        except Exception as error:
            import traceback

            self._agent.warn(traceback.format_exc())
            self.failure = f"{type(error).__name__}: {error}"

    async def _opening(self, prompt: UserMessage) -> list[Message]:
        await self._compact_if_due()
        agent, extra = self._agent, []
        agent.choice.record_thinking()
        if agent.hooks.has("before_agent_start"):
            with contextlib.suppress(Aborted):
                event = await self.abort.guard(
                    lambda: agent.hooks.through("before_agent_start", prompt=text_of(prompt["content"]))
                )
                self._system, extra = event.get("systemPrompt"), event.get("messages", [])
        return [*agent.briefing.update(), prompt, *extra]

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
        return await self._agent.briefing.request(model, thinking, self._system)

    async def between_turns(self) -> list[Message]:
        await self._compact_if_due()
        return self._agent.briefing.update()


def _failure(reply: AssistantMessage) -> str | None:
    if reply["stopReason"] == "length":
        return "the answer was cut off at the model's output limit"
    return reply.get("errorMessage", "the request failed") if reply["stopReason"] == "error" else None
