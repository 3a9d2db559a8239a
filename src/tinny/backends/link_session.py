"""The host's half of a session in a linked box. To its client it is a socket like any other session's."""

from __future__ import annotations

import os
import select
import socket
import stat

from tinny.guest.link_frames import DATA, END, MESSAGE
from tinny.guest.link_loop import Channel, Loop
from tinny.guest.link_session import STDIN, TERMINAL
from tinny.guest.link_stream import Stream
from tinny.guest.wire import RECEIPT_BYTES, Wire, close_all, join_fields, split_fields

_MAX_EVENT = 64
_MAX_HELD_EVENTS = 1024


class HostSession(Channel):
    def __init__(self, loop: Loop, number: int, client: int) -> None:
        super().__init__(loop, number)
        self._client, self._held, self._handed = Wire(client), bytearray(), list[int]()
        self._outputs: list[Stream] = []
        self._input: _Input | None = None
        self._events: list[tuple[list[int], list[bytes]]] = []  # each with how much output must come first
        self._lent: list[socket.socket] = []  # macOS may empty a socket that only a message holds
        self._client.socket.setblocking(False)
        loop.watch(client, select.POLLIN, self._read)

    def _read(self, _: int) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._client.socket, 1 << 16, 4)  # type: ignore[arg-type]
        except BlockingIOError:
            return
        except OSError:
            data, descriptors = b"", []
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        self._handed += descriptors
        self._held += data
        try:
            while len(self._held) >= (end := 4 + int.from_bytes(self._held[:4], "big")):
                self._pass_on(split_fields(bytes(self._held[4:end])))
                del self._held[:end]
        except OSError:
            data = b""
        if not data:
            self._hang_up()

    def _pass_on(self, fields: list[bytes]) -> None:
        while self._lent:
            self._lent.pop().close()
        if fields == [b"linked"]:
            return self._client.send(b"yes")
        if fields == [b"terminal"]:
            ours, theirs = socket.socketpair()
            self._lent.append(theirs)
            self._outputs.append(Stream(self.loop, self.number + TERMINAL, ours.detach()))
            self._client.send(b"ok", descriptors=(theirs.fileno(),))
        elif fields[0] == b"start":
            fields[1] = self._take_pipes(fields[1].decode()).encode()
        self.loop.send(MESSAGE, self.number, join_fields(*fields))

    def _take_pipes(self, kinds: str) -> str:
        if kinds[1:] == "dd" and os.path.sameopenfile(*self._handed[-2:]):
            os.close(self._handed.pop())
            kinds = f"{kinds[:2]}1"
        for at, kind in enumerate(kinds):
            if kind == "d" and at == 0:
                self._input = _Input(self.loop, self.number + STDIN, self._handed.pop(0))
            elif kind == "d":
                self._outputs.append(Stream(self.loop, self.number + STDIN + at, self._handed.pop(0), reads=False))
        return kinds

    def receive(self, kind: int, body: bytes) -> None:
        if kind != MESSAGE or len(body) > _MAX_EVENT or len(self._events) >= _MAX_HELD_EVENTS:
            return self._hang_up()
        self._events.append(([stream.received for stream in self._outputs], split_fields(body)))
        for stream in self._outputs:
            stream.on_progress = self._report
        self._report()

    def _report(self) -> None:
        while self._events:
            marks, fields = self._events[0]
            if any(stream.writes and stream.written < mark for stream, mark in zip(self._outputs, marks, strict=False)):
                return
            del self._events[0]
            try:
                self._client.send(*fields)
            except OSError:
                return self._hang_up()

    def _hang_up(self) -> None:
        self.loop.send(END, self.number)
        self.close()

    def close(self) -> None:
        super().close()
        self.loop.unwatch(self._client.fileno())
        self._events.clear()
        self._client.close()
        for stream in (*self._outputs, *filter(None, [self._input])):
            stream.close()
        for lent in self._lent:
            lent.close()
        close_all(self._handed)
        self._handed.clear()


class _Input(Stream):
    """Stdin. If it is a socket, the guest's receipts go back on it until the session ends."""

    def __init__(self, loop: Loop, number: int, descriptor: int) -> None:
        self._receipts = 2 if stat.S_ISSOCK(os.fstat(descriptor).st_mode) else 0
        super().__init__(loop, number, descriptor, writes=bool(self._receipts))

    def receive(self, kind: int, body: bytes) -> None:
        if kind == DATA:
            if not self._receipts or len(body) != RECEIPT_BYTES:
                return
            self._receipts -= 1
        super().receive(kind, body)
