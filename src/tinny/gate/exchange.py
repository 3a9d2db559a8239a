"""Carry one HTTP request to a server and its reply back, each piece as soon as it arrives."""

from __future__ import annotations

import time
from collections.abc import Callable

from tinny.gate.activity import Talk
from tinny.gate.line import Flow, Line, pump
from tinny.gate.messages import Head, Messages, as_chunks
from tinny.gate.rules import Refusal


class Peer:
    """A line on which HTTP is spoken."""

    def __init__(self, line: Line, *, requests: bool) -> None:
        self.line = line
        self.messages = Messages(requests=requests)
        self.ended = False

    def receive(self) -> bool:
        """Parse what has arrived. False if there was nothing."""
        if self.messages.error:
            raise self.messages.error
        data = self.read_raw()
        if data:
            self.messages.feed(data)
        return bool(data)

    def read_raw(self) -> bytes | None:
        data, self.messages.rest = self.messages.rest or self.line.read(), b""
        self.ended = data == b""
        return data

    def take_head(self) -> Head | None:
        events = self.messages.events
        while events or self.receive():
            if events and isinstance(event := events.popleft(), Head):
                return event
        return None

    def wait_for_head(self, seconds: float) -> Head | None:
        """None if the other side has closed."""
        deadline = time.monotonic() + seconds
        while (head := self.take_head()) is None and not self.ended:
            self.line.wait(deadline - time.monotonic())
        return head

    def whole_body(self, head: Head, limit: int, too_large: Refusal, seconds: float) -> bytes:
        body, deadline = bytearray(), time.monotonic() + seconds
        until_close = bool(head.status) and not head.chunked and b"content-length" not in head.own
        while True:
            piece, last = self.messages.take_body()
            body += piece
            if max(len(body), int(head.own.get(b"content-length", 0))) > limit:
                raise too_large
            if last or (self.ended and until_close):
                return bytes(body)
            if self.ended:
                raise ConnectionResetError("a message was cut short")
            if not self.receive() and not self.ended:
                self.line.wait(deadline - time.monotonic())

    def is_idle(self) -> bool:
        """Whether it is still open, and has said nothing unasked."""
        self.line.readable = True
        try:
            return not self.messages.events and not self.messages.error and self.read_raw() is None
        except OSError:
            return False


class Watcher:
    """Sees, and may change, all that passes in one exchange. This one changes nothing."""

    def request_body(self, piece: bytes) -> bytes:
        return piece

    def upgraded(self, flow: Flow) -> Flow:
        """What the box says in a new protocol. The server's side of that goes to `reply_body`."""
        return flow

    def reply_head(self, head: Head) -> None:
        pass

    def reply_body(self, piece: bytes, *, last: bool) -> bytes:
        """The length of the whole body must stay the same."""
        return piece

    def close(self) -> None:
        """The exchange is over, however it ended."""


class Exchange:
    def __init__(self, box: Peer, request: Head, watcher: Watcher, on_reply: Callable[[int], None]) -> None:
        self._box, self._request, self._watcher, self._on_reply = box, request, watcher, on_reply
        self.answered = False  # from then on, a failure can only be shown by cutting the connection
        self.box_reusable = self.server_reusable = False
        self._upgraded = False

    def run(self, server: Peer, encoded_head: bytes, talk: Talk | None) -> None:
        box = self._box
        if not pump(box.line, server.line, self._upward(encoded_head), self._downward(server)):
            self.box_reusable = self.server_reusable = False
        elif self._upgraded:
            pump(box.line, server.line, self._watcher.upgraded(self._raw_upward()), self._raw_downward(server, talk))

    def _upward(self, start: bytes) -> Flow:
        box, chunked = self._box, self._request.chunked
        while True:
            piece, last = box.messages.take_body()
            piece = self._watcher.request_body(piece) if piece else piece
            yield start + (as_chunks(piece, last=last) if chunked else piece)
            start = b""
            if last:
                return
            while not box.receive():
                if box.ended:
                    raise ConnectionAbortedError("the box hung up")
                yield None

    def _downward(self, server: Peer) -> Flow:
        request = self._request
        while True:
            while (reply := server.take_head()) is None:
                if server.ended:
                    raise ConnectionResetError("it closed the connection without a reply")
                yield None
            self._watcher.reply_head(reply)
            status_line = b"HTTP/1.1 %03d %b\r\n" % (reply.status, reply.text)
            if reply.status >= 200 or reply.status == 101:
                break
            if not request.old:
                yield reply.encode(status_line, b"", chunked=False)
        if reply.status == 101 and not request.upgrade:
            raise Refusal(502, "the server switched protocols unasked")
        self._on_reply(reply.status)
        self.answered = True
        if reply.status == 101:
            self._upgraded = reply.upgrade = True
            yield reply.encode(status_line, b"", chunked=False)
            return
        empty = request.method == b"HEAD" or reply.status in (204, 304)
        chunked = reply.chunked and not request.old and not empty
        until_close = not (empty or reply.chunked or b"content-length" in reply.own)
        keep = request.keep_alive and not until_close and (empty or chunked or not reply.chunked)
        connection = b"Connection: keep-alive\r\n" if keep else b"Connection: close\r\n"
        start = reply.encode(status_line, connection, chunked=chunked)
        if empty:
            server.messages.restart()  # llhttp would wait for the body that the headers describe
            yield start
        else:
            yield from self._reply_body(server, start, chunked=chunked, until_close=until_close)
        self.box_reusable, self.server_reusable = keep, reply.keep_alive and not until_close

    def _reply_body(self, server: Peer, start: bytes, *, chunked: bool, until_close: bool) -> Flow:
        while True:
            piece, last = server.messages.take_body()
            if server.ended and not last and not until_close:
                raise ConnectionResetError("it closed the connection in the middle of a reply")
            last = last or server.ended
            piece = self._watcher.reply_body(piece, last=last)
            yield start + (as_chunks(piece, last=last) if chunked else piece)
            start = b""
            if last:
                return
            while not server.receive() and not server.ended:
                yield None

    def _raw_upward(self) -> Flow:
        while (data := self._box.read_raw()) != b"":
            yield data

    def _raw_downward(self, server: Peer, talk: Talk | None) -> Flow:
        while (data := server.read_raw()) != b"":
            if talk and data:
                talk.moved_at = time.time()
            yield data and self._watcher.reply_body(data, last=False)
        yield self._watcher.reply_body(b"", last=True)
