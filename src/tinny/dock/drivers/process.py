"""An agent's process in a box, which takes and gives JSON objects, one a line. What it gives is bounded here."""

from __future__ import annotations

import json
import os
import select
import threading

from tinny.base.lines import Lines
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.guest.wire import close_all
from tinny.keeper.streams import Inflow, Outflow, pump

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from tinny.keeper.session import Session

MAX_LINE = 16 << 20  # a longer one is passed over
_MAX_UNSENT = 64 << 20
_KEPT_ERRORS = 4096


class AgentProcess:
    """One thread of its own calls `on_message` for each object, and at last `on_exit` with the reason.

    `on_error_line` gets what the agent writes to stderr. None of them may wait for the agent.
    """

    def __init__(
        self,
        session: Session,
        argv: Sequence[str],
        on_message: Callable[[dict[str, Any]], None],
        on_exit: Callable[[str], None],
        on_error_line: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._session, self._name = session, os.path.basename(argv[0])
        self._on_message, self._on_exit, self._on_error_line = on_message, on_exit, on_error_line
        self._lines = Lines(MAX_LINE)
        self._error_line = self._errors = b""
        self._unsent, self._closing = bytearray(), False
        self._guard = threading.Lock()
        self.reason = ""  # why it ended, once it has
        self.status: int | None = None
        try:
            stdin, out, err = session.start_piped(argv)
        except BaseException:
            session.close()
            raise
        self._stdin: int | None = stdin
        self._bell, self._ringer = os.pipe()
        for descriptor in (stdin, self._ringer):
            os.set_blocking(descriptor, False)
        self._flows: list[Inflow | Outflow] = [Outflow(out, self._take_output), Outflow(err, self._take_errors)]
        threading.Thread(target=self._serve, daemon=True).start()

    def send(self, message: object) -> None:
        """It never waits. What an agent that has ended, or has long stopped reading, is sent is dropped."""
        line = json.dumps(message).encode() + b"\n"
        with self._guard:
            if len(self._unsent) < _MAX_UNSENT:
                self._unsent += line
                self._ring()

    def close(self) -> None:
        """End its input, which tells an agent to exit."""
        with self._guard:
            self._closing = True
            self._ring()

    @property
    def errors(self) -> str:
        """The last that it wrote to stderr."""
        return self._errors.decode(errors="replace").strip()

    def exited(self) -> Problem:
        """For whoever still waits on it."""
        return Problem("agent_exited", self.reason, fix="see `tinny dock logs`")

    def _ring(self) -> None:
        try:
            if self.status is None:
                os.write(self._ringer, b".")
        except BlockingIOError:
            pass

    def _serve(self) -> None:
        status = None
        try:
            while status is None:
                watched = {self._session.fileno(): select.POLLIN, self._bell: select.POLLIN}
                if self._write() and self._stdin is not None:
                    watched[self._stdin] = select.POLLOUT
                ready = pump(self._flows, watched)
                if self._bell in ready:
                    os.read(self._bell, 4096)
                if self._session.fileno() in ready:
                    status = self._session.next_event()
            for flow in self._flows:
                flow.finish()
        finally:
            self._end(1 if status is None else status)

    def _write(self) -> bool:
        """Whether more is to be written."""
        with self._guard:
            try:
                if self._unsent and self._stdin is not None:
                    del self._unsent[: os.write(self._stdin, self._unsent)]
            except BlockingIOError:
                pass
            except OSError:
                self._unsent.clear()
            if self._closing and not self._unsent and self._stdin is not None:
                os.close(self._stdin)
                self._stdin = None
            return bool(self._unsent)

    def _end(self, status: int) -> None:
        last = " ".join(line.strip() for line in self.errors.splitlines()[-3:])
        self.reason = f"{self._name} exited with status {status}" + (f": {printable(last[-500:])}" if last else "")
        with self._guard:
            self.status = status
            close_all([self._bell, self._ringer, *([] if self._stdin is None else [self._stdin])])
        for flow in self._flows:
            flow.close()
        self._session.close()
        self._on_exit(self.reason)

    def _take_output(self, data: bytes) -> None:
        for line in filter(None, self._lines.feed(data)):
            try:
                message = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                continue  # extensions write to stdout too
            if isinstance(message, dict):
                self._on_message(message)

    def _take_errors(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-_KEPT_ERRORS:]
        *lines, rest = (self._error_line + data).split(b"\n")
        self._error_line = rest[:_KEPT_ERRORS]
        for line in filter(bytes.strip, lines):
            self._on_error_line(line[:_KEPT_ERRORS].decode(errors="replace"))
