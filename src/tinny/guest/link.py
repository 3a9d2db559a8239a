"""Process 1 of a box that the keeper reaches by its stdin and stdout alone. It ends when its stdin does.

The keeper opens a channel with one of these. All but `session` are answered on it with `ok` or `error TEXT`.

seed HOME (PATH ACTION CONTENT)...   prepare the home
clock                                answer `ok SECONDS`, the time in the box
listen PORT                          open a channel, with the port as its body, for each connection to it
dial PORT                            after `ok`, the channel is that connection
session                              see `tinny.guest.link_session`
"""

from __future__ import annotations

import _socket
import errno
import os
import resource
import select
import time

from tinny.guest.link_frames import DATA, FIRST_ACCEPTED, OPEN
from tinny.guest.link_loop import Loop
from tinny.guest.link_session import GuestSession, RefusedSession
from tinny.guest.link_stream import Stream, refuse
from tinny.guest.seed import plant_all
from tinny.guest.session import serve_session
from tinny.guest.signals import signal
from tinny.guest.wire import (
    LOOPBACKS,
    MAX_REQUEST,
    Wire,
    join_fields,
    listen_on_loopback,
    sized,
    split_fields,
    wire_pair,
)

_PR_SET_DUMPABLE = 4


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 never gets a signal that it does not handle
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps orphans for us
    if os.isatty(0):  # a serial port
        import tty

        tty.setraw(0)
    guest = _Guest(os.dup(0), os.dup(1))
    for number in (0, 1):
        os.dup2(null := os.open(os.devnull, os.O_RDWR), number)
        os.close(null)
    _forbid_tracing()
    try:
        while True:
            guest.loop.step()
    except OSError:
        os._exit(0)


def _forbid_tracing() -> None:
    """Commands run as the same user. One that stopped this process would outlive a keeper that was killed."""
    try:
        import _ctypes  # `ctypes` takes 5 ms more to import
    except ImportError:
        return

    class Function(_ctypes.CFuncPtr):
        _flags_ = _ctypes.FUNCFLAG_CDECL

    class Library:
        _handle = _ctypes.dlopen(None)  # type: ignore[arg-type, unused-ignore]

    Function(("prctl", Library))(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # type: ignore[arg-type]


class _Guest:
    def __init__(self, source: int, sink: int) -> None:
        self.loop = Loop(MAX_REQUEST, self._open)
        self.loop.attach(source, sink)
        self._accepted = FIRST_ACCEPTED
        self._limits = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard), hard))

    def _open(self, number: int, body: bytes) -> None:
        verb, *arguments = split_fields(body)
        try:
            if verb == b"session":
                self._begin_session(number)
            elif verb == b"clock":
                self._conclude(number, "ok", str(int(time.time())))
            elif verb == b"dial":
                self._dial(number, int(arguments[0]), 0)
            elif verb == b"seed":
                plant_all(arguments)
                self._conclude(number, "ok")
            else:
                self._listen(int(arguments[0]))
                self._conclude(number, "ok")
        except OSError as error:
            self._conclude(number, "error", str(error))

    def _conclude(self, number: int, *answer: str) -> None:
        self.loop.send(DATA, number, sized(join_fields(*answer)))
        refuse(self.loop, number)

    def _begin_session(self, number: int) -> None:
        try:
            GuestSession(self.loop, number, self._fork_session())
        except OSError as error:
            RefusedSession(self.loop, number, error)

    def _fork_session(self) -> Wire:
        ours, theirs = wire_pair()
        try:
            if os.fork() == 0:
                try:
                    os.dup2(theirs, 3, inheritable=False)
                    os.closerange(4, max(map(int, os.listdir("/proc/self/fd"))) + 1)
                    resource.setrlimit(resource.RLIMIT_NOFILE, self._limits)
                    serve_session(Wire(3))
                finally:
                    os._exit(0)
        finally:
            os.close(theirs)
        return ours

    def _listen(self, port: int) -> None:
        for listener in listen_on_loopback(_socket.socket, port):
            listener.setblocking(False)
            self._await_callers(listener, port)

    def _await_callers(self, listener: _socket.socket, port: int) -> None:
        def accept(_: int) -> None:
            try:
                caller = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            except OSError:  # out of descriptors, most likely
                self.loop.unwatch(listener.fileno())
                return self.loop.after(0.05, lambda: self._await_callers(listener, port))
            self._accepted += 1
            self.loop.send(OPEN, self._accepted, b"%d" % port)
            self._carry(self._accepted, caller)

        self.loop.watch(listener.fileno(), select.POLLIN, accept)

    def _dial(self, number: int, port: int, attempt: int) -> None:
        def settled(_: int) -> None:
            self.loop.unwatch(connection.fileno())
            if connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_ERROR):
                connection.close()
                return self._dial(number, port, attempt + 1)
            self._carry(number, connection).say(sized(join_fields("ok")))

        if attempt == len(LOOPBACKS):
            return self._conclude(number, "error", f"nothing in the box listens on port {port}")
        family, address = LOOPBACKS[attempt]
        try:
            connection = _socket.socket(family)
            connection.setblocking(False)
            if connection.connect_ex((address, port)) in (0, errno.EINPROGRESS):
                return self.loop.watch(connection.fileno(), select.POLLOUT, settled)
        except OSError:
            pass
        self._dial(number, port, attempt + 1)

    def _carry(self, number: int, connection: _socket.socket) -> Stream:
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        return Stream(self.loop, number, connection.detach())
