"""A box that is reached through nothing but the standard input and output of one process, such as `docker run -i`.

That process must end up running `guest_command("link")` as the box's process 1, and must end when the box has.
"""

from __future__ import annotations

import contextlib
import os
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from tinny.backends.link_ports import MAX_CONNECTIONS, Ports
from tinny.backends.link_session import HostSession
from tinny.base.limits import allow_descriptors
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.guest.link_frames import MAX_DATA, OPEN
from tinny.guest.link_loop import Loop
from tinny.guest.link_stream import Stream
from tinny.guest.wire import Wire, close_all, join_fields
from tinny.plan.spec import Seed

ANSWER_SECONDS = 60
_CLOCK_SECONDS = 5
_NUMBERS_A_CHANNEL = 8  # a session's streams take those after its own
_KEPT_OUTPUT = 1 << 13


def _did_not_start(output: str) -> Problem:
    return Problem("box_failed", f"the box did not start: {output}", fix="run `tinny doctor` to find the cause")


class LinkedBox:
    """A `RunningBox`, whose home is `home` as the box sees it.

    `explain` is given what `command` said, if no guest answers in `start_seconds`. `force` must end the box from
    outside. It is called by `stop`, unless the command ends with status 0 within `stop_seconds` of being told to.
    """

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        home: str,
        *,
        explain: Callable[[str], Problem] = _did_not_start,
        force: Callable[[], object] = lambda: None,
        start_seconds: float = 120,
        stop_seconds: float = 10,
    ) -> None:
        self._home, self._explain, self._force = home, explain, force
        self._start_seconds, self._stop_seconds = start_seconds, stop_seconds
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd="/", bufsize=0, start_new_session=True
        )
        allow_descriptors(4 * MAX_CONNECTIONS)
        self._ports, self._said, self._number = Ports(), b"", 0
        self._turn, self._stopped = threading.Lock(), False
        self._requests: list[tuple[bytes, int]] | None = []  # None once the link is down
        self._woken, self._wake = os.pipe()
        self._settled = threading.Event()  # the guest has answered, or never will
        assert self._process.stdin and self._process.stdout
        self._loop = Loop(self._process.stdout.fileno(), self._process.stdin.fileno(), MAX_DATA, self._on_open)
        self._threads = [threading.Thread(target=job, name="link", daemon=True) for job in (self._serve, self._hear)]
        for thread in self._threads:
            thread.start()

    def wait_ready(self) -> None:
        in_time = self._settled.wait(self._start_seconds)
        if not self._loop.reader.greeted:
            if in_time:
                self._threads[1].join(self._stop_seconds)
            output = (self._loop.reader.noise[-_KEPT_OUTPUT:] + self._said).decode(errors="replace").strip()
            lines = [*output.splitlines(), *([] if in_time else [f"no answer in {self._start_seconds:g} s"])]
            raise self._explain("\n".join(map(printable, lines)))

    def plant(self, seeds: Sequence[Seed]) -> None:
        fields = (field for seed in seeds for field in (seed.path, seed.action, seed.content))
        os.close(self._ask("seed", self._home, *fields))

    def listen(self, port: int) -> list[int]:
        with self._ports.listen(port) as listener:
            os.close(self._ask("listen", port))
            return [listener.detach()]

    def dial(self, port: int) -> int:
        return self._ask("dial", port, failure=ConnectionRefusedError)

    def open_session(self) -> int:
        return self._open("session")

    def clock_lag(self) -> int:
        before = int(time.time())
        try:
            with contextlib.closing(Wire(self._open("clock"))) as wire:
                wire.socket.settimeout(_CLOCK_SECONDS)
                return before - int(wire.receive()[0][1][:12])
        except (OSError, ValueError, IndexError):
            return 0

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        self._refuse_requests()
        os.write(self._wake, b".")
        serving = self._threads[0]
        serving.join(self._stop_seconds)
        try:
            if serving.is_alive() or self._process.returncode:
                self._force()
        finally:
            self._process.kill()
            self._process.wait()
            self._ports.close()
            serving.join(self._stop_seconds)
            close_all([self._woken, self._wake])

    def _open(self, *fields: str | int) -> int:
        ours, theirs = socket.socketpair()
        with ours, theirs, self._turn:
            if self._requests is None:
                raise ConnectionError("the box has ended")
            if not self._requests:
                os.write(self._wake, b".")
            self._requests.append((join_fields(*fields), ours.detach()))
            return theirs.detach()

    def _ask(self, *fields: str | int, failure: type[OSError] = OSError) -> int:
        with contextlib.closing(Wire(self._open(*fields))) as wire:
            wire.socket.settimeout(ANSWER_SECONDS)
            if (reply := wire.receive()[0]) != [b"ok"]:
                raise failure(printable(reply[-1].decode(errors="replace")))
            wire.socket.setblocking(True)
            return wire.socket.detach()

    def _refuse_requests(self) -> None:
        with self._turn:
            close_all([descriptor for _, descriptor in self._requests or ()])
            self._requests = None

    # The rest runs on the link's own threads.

    def _serve(self) -> None:
        loop, process = self._loop, self._process
        assert process.stdin and process.stdout
        loop.watch(self._woken, select.POLLIN, self._take_requests)
        try:
            while not loop.reader.greeted:
                loop.step()
            self._settled.set()
            while True:
                loop.step()
        except OSError:
            pass
        finally:
            self._refuse_requests()
            process.stdin.close()
            while loop.channels:
                loop.channels.popitem()[1].close()
            self._settled.set()
            with process.stdout:  # an engine whose output is refused may end before its box does
                os.set_blocking(process.stdout.fileno(), True)
                while process.stdout.read(MAX_DATA):
                    pass
            process.wait()

    def _hear(self) -> None:
        assert self._process.stderr
        with self._process.stderr as errors:
            while data := errors.read(MAX_DATA):
                self._said = (self._said + data)[-_KEPT_OUTPUT:]

    def _take_requests(self, _: int) -> None:
        with self._turn:
            if (requests := self._requests) is None:
                raise ConnectionError("the box is being stopped")
            os.read(self._woken, 4096)
            self._requests = []
        for request, descriptor in requests:
            self._number += _NUMBERS_A_CHANNEL
            self._loop.send(OPEN, self._number, request)
            (HostSession if request == join_fields("session") else Stream)(self._loop, self._number, descriptor)

    def _on_open(self, number: int, port: bytes) -> None:
        self._ports.connect(self._loop, number, port)
