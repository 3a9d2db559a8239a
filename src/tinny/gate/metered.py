"""Meter one HTTP exchange with a model."""

from __future__ import annotations

import contextlib
import select
import threading
from collections.abc import Callable

from tinny.gate.asking import Ask, read_ask, request_body
from tinny.gate.charge import WAIT_SECONDS, Charge, retry_seconds
from tinny.gate.codings import MAX_BODY_BYTES, Decoder
from tinny.gate.exchange import Peer, Watcher
from tinny.gate.line import HANG_UP, SILENCE_SECONDS, Line
from tinny.gate.messages import Head
from tinny.gate.model_paths import surely_asks_model
from tinny.gate.rules import Refusal
from tinny.gate.tally import ReplyReader

_LARGE_BYTES = 4 << 20
_unpacking = threading.Lock()  # one at a time, since a small request can unpack to the limit


def pause_for(box: Line) -> Callable[[float], None]:
    """A wait that ends the request if the box hangs up."""
    poller = select.poll()
    poller.register(box.socket, HANG_UP)

    def pause(seconds: float) -> None:
        if poller.poll(seconds * 1000):
            raise ConnectionAbortedError("the box hung up")

    return pause


def _ask_in(request: Head, path: str, sent: bytes) -> Ask:
    try:
        data = Decoder(request).feed(sent)
    except ValueError as error:
        raise Refusal(415, f"the request cannot be metered: {error}", "send it uncompressed") from None
    return read_ask(path, data, request_body(data) or {})


class MeteredExchange(Watcher):
    """The charge is settled before the box has the end of the reply, so its next request finds it in the accounts."""

    def __init__(self, inner: Watcher, box: Peer, large: threading.Semaphore) -> None:
        self._inner, self._box, self._large, self._pause = inner, box, large, pause_for(box.line)
        self._charge: Charge | None = None
        self._reader: ReplyReader | None = None
        self._sent = self._is_large = False

    def take_ask(self, request: Head, path: str, *, model_host: bool) -> Ask | None:
        """Read the whole request, and leave it to be sent on. None if it is not for a model after all."""
        box = self._box
        if request.chunked or int(request.own.get(b"content-length", 0)) > _LARGE_BYTES:
            while not self._large.acquire(timeout=WAIT_SECONDS):
                self._pause(0)
            self._is_large = True
        if request.value(b"expect"):
            request.drop(b"expect")
            box.line.send_all(b"" if request.old else b"HTTP/1.1 100 Continue\r\n\r\n")
        too_large = Refusal(413, f"a request to a model is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
        sent = box.whole_body(request, MAX_BODY_BYTES, too_large, SILENCE_SECONDS)
        box.messages.events.extendleft((None, sent))
        with _unpacking if request.value(b"content-encoding") else contextlib.nullcontext():
            ask = _ask_in(request, path, sent)
        return ask if ask.model or model_host or surely_asks_model(path) else None

    def admit(self, charge: Charge) -> None:
        charge.admit(self._pause)
        self._charge = charge

    def request_body(self, piece: bytes) -> bytes:
        self._sent = True
        return self._inner.request_body(piece)

    def reply_head(self, head: Head) -> None:
        if (charge := self._charge) and head.status >= 200:
            self._make_room()
            charge.status = head.status
            charge.retry_after = retry_seconds(head.value(b"retry-after").decode("latin-1"))
            self._reader = ReplyReader(head, charge.tally)
            if head.status >= 300:
                charge.settle()
        self._inner.reply_head(head)

    def reply_body(self, piece: bytes, *, last: bool) -> bytes:
        if self._reader and self._charge:
            self._reader.feed(piece, last=last)
            if last or self._charge.tally.done:
                self._reader = None
                self._charge.settle(ended=True)
        return self._inner.reply_body(piece, last=last)

    def close(self) -> None:
        self._make_room()
        if self._charge:
            self._charge.settle(sent=self._sent, abandoned=self._has_hung_up())
        self._inner.close()

    def _make_room(self) -> None:
        if self._is_large:
            self._is_large = False
            self._large.release()

    def _has_hung_up(self) -> bool:
        try:
            self._pause(0)
        except ConnectionAbortedError:
            return True
        return False
