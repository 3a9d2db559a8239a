"""Runs compactions and branch summaries, with their events, retries and aborts."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from tinny.base.problem import Problem
from tinny.pie.abort import Abort, Aborted
from tinny.pie.agent.retries import plan_retry
from tinny.pie.messages import AssistantMessage, Json, UserMessage, now_ms, text_block
from tinny.pie.models import apis
from tinny.pie.models.patterns import full_name
from tinny.pie.session import compaction
from tinny.pie.session.tokens import estimate_tokens

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.events import CompactionReason, Event


class Compactor:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._abort: Abort | None = None
        self.idle = asyncio.Event()
        self.idle.set()

    @property
    def is_busy(self) -> bool:
        return self._abort is not None

    def abort(self) -> None:
        if self._abort:
            self._abort.request()

    def is_due(self) -> bool:
        window, context = self._agent.choice.required()["contextWindow"], self._agent.session.context()
        return self._agent.settings["compaction.enabled"] and compaction.is_due(context, window, self._limit("reserve"))

    async def automatic(self, reason: CompactionReason, *, will_retry: bool = False) -> bool:
        """Whether it compacted. A failure shows in the events, and the run goes on without it."""
        if self._plan() is None:
            return False
        try:
            await self.compact(reason, will_retry=will_retry)
        except Problem:
            return False
        return True

    async def compact(self, reason: CompactionReason, focus: str | None = None, *, will_retry: bool = False) -> Json:
        agent = self._agent
        ending: Any = {"type": "compaction_end", "reason": reason, "aborted": False, "willRetry": False}
        with self._busy() as abort:
            agent.emit({"type": "compaction_start", "reason": reason})
            try:
                result, given = await abort.guard(lambda: self._summary(reason, focus))
                agent.session.append_compaction(result, from_hook=given)
                result["estimatedTokensAfter"] = sum(map(estimate_tokens, agent.messages))
                ending |= {"result": result, "willRetry": will_retry}
                return result
            except Aborted:
                ending["aborted"] = True
                raise Problem("aborted", "Compaction cancelled", fix="start it again") from None
            except asyncio.CancelledError:
                ending["aborted"] = True
                raise
            except Problem as problem:
                ending["errorMessage"] = f"Compaction failed: {problem.message}"
                raise
            finally:
                agent.emit(ending)

    async def summarise_branch(self, target: str | None, focus: str | None) -> Json | None:
        """Of what a move to `target` leaves behind, if that is anything. Raises `Aborted`."""
        if not (plan := compaction.plan_branch_summary(self._agent.session, target)):
            return None
        ask, window = partial(self._ask, {"source": "branchSummary"}), self._agent.choice.required()["contextWindow"]
        with self._busy() as abort:
            return await abort.guard(lambda: compaction.summarise_branch(plan, ask, focus, window))

    @contextlib.contextmanager
    def _busy(self) -> Iterator[Abort]:
        self.require_idle()
        self._abort = Abort()
        self.idle.clear()
        try:
            yield self._abort
        finally:
            self._abort = None
            self.idle.set()

    def require_idle(self) -> None:
        if self.is_busy:
            raise Problem("compacting", "A summary is being written", fix="wait for it to end, or abort it")

    def _limit(self, name: str) -> int:
        model, settings = self._agent.choice.required(), self._agent.settings["compaction"]
        with contextlib.suppress(LookupError, TypeError, ValueError):
            return int(settings["modelOverrides"][full_name(model)][f"{name}Tokens"])
        return int(settings[f"{name}Tokens"])

    def _plan(self) -> compaction.Plan | None:
        return compaction.plan_compaction(self._agent.session.context(), self._limit("keepRecent"))

    async def _summary(self, reason: CompactionReason, focus: str | None) -> tuple[Json, bool]:
        """With whether a hook wrote it."""
        if not (plan := self._plan()):
            raise Problem("nothing_to_compact", "Nothing to compact", fix="carry on until the session is longer")
        kept = {"firstKeptEntryId": plan.first_kept, "tokensBefore": plan.tokens_before}
        cut = {
            "messagesToSummarize": plan.history,
            "turnPrefixMessages": plan.turn_start,
            "previousSummary": plan.previous,
        }
        verdict = await self._agent.hooks.through(
            "session_before_compact", reason=reason, customInstructions=focus, preparation=kept | cut
        )
        if verdict.get("cancel"):
            raise Aborted
        if given := verdict.get("compaction"):
            return kept | given, True
        ask = partial(self._ask, {"source": "compaction", "reason": reason})
        return await compaction.compact(plan, ask, focus, self._agent.choice.required()["contextWindow"]), False

    async def _ask(self, source: Json, system: str, text: str) -> AssistantMessage:
        agent, model = self._agent, self._agent.choice.required()
        question: UserMessage = {"role": "user", "content": [text_block(text)], "timestamp": now_ms()}
        for attempt in count(1):
            request = await agent.briefing.bare_request(model, agent.choice.thinking, system, [question])
            failure = await apis.stream(request, reply := apis.new_reply(model), lambda event: None)
            if not (retry := plan_retry(agent.settings, reply, failure, attempt)):
                break
            agent.emit({**retry, "type": "summarization_retry_scheduled"})
            await asyncio.sleep(retry["delayMs"] / 1000)
            agent.emit(cast("Event", {"type": "summarization_retry_attempt_start", **source}))
        if attempt > 1:
            agent.emit({"type": "summarization_retry_finished"})
        return reply
