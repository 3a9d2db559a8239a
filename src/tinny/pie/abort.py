"""Aborting cancels only the step that is waiting, so the code around it can still close its events and entries."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Aborted(Exception):
    pass


class Abort:
    def __init__(self) -> None:
        self.requested = False
        self._steps: set[asyncio.Future[Any]] = set()

    def request(self) -> None:
        if not self.requested:  # a second cancellation would interrupt the steps' own cleaning up
            self.requested = True
            for step in self._steps:
                step.cancel()

    async def guard(self, start: Callable[[], Awaitable[T]]) -> T:
        """Run one step. Raises `Aborted` once an abort has ended it, or if one came first."""
        if self.requested:
            raise Aborted
        step = asyncio.ensure_future(start())
        self._steps.add(step)
        try:
            return await step
        except asyncio.CancelledError as cancelled:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            raise Aborted(*cancelled.args) from None
        finally:
            self._steps.discard(step)
