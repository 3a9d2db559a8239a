"""Meter one HTTP exchange with a model."""

from __future__ import annotations

import select
from collections.abc import Callable

from tinny.gate.asking import Ask, parsed, read_ask
from tinny.gate.charge import Charge, retry_seconds
from tinny.gate.codings import MAX_BODY_BYTES, Decoder
from tinny.gate.exchange import Peer, Watcher
from tinny.gate.line import HANG_UP, SILENCE_SECONDS, Line
from tinny.gate.messages import Head
from tinny.gate.model_paths import surely_asks_model
from tinny.gate.rules import Refusal
from tinny.gate.tally import ReplyReader


def take_ask(box: Peer, request: Head, path: str, *, model_host: bool) -> Ask | None:
    """Read the whole request, and leave it to be sent on. None if it is not for a model after all."""
    if request.value(b"expect"):
        request.drop(b"expect")
        box.line.send_all(b"" if request.old else b"HTTP/1.1 100 Continue\r\n\r\n")
    too_large = Refusal(413, f"a request to a model is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
    sent = box.whole_body(request, MAX_BODY_BYTES, too_large, SILENCE_SECONDS)
    box.messages.events.extendleft((None, sent))
    try:
        data = Decoder(request).feed(sent)
    except ValueError as error:
        raise Refusal(415, f"the request cannot be metered: {error}", "send it uncompressed") from None
    body = parsed(data)
    ask = read_ask(path, data, body if isinstance(body, dict) else {})
    return ask if ask.model or surely_asks_model(path) or (model_host and body is None) else None


def pause_for(box: Line) -> Callable[[float], None]:
    """A wait that ends the request if the box hangs up."""
    poller = select.poll()
    poller.register(box.socket, HANG_UP)

    def pause(seconds: float) -> None:
        if poller.poll(seconds * 1000):
            raise ConnectionAbortedError("the box hung up")

    return pause


class MeteredExchange(Watcher):
    """The charge is settled before the box has the end of the reply, so its next request finds it in the accounts."""

    def __init__(self, inner: Watcher, charge: Charge) -> None:
        self._inner, self._charge = inner, charge
        self._reader: ReplyReader | None = None
        self._sent = False

    def request_body(self, piece: bytes) -> bytes:
        self._sent = True
        return self._inner.request_body(piece)

    def reply_head(self, head: Head) -> None:
        charge = self._charge
        if head.status >= 200:
            charge.status = head.status
            charge.retry_after = retry_seconds(head.value(b"retry-after").decode("latin-1"))
            self._reader = ReplyReader(head, charge.tally)
        if head.status >= 300:
            charge.settle()
        self._inner.reply_head(head)

    def reply_body(self, piece: bytes, *, last: bool) -> bytes:
        if self._reader:
            self._reader.feed(piece, last=last)
            if last or self._charge.tally.done:
                self._reader = None
                self._charge.settle(ended=True)
        return self._inner.reply_body(piece, last=last)

    def close(self) -> None:
        self._charge.settle(sent=self._sent)
