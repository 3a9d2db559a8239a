"""A session in a linked box: the process that serves it, and the pipes and terminal that stand for the host's.

The keeper's messages are those of `tinny.guest.session`, but `start` has a letter more for its streams: `1` is
the same pipe as stdout. The channels after the session's own are stdin, stdout, stderr and the terminal.
"""

from __future__ import annotations

import os
import select
import sys

from tinny.guest.link_frames import DATA, END, MESSAGE
from tinny.guest.link_loop import Channel, Loop
from tinny.guest.link_stream import Stream
from tinny.guest.session import NOT_EXECUTABLE, cannot_start
from tinny.guest.wire import RECEIPT_BYTES, Wire, close_all, input_pipe, join_fields, split_fields

STDIN, TERMINAL = 1, 4  # added to the session's number


class GuestSession(Channel):
    def __init__(self, loop: Loop, number: int, wire: Wire) -> None:
        super().__init__(loop, number)
        self._wire, self._outputs = wire, list[Stream]()
        self._input: _Input | None = None
        self._event: list[bytes] = []  # held back until the output that came before it has been sent
        loop.watch(wire.fileno(), select.POLLIN, self._on_event)

    def receive(self, kind: int, body: bytes) -> None:
        if kind != MESSAGE:
            return self.close()
        fields, handed = split_fields(body), list[int]()
        try:
            if fields[0] == b"start":
                self._make_pipes(fields[1].decode(), handed)
                fields[1] = fields[1].replace(b"1", b"d")
            self._wire.send(*fields, descriptors=handed)
            if fields[0] == b"terminal":
                self._outputs.append(Stream(self.loop, self.number + TERMINAL, self._wire.receive()[1][0]))
        except OSError:
            self._hang_up()
        finally:
            close_all(handed)

    def _make_pipes(self, kinds: str, handed: list[int]) -> None:
        for at, kind in enumerate(kinds):
            if kind == "1":
                handed.append(os.dup(handed[-1]))
            elif kind == "d" and at == 0:
                self._input = _Input(self.loop, self.number + STDIN)
                handed.append(os.dup(self._input.theirs))
            elif kind == "d":
                ours, theirs = os.pipe()
                handed.append(theirs)
                self._outputs.append(Stream(self.loop, self.number + STDIN + at, ours, writes=False))

    def _on_event(self, _: int) -> None:
        self.loop.unwatch(self._wire.fileno())
        try:
            event = self._wire.receive()[0]
        except OSError:
            return self._hang_up()
        for stream in self._outputs:
            stream.drain()
            stream.on_progress = self._report
        self._event = event
        self._report()

    def _report(self) -> None:
        if self._event and not any(stream.undrained for stream in self._outputs):
            if self._input and self._event[0] == b"exited":
                self._input.send_receipt()
            self.loop.send(MESSAGE, self.number, join_fields(*self._event))
            self._event = []
            self.loop.watch(self._wire.fileno(), select.POLLIN, self._on_event)

    def _hang_up(self) -> None:
        self.loop.send(END, self.number)
        self.close()

    def close(self) -> None:
        super().close()
        self.loop.unwatch(self._wire.fileno())
        self._wire.close()
        for stream in self._outputs:
            stream.close()
        if self._input:
            self._input.close()


class RefusedSession(Channel):
    """One for which no process could be made. Its command fails as a command does, so every client can say why."""

    def __init__(self, loop: Loop, number: int, error: OSError) -> None:
        super().__init__(loop, number)
        self._reason = cannot_start(error).encode()

    def receive(self, kind: int, body: bytes) -> None:
        if kind != MESSAGE:
            return self.close()
        if (fields := split_fields(body))[0] != b"start":
            return
        stdin, stderr = fields[1][:1], fields[1][2:]
        if stdin == b"d":
            self.loop.send(DATA, self.number + STDIN, bytes(RECEIPT_BYTES))
        if channel := {b"1": STDIN + 1, b"d": STDIN + 2, b"t": TERMINAL}.get(stderr):
            self.loop.send(DATA, self.number + channel, self._reason + (b"\r\n" if stderr == b"t" else b"\n"))
        self.loop.send(MESSAGE, self.number, join_fields("exited", NOT_EXECUTABLE))


class _Input:
    """The command's stdin. A receipt says how much of it was read: once the first bytes have been, and at the end."""

    def __init__(self, loop: Loop, number: int) -> None:
        self.theirs, ours = input_pipe()
        self._stream = Stream(loop, number, ours, reads=False)
        self._stream.on_progress = self._look
        self._wait = 0.001

    def _unread(self) -> int:
        import fcntl
        import termios

        return int.from_bytes(fcntl.ioctl(self.theirs, termios.FIONREAD, bytes(4)), sys.byteorder)

    def _look(self) -> None:
        """No kernel but Linux itself can wake us when a pipe becomes empty, so look, ever more rarely."""
        if self._stream.written and self._stream.writes:
            self._stream.on_progress = None
            if self._unread():
                self._wait = min(1.0, self._wait * 1.1)
                self._stream.loop.after(self._wait, self._look)
            else:
                self.send_receipt()

    def send_receipt(self) -> None:
        self._stream.say(max(0, self._stream.written - self._unread()).to_bytes(RECEIPT_BYTES, "big"))

    def close(self) -> None:
        self._stream.close()
        os.close(self.theirs)
