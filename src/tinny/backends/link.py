"""A box that is reached through nothing but the standard input and output of one process, such as `docker run -i`.

That process must end up running `guest_command("link")` as the box's process 1, and must end when the box has.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from tinny.backends.link_openings import Openings
from tinny.backends.link_ports import MAX_CONNECTIONS, Ports
from tinny.backends.link_session import HostSession
from tinny.base.limits import allow_descriptors
from tinny.base.problem import Problem
from tinny.base.text import printable, say
from tinny.guest.link_frames import MAX_DATA
from tinny.guest.link_loop import Loop
from tinny.guest.link_stream import Stream
from tinny.guest.wire import Wire, join_fields
from tinny.plan.spec import Seed

ANSWER_SECONDS = 60
KEPT_OUTPUT = 1 << 13
_CLOCK_SECONDS = 5


def did_not_start(output: str) -> Problem:
    return Problem("box_failed", f"the box did not start: {output}", fix="run `tinny doctor` to find the cause")


class Link:
    """A `RunningBox` at the far end of a byte stream, but for how that stream begins and ends."""

    def __init__(
        self, source: int, sink: int, home: str, explain: Callable[[str], Problem], start_seconds: float
    ) -> None:
        self._home, self._explain, self._start_seconds = home, explain, start_seconds
        allow_descriptors(4 * MAX_CONNECTIONS)
        self._ports, self._stopped = Ports(), False
        self._settled = threading.Event()  # the guest has answered, or never will
        self._loop = Loop(MAX_DATA, self._on_open)
        self._loop.attach(source, sink)
        self._openings = Openings(self._loop, self._adopt)
        self._serving = threading.Thread(target=self._serve, name="link", daemon=True)
        self._serving.start()

    def _hang_up(self) -> None:
        """End the guest's input, and return when the box has ended."""
        raise NotImplementedError

    def _let_go(self) -> None:
        """Give `_hang_up` its time, and then make it return."""
        raise NotImplementedError

    def _last_words(self, *, ended: bool) -> bytes:
        """What was said beside the stream, by a box that has not answered."""
        raise NotImplementedError

    def wait_ready(self) -> None:
        in_time = self._settled.wait(self._start_seconds)
        if not self._loop.reader.greeted:
            said = self._last_words(ended=in_time)
            output = (self._loop.reader.noise[-KEPT_OUTPUT:] + said).decode(errors="replace").strip()
            lines = [*output.splitlines(), *([] if in_time else [f"no answer in {self._start_seconds:g} s"])]
            raise self._explain("\n".join(map(printable, lines)))

    @property
    def is_lost(self) -> bool:
        """The box has ended, and was not told to."""
        return self._openings.is_over and not self._stopped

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
        return self._openings.open("session")

    def clock_lag(self) -> int:
        before = int(time.time())
        try:
            with contextlib.closing(Wire(self._openings.open("clock"))) as wire:
                wire.socket.settimeout(_CLOCK_SECONDS)
                return before - int(wire.receive()[0][1][:12])
        except (OSError, ValueError, IndexError):
            return 0

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        self._openings.refuse()
        try:
            self._let_go()
        finally:
            self._ports.close()

    def _ask(self, *fields: str | int, failure: type[OSError] = OSError) -> int:
        with contextlib.closing(Wire(self._openings.open(*fields))) as wire:
            wire.socket.settimeout(ANSWER_SECONDS)
            if (reply := wire.receive()[0]) != [b"ok"]:
                raise failure(printable(reply[-1].decode(errors="replace")))
            wire.socket.setblocking(True)
            return wire.socket.detach()

    # The rest runs on the link's own thread.

    def _serve(self) -> None:
        loop = self._loop
        try:
            while not loop.reader.greeted:
                loop.step()
            self._settled.set()
            while True:
                loop.step()
        except OSError:
            pass
        finally:
            self._openings.close()
            self._settled.set()
            self._hang_up()

    def _adopt(self, request: bytes, number: int, descriptor: int) -> None:
        (HostSession if request == join_fields("session") else Stream)(self._loop, number, descriptor)

    def _on_open(self, number: int, port: bytes) -> None:
        self._ports.connect(self._loop, number, port)


class LinkedBox(Link):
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
        explain: Callable[[str], Problem] = did_not_start,
        force: Callable[[], object] = lambda: None,
        start_seconds: float = 120,
        stop_seconds: float = 10,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._force, self._stop_seconds, self._said = force, stop_seconds, b""
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=env,
            cwd="/",
            bufsize=0,
            start_new_session=True,
            pass_fds=pass_fds,
        )
        self._hearing = threading.Thread(target=self._hear, name="link", daemon=True)
        self._hearing.start()
        assert self._process.stdin and self._process.stdout
        super().__init__(self._process.stdout.fileno(), self._process.stdin.fileno(), home, explain, start_seconds)

    def stop(self) -> None:
        if self.is_lost and self._loop.reader.greeted:  # else its commands would only seem to have been killed
            say("the whole box has ended early, as when it runs out of memory or is stopped from outside")
        super().stop()

    def _hang_up(self) -> None:
        process = self._process
        assert process.stdin and process.stdout
        process.stdin.close()
        with process.stdout:  # an engine whose output is refused may end before its box does
            os.set_blocking(process.stdout.fileno(), True)
            while process.stdout.read(MAX_DATA):
                pass
        process.wait()

    def _let_go(self) -> None:
        self._serving.join(self._stop_seconds)
        try:
            if self._serving.is_alive() or self._process.returncode:
                self._force()
        finally:
            self._process.kill()
            self._process.wait()
            self._serving.join(self._stop_seconds)

    def _last_words(self, *, ended: bool) -> bytes:
        if ended:
            self._hearing.join(self._stop_seconds)
        return self._said

    def _hear(self) -> None:
        assert self._process.stderr
        with self._process.stderr as errors:
            while data := errors.read(MAX_DATA):
                self._said = (self._said + data)[-KEPT_OUTPUT:]


class OverLink:
    """What a `RunningBox` that has a start and an end of its own leaves to its link."""

    _link: Link

    def plant(self, seeds: Sequence[Seed]) -> None:
        self._link.plant(seeds)

    def listen(self, port: int) -> list[int]:
        return self._link.listen(port)

    def dial(self, port: int) -> int:
        return self._link.dial(port)

    def open_session(self) -> int:
        return self._link.open_session()

    def clock_lag(self) -> int:
        return self._link.clock_lag()
