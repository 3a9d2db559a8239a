"""Turn bytes into HTTP/1 heads and bodies, with llhttp, and back. Nothing here does I/O."""

from __future__ import annotations

from collections import deque

import httptools

from tinny.gate.rules import Refusal

MAX_HEAD_BYTES = 128 << 10
_LAST_CHUNK = b"0\r\n\r\n"

# These describe one connection, so the gate writes its own.
_OWN_HEADERS = frozenset(
    b"connection content-length host http2-settings keep-alive proxy-authorization proxy-connection te "
    b"transfer-encoding upgrade".split()
)

Headers = list[tuple[bytes, bytes]]


class Head:
    """The start of a request or a reply."""

    __slots__ = ("headers", "keep_alive", "method", "old", "own", "size", "status", "text", "upgrade")

    def __init__(self) -> None:
        self.method, self.status = b"", 0
        self.text = b""  # a request's target or a reply's reason
        self.headers: Headers = []
        self.own: dict[bytes, bytes] = {}  # by lower-case name
        self.keep_alive = self.upgrade = self.old = False  # old: HTTP/1.0
        self.size = 0

    @property
    def chunked(self) -> bool:
        return b"transfer-encoding" in self.own

    def value(self, name: bytes) -> bytes:
        """Of a header that is not the gate's own. `name` is in lower case."""
        return b", ".join(value.strip() for each, value in self.headers if each.lower() == name)

    def drop(self, name: bytes) -> None:
        self.headers = [header for header in self.headers if header[0].lower() != name]

    def encode(self, first_line: bytes, own_lines: bytes, *, chunked: bool) -> bytes:
        if chunked:
            own_lines += b"Transfer-Encoding: chunked\r\n"
        elif (length := self.own.get(b"content-length")) is not None:
            own_lines += b"Content-Length: %b\r\n" % length
        if self.upgrade:
            own_lines += b"Connection: Upgrade\r\nUpgrade: %b\r\n" % self.own.get(b"upgrade", b"")
        return b"".join([first_line, own_lines, *[b"%b: %b\r\n" % header for header in self.headers], b"\r\n"])


def as_chunks(piece: bytes, *, last: bool) -> bytes:
    chunk = b"%x\r\n%b\r\n" % (len(piece), piece) if piece else b""
    return chunk + _LAST_CHUNK if last else chunk


class Messages:
    """One direction of a connection. `events` holds, for each message, a Head, pieces of its body, then None."""

    def __init__(self, *, requests: bool) -> None:
        self.events: deque[Head | bytes | None] = deque()
        self.rest = b""  # what followed a head that asked to leave HTTP
        self.error: Refusal | None = None  # what comes after the last event
        self._requests = requests
        self.restart()

    def restart(self) -> None:
        self.events.clear()
        self.error = None
        self._new_parser()

    def close(self) -> None:
        del self._parser  # it points back here, and the collector would leave both in memory for long

    def _new_parser(self) -> None:
        self._parser = (httptools.HttpRequestParser if self._requests else httptools.HttpResponseParser)(self)
        self._head = Head()
        self._in_body = False
        self._fruitless = 0

    def feed(self, data: bytes) -> None:
        before = len(self.events)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._leave_http(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            self.error = self.error or self._fault(400, f"is not valid HTTP/1 ({error})")
        self._fruitless = self._fruitless + len(data) if len(self.events) == before else 0
        if self._fruitless > MAX_HEAD_BYTES:
            self.error = self._too_large()

    def take_body(self) -> tuple[bytes, bool]:
        """As much of the current body as has arrived, and whether that is all of it."""
        pieces: list[bytes] = []
        while self.events:
            piece = self.events.popleft()
            if not isinstance(piece, bytes):
                return b"".join(pieces), True
            pieces.append(piece)
        return b"".join(pieces), False

    def _leave_http(self, rest: bytes) -> None:
        head = self.events[-2]
        assert isinstance(head, Head)
        self._new_parser()
        has_body = head.chunked or int(head.own.get(b"content-length", 0))
        if self._requests and head.method != b"CONNECT" and (has_body or b"h2c" in head.own[b"upgrade"].lower()):
            # An offer that the gate declines. llhttp has skipped the body, so a fresh parser is led up to it.
            head.upgrade = False
            self._parser.feed_data(head.encode(b"POST / HTTP/1.1\r\n", b"", chunked=head.chunked))
            while self.events[-1] is not head:
                self.events.pop()
            if not has_body:
                self.events.append(None)
        self.rest = rest

    def _fault(self, status: int, what: str) -> Refusal:
        return Refusal(status, f"the request {what}") if self._requests else Refusal(502, f"the reply {what}")

    def _too_large(self) -> Refusal:
        return self._fault(431, f"has more than {MAX_HEAD_BYTES >> 10} KiB of headers")

    # llhttp calls these.

    def on_url(self, piece: bytes) -> None:
        self._head.text += piece

    on_status = on_url

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._in_body:
            return  # a trailer, which could carry a header past the gate's checks
        head, lower = self._head, name.lower()
        head.size += len(name) + len(value) + 4
        if lower not in _OWN_HEADERS:
            head.headers.append((name, value))
        elif lower == b"transfer-encoding" and (lower in head.own or value.strip().lower() != b"chunked"):
            self.error = self._fault(400, "has a transfer coding other than chunked")
            raise self.error
        elif lower == b"content-length":  # llhttp takes any number of leading zeros, and `int` does not
            head.own[lower] = value.strip().lstrip(b"0") or b"0"
        else:
            head.own[lower] = value.strip()

    def on_headers_complete(self) -> None:
        head, parser = self._head, self._parser
        if head.size + len(head.text) > MAX_HEAD_BYTES:
            self.error = self._too_large()
            raise self.error
        if isinstance(parser, httptools.HttpRequestParser):
            head.method, head.old = parser.get_method(), parser.get_http_version() != "1.1"
        else:
            head.status = parser.get_status_code()
        head.keep_alive, head.upgrade = parser.should_keep_alive(), parser.should_upgrade()
        self._in_body = True
        self.events.append(head)

    def on_body(self, piece: bytes) -> None:
        self.events.append(piece)

    def on_message_complete(self) -> None:
        self._head, self._in_body = Head(), False
        self.events.append(None)
