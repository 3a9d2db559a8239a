"""Parse an HTTP/1.1 answer. It is plain Python, so that pie runs on any image with no compiled library."""

from __future__ import annotations

import re

MAX_HEAD = 256 << 10
_MAX_SIZE_LINE = 4096
_STATUS = re.compile(rb"HTTP/1\.([01]) ([1-5]\d\d)\b")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_CHUNK = re.compile(rb"(?:\r\n)?([0-9a-fA-F]{1,15})[ \t]*(?:;[^\r\n]*)?\r\n")
_TRAILERS = re.compile(rb"(?:[^\r\n]+\r\n)*+\r\n")


class Answer:
    """`feed` raises ValueError for what is not HTTP. `body` keeps what came before that."""

    def __init__(self) -> None:
        self.status = 0  # until the head is whole
        self.headers: dict[str, str] = {}
        self.body: list[bytes] = []
        self.is_whole = self.keeps_alive = False
        self._rest = b""
        self._chunked = self._in_trailers = False
        self._left: int | None = None  # bytes of the body or of the chunk; None: up to the connection's end

    def feed(self, data: bytes) -> None:
        data, self._rest = self._rest + data, b""
        while not self.status:
            if not b"HTTP/1.".startswith(data[:7]):
                raise ValueError("it has no status line")
            if not (end := _BLANK_LINE.search(data, 0, MAX_HEAD)):
                return self._keep(data, MAX_HEAD, "headers are")
            self._head(data[: end.start()])
            data = data[end.end() :]
        if self._chunked:
            self._chunks(data)
        elif self._left is None:
            self.body.append(data)
        else:
            self.body.append(data[: self._left])
            self.keeps_alive &= len(data) <= self._left
            self._left -= len(self.body[-1])
            self.is_whole = not self._left

    def _keep(self, data: bytes, limit: int, what: str) -> None:
        if len(data) > limit:
            raise ValueError(f"its {what} longer than {limit} bytes")
        self._rest = data

    def _head(self, head: bytes) -> None:
        first, *lines = head.split(b"\n")
        if not (found := _STATUS.match(first)):
            raise ValueError("it has no status line")
        if (status := int(found[2])) < 200:
            return
        fields = (line.decode("latin-1").partition(":") for line in lines)
        self.headers = {name.lower(): value.strip() for name, _, value in fields}
        if status in (204, 304):
            self._left = 0
        elif (codings := self.headers.get("transfer-encoding")) is not None:
            self._chunked = codings.lower().rpartition(",")[2].strip() == "chunked"
        elif (length := self.headers.get("content-length")) is not None:
            if not (length.isascii() and length.isdecimal()):
                raise ValueError("its length is no number")
            self._left = int(length)
        self.keeps_alive = found[1] == b"1" and "close" not in self.headers.get("connection", "").lower()
        self.status = status

    def _chunks(self, data: bytes) -> None:
        at = 0
        while not self._in_trailers:
            if self._left:
                self.body.append(piece := data[at : at + self._left])
                at, self._left = at + len(piece), self._left - len(piece)
                if self._left:
                    return
            if not (found := _CHUNK.match(data, at)):
                if b"\n" in data[at:].removeprefix(b"\r\n"):
                    raise ValueError("a chunk has no size")
                return self._keep(data[at:], _MAX_SIZE_LINE, "chunk's first line is")
            at, self._left = found.end(), int(found[1], 16)
            self._in_trailers = not self._left
        if end := _TRAILERS.match(data, at):
            self.is_whole = True
            self.keeps_alive &= end.end() == len(data)
        else:
            self._keep(data[at:], MAX_HEAD, "trailers are")
