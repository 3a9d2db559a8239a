"""Meter a WebSocket of the Responses API, on which each `response.create` message is a request."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from tinny.base.untrusted_json import json_or_none
from tinny.gate.asking import Ask, read_ask, request_body
from tinny.gate.charge import Charge, retry_seconds
from tinny.gate.codings import MAX_BODY_BYTES
from tinny.gate.exchange import Watcher
from tinny.gate.frames import Frames, Message
from tinny.gate.line import Flow
from tinny.gate.messages import Head
from tinny.gate.rules import Refusal


class MeteredSocket(Watcher):
    """The gate has taken the offer of compression out of the handshake, so both sides speak plainly."""

    def __init__(
        self, inner: Watcher, path: str, new_charge: Callable[[Ask], Charge], pause: Callable[[float], None]
    ) -> None:
        self._inner, self._new_charge, self._pause = inner, new_charge, pause
        self._last = Ask(path, "", 0)
        self._replies: Frames | None = None
        self._lanes: dict[str, deque[Charge]] = {}  # replies come in order within a lane
        self._waiting: tuple[Charge, str] | None = None

    def upgraded(self, flow: Flow) -> Flow:
        frames, queue, queued = Frames(), deque[Message](), 0
        for data in flow:
            queue += _read(frames, data or b"")
            if (queued := (queued if len(queue) > 1 else 0) + len(data or b"")) > MAX_BODY_BYTES:
                raise Refusal(413, "too many messages wait for their turn at a model")
            while queue and self._admit(queue[0]):
                yield queue.popleft().raw
            yield data and b""

    def reply_head(self, head: Head) -> None:
        self._replies = Frames() if head.status == 101 else None
        self._inner.reply_head(head)

    def reply_body(self, piece: bytes, *, last: bool) -> bytes:
        for message in _read(self._replies, piece) if self._replies else ():
            if message.data and isinstance(event := json_or_none(text := message.data.decode(errors="replace")), dict):
                self._count(text, event)
        return self._inner.reply_body(piece, last=last)

    def close(self) -> None:
        for lane in self._lanes.values():
            for charge in lane:
                charge.settle()

    def _admit(self, message: Message) -> bool:
        if message.data is None:
            return True
        if not self._waiting:
            if (body := request_body(message.data)) is None:
                raise Refusal(400, "a message to a model is not a JSON object, so it cannot be metered")
            if body.get("type") != "response.create":
                return True
            ask = read_ask(self._last.path, message.data, body)
            self._last = ask.replace(model=ask.model or self._last.model)
            self._waiting = self._new_charge(self._last), _lane_of(body)
        charge, lane = self._waiting
        # This thread also reads the replies that it may be waiting for.
        if not charge.admit(None if self._lanes else self._pause):
            return False
        self._lanes.setdefault(lane, deque()).append(charge)
        self._waiting = None
        return True

    def _count(self, text: str, event: dict[str, Any]) -> None:
        name, kind = _lane_of(event), event.get("type")
        if name not in self._lanes:
            if kind != "response.created":
                return
            self._lanes[name] = deque([self._new_charge(self._last)])  # one that the server began by itself
            self._lanes[name][0].begin()
        charge = (lane := self._lanes[name])[0]
        charge.status = 200
        if kind == "error":
            status, headers = event.get("status"), event.get("headers")
            charge.status = status if type(status) is int and 400 <= status < 600 else 400
            charge.retry_after = (
                retry_seconds(str(headers.get("retry-after", ""))) if isinstance(headers, dict) else None
            )
        else:
            charge.tally.take(text)
        if kind == "error" or charge.tally.done:
            lane.popleft().settle(ended=True)
            if not lane:
                del self._lanes[name]


def _lane_of(message: dict[str, Any]) -> str:
    return str(message.get("stream_id") or "")


def _read(frames: Frames, data: bytes) -> list[Message]:
    try:
        return frames.feed(data)
    except ValueError as error:
        raise Refusal(400, f"a WebSocket to a model cannot be metered: {error}") from None
