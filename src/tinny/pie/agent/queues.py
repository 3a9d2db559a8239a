"""Messages that wait for a running agent: steering joins at the next turn, follow-ups when it would stop."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from tinny.pie.messages import CustomMessage, UserMessage, text_of

if TYPE_CHECKING:
    from tinny.pie.events import Emit

Kind = Literal["steering", "followUp"]
Queued = UserMessage | CustomMessage
Pace = Literal["all", "one-at-a-time"]


class Queues:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._waiting: dict[Kind, deque[Queued]] = {"steering": deque(), "followUp": deque()}
        self.for_next_run: list[CustomMessage] = []

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def texts(self) -> dict[Kind, list[str]]:
        return {
            kind: [text_of(one["content"]) for one in queue if one["role"] == "user"]
            for kind, queue in self._waiting.items()
        }

    def add(self, kind: Kind, message: Queued) -> None:
        self._waiting[kind].append(message)
        self._announce()

    def due(self, finished: bool) -> Kind:
        return "followUp" if finished and not self._waiting["steering"] else "steering"

    def take(self, kind: Kind, pace: Pace) -> Iterator[Queued]:
        while self._waiting[kind]:
            message = self._waiting[kind].popleft()
            self._announce()
            yield message
            if pace != "all":
                return

    def clear(self) -> dict[Kind, list[str]]:
        dropped = self.texts()
        for queue in self._waiting.values():
            queue.clear()
        self._announce()
        return dropped

    def _announce(self) -> None:
        texts = self.texts()
        self._emit({"type": "queue_update", "steering": texts["steering"], "followUp": texts["followUp"]})
