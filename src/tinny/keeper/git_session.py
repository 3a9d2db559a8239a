"""The one process in a box that answers about its git views. To start one for each request would take far longer."""

from __future__ import annotations

import contextlib
import os
import select
import threading
import time
from collections.abc import Callable, Sequence

from tinny.base.problem import Problem
from tinny.guest.git_names import HEAD_BYTES
from tinny.guest.signals import signal
from tinny.guest.wire import close_all, join_fields, sized
from tinny.keeper.capture import MAX_OUTPUT, Completed
from tinny.keeper.session import KILLED, Session
from tinny.keeper.streams import Inflow, Outflow, pump
from tinny.plan.spec import guest_command

_SECONDS = 600
_KEPT_ERRORS = 4096


class GitSession:
    """A `RunInBox`. The other end is `tinny.guest.git_serve`, and is not trusted."""

    def __init__(self, open_session: Callable[[], Session]) -> None:
        self._open, self._turn = open_session, threading.Lock()
        self._server: _Server | None = None

    def __call__(self, words: Sequence[str], feed: bytes) -> Completed:
        request = sized(join_fields(*words, feed))
        with self._turn:
            try:
                if self._server and (answer := self._server.ask(request)):
                    return answer
                self.close()  # the box can end it, as any of its processes
                self._server = _Server(self._open())
                return self._server.ask(request) or Completed(KILLED, b"", self._server.errors)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None


class _Server:
    def __init__(self, session: Session) -> None:
        self._session, self._heard, self.errors = session, bytearray(), b""
        (stdin_theirs, self._stdin), (out, out_theirs), (err, err_theirs) = os.pipe(), os.pipe(), os.pipe()
        self._outputs = (Outflow(out, self._heard.extend), Outflow(err, self._note))
        session.workdir = "/"  # the box may have removed the other
        with contextlib.suppress(OSError):  # `ask` then finds it ended
            session.start(guest_command("git_serve"), (stdin_theirs, out_theirs, err_theirs))
        close_all([stdin_theirs, out_theirs, err_theirs])

    def _note(self, said: bytes) -> None:
        self.errors = (self.errors + said)[-_KEPT_ERRORS:]

    def ask(self, request: bytes) -> Completed | None:
        """None if it has ended or was stopped."""
        heard, deadline = self._heard, time.monotonic() + _SECONDS
        with contextlib.closing(Inflow(None, os.dup(self._stdin), request)) as sending:
            while len(heard) < HEAD_BYTES + int.from_bytes(heard[1:HEAD_BYTES], "big"):
                if (left := deadline - time.monotonic()) <= 0:
                    raise Problem("timed_out", f"git in the box took more than {_SECONDS} s", fix="try again")
                if len(heard) > MAX_OUTPUT:
                    message = f"git in the box wrote more than {MAX_OUTPUT >> 20} MiB"
                    raise Problem("output_too_large", message, fix="have fewer files or branches in the repository")
                if pump((sending, *self._outputs), {self._session.fileno(): select.POLLIN}, left):
                    self._outputs[1].finish()
                    return None
        status, body = heard[0], bytes(heard[HEAD_BYTES:])
        heard.clear()
        return Completed(status, b"", body) if status else Completed(0, body, b"")

    def close(self) -> None:
        self._session.signal(signal.SIGKILL)
        self._session.close()
        os.close(self._stdin)
        for flow in self._outputs:
            flow.close()
