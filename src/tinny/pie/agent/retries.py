"""Whether a failed request is sent again, and after how long."""

from __future__ import annotations

import asyncio
import contextlib
from typing import TYPE_CHECKING

from tinny.pie.abort import Abort, Aborted
from tinny.pie.context.settings import Settings
from tinny.pie.messages import AssistantMessage
from tinny.pie.models.protocol import Failure

if TYPE_CHECKING:
    from tinny.pie.events import RetryStart


def plan_retry(settings: Settings, reply: AssistantMessage, failure: Failure | None, attempt: int) -> RetryStart | None:
    """The event that announces retry number `attempt`, or None if there is to be none."""
    rules = settings["retry"]
    most = (rules["maxRetries"] if rules["enabled"] else 0) + rules["provider"]["maxRetries"]
    if not (failure and failure.retry) or failure.overflow or attempt > most:
        return None
    asked = (failure.retry_after or 0) * 1000
    if 0 < rules["provider"]["maxRetryDelayMs"] < asked:
        return None
    backoff = min(rules["baseDelayMs"] * 2 ** min(attempt - 1, 64), rules["maxAgentDelayMs"])
    return {
        "type": "auto_retry_start",
        "attempt": attempt,
        "maxAttempts": most,
        "delayMs": round(max(backoff, asked)),
        "errorMessage": reply.get("errorMessage", ""),
    }


class Pause:
    """The wait before a retry, which can be called off without aborting anything else."""

    def __init__(self) -> None:
        self._abort = Abort()

    async def wait(self, milliseconds: int) -> bool:
        """Whether it ran its course."""
        self._abort = Abort()
        with contextlib.suppress(Aborted):
            await self._abort.guard(lambda: asyncio.sleep(milliseconds / 1000))
        return not self._abort.requested

    def call_off(self) -> None:
        self._abort.request()
