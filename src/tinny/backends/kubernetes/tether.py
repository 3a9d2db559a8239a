"""The keeper's end of a pod's tether: byte streams that go on across connections, each of which is one kubectl."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from tinny.backends.kubernetes.tether_commands import GRACE_SECONDS, TETHER_FOLDER, guest_archive, join_command
from tinny.backends.link import KEPT_OUTPUT, Link, did_not_start
from tinny.backends.link_openings import Openings
from tinny.base.problem import Problem
from tinny.base.text import printable, say
from tinny.guest.link_frames import MAX_DATA
from tinny.guest.link_stream import Stream
from tinny.guest.tether_loop import Dropped, Ended, TetherLoop, beat_seconds

_MISSED_BEATS = 3
_ANSWER_SECONDS = 30  # for a new connection, which may have to log in first
_FIRST_PAUSE, _GROWTH, _LONGEST_PAUSE = 0.1, 1.3, 5
_ASKING_SECONDS = 2
_NOTICED_SECONDS = 25  # a shorter gap is not worth a line in somebody's terminal
_LEAVING_SECONDS = 2
_STOP_SECONDS = 10


class Tether:
    """`command` runs the words that follow it in the pod's first container. Any thread may call.

    `gone` is asked when a connection cannot be made. It gives the reason if none ever will be, and else None.
    """

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        *,
        grace: float = GRACE_SECONDS,
        gone: Callable[[], str | None] = lambda: None,
        folder: str = TETHER_FOLDER,
    ) -> None:
        self.ended: str | None = None  # why
        self._command, self._env = [*command, *join_command(folder)], env
        self._grace, self._gone, self._said = grace, gone, b""
        self._answered = self._is_missed = False
        self._began = 0.0
        self._settled, self._closing = threading.Event(), threading.Event()
        self._loop = TetherLoop(grace, _refuse_channel)
        self._openings = Openings(self._loop, lambda _, number, descriptor: Stream(self._loop, number, descriptor))
        self._thread = threading.Thread(target=self._keep, name="tether", daemon=True)
        self._thread.start()

    @property
    def said(self) -> str:
        """The end of what the last connection's program wrote to its stderr."""
        return "\n".join(map(printable, self._said.decode(errors="replace").strip().splitlines()))

    def wait_ready(self, seconds: float) -> bool:
        return self._settled.wait(seconds) and self.ended is None

    def run(self, module: str, *arguments: str) -> socket.socket:
        """The standard input and output of a module of the guest, in the first container."""
        return socket.socket(fileno=self._openings.open("run", module, *arguments))

    def release(self) -> None:
        """Let the box's container start."""
        os.close(self._openings.open("release"))

    def open_box(self) -> socket.socket:
        return socket.socket(fileno=self._openings.open("box"))

    def close(self) -> None:
        """End the pod's containers, if they can be reached."""
        self._closing.set()
        self._openings.refuse()
        self._thread.join(_STOP_SECONDS)

    # The rest runs on the tether's own thread.

    def _keep(self) -> None:
        reason = "the link to the pod has failed"
        try:
            reason = self._reconnect_until_over()
        except Ended:
            reason = "the pod was ended"
        except OSError as error:
            reason = str(error)
        finally:
            self.ended = reason
            self._openings.close()
            self._settled.set()

    def _reconnect_until_over(self) -> str:
        loop, pause, asked = self._loop, _FIRST_PAUSE, time.monotonic()
        self._check_on_pod()
        while not self._closing.is_set():
            self._connect()
            if loop.outer.greeted:
                pause = _FIRST_PAUSE
            elif time.monotonic() - asked >= _ASKING_SECONDS and not self._closing.is_set():
                if reason := self._gone():
                    return reason
                asked = time.monotonic()
            if self._answered and time.monotonic() - loop.heard > self._grace:
                return f"the pod could not be reached for {self._grace:g} s"
            self._closing.wait(pause)
            pause = min(pause * _GROWTH, _LONGEST_PAUSE)
        return "the box is being stopped"

    def _connect(self) -> None:
        """Serve the link for as long as one connection lasts."""
        loop, pipe, said = self._loop, subprocess.PIPE, bytearray()
        with subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=pipe, env=self._env, cwd="/", start_new_session=True
        ) as process:
            assert process.stdin and process.stdout and process.stderr
            errors = process.stderr.fileno()

            def hear(_: int = 0) -> None:
                with contextlib.suppress(BlockingIOError):
                    if not (data := os.read(errors, MAX_DATA)):
                        loop.unwatch(errors)
                    said[:] = (said + data)[-KEPT_OUTPUT:]

            os.set_blocking(errors, False)
            loop.watch(errors, select.POLLIN, hear)
            loop.attach(process.stdout.fileno(), process.stdin.fileno(), guest_archive())
            self._began = time.monotonic()
            try:
                self._serve()
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):  # a Mac's word for a dead group
                    os.killpg(process.pid, signal.SIGKILL)
                hear()
                loop.detach()
                loop.unwatch(errors)
                self._said = bytes(said)

    def _serve(self) -> None:
        loop = self._loop
        try:
            while not loop.outer.greeted:
                loop.step()
            self._answered, self._said = True, b""
            self._settled.set()
            while True:
                loop.step()
        except Dropped:
            pass
        except ConnectionError:
            if self._closing.is_set() and loop.outer.greeted:
                loop.leave(_LEAVING_SECONDS)
            raise

    def _check_on_pod(self) -> None:
        """A connection can die without a sign, as when the laptop moves to another network."""
        loop, beat = self._loop, beat_seconds(self._grace)
        loop.after(beat, self._check_on_pod)
        away = time.monotonic() - loop.heard
        was_missed, self._is_missed = self._is_missed, self._answered and _NOTICED_SECONDS < away < self._grace
        if self._is_missed and not was_missed:
            waits = f"the pod cannot be reached; its box goes on if that is mended within {self._grace - away:.0f} s"
            say(f"{waits}. Ctrl-C waits too; `kill -9 {os.getpid()}` gives the box up")
        since, limit = (loop.heard, _MISSED_BEATS * beat) if loop.outer.greeted else (self._began, _ANSWER_SECONDS)
        if loop.attached and time.monotonic() - since > limit:
            raise Dropped("the pod is silent")


def _refuse_channel(_number: int, _request: bytes) -> None:
    raise ConnectionError("the pod asked for a channel")


class TetheredBox(Link):
    """A `RunningBox` that is the pod's second container. The first outlasts `stop`."""

    def __init__(
        self,
        tether: Tether,
        home: str,
        *,
        explain: Callable[[str], Problem] = did_not_start,
        start_seconds: float = 120,
    ) -> None:
        self._tether, self._stream = tether, tether.open_box()
        self._sink = self._stream.dup()  # a loop waits on each direction by its own number
        super().__init__(self._stream.fileno(), self._sink.fileno(), home, explain, start_seconds)

    def _hang_up(self) -> None:
        self._sink.close()
        with contextlib.suppress(OSError):
            self._stream.shutdown(socket.SHUT_WR)
            self._stream.setblocking(True)
            while self._loop.reader.greeted and self._stream.recv(MAX_DATA):
                pass

    def _let_go(self) -> None:
        self._serving.join(_STOP_SECONDS)
        with self._stream, contextlib.suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)
            self._serving.join(_STOP_SECONDS)

    def _last_words(self, *, ended: bool) -> bytes:
        return (self._tether.ended or "").encode(errors="replace")
