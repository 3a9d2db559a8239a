"""`send --until`: run the check in the box, and say what the agent is told when it fails."""

from __future__ import annotations

import os
import select

from tinny.base.record import Record
from tinny.guest.signals import signal
from tinny.keeper.streams import Outflow, pump

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.keeper.session import Session

ROUNDS = 5
_HEAD, _TAIL = 4 << 10, 12 << 10  # of its output: a compiler's first error, and a test runner's summary


class Verdict(Record):
    status: int
    output: str


class Check:
    """`run` blocks, and another thread may `kill` it."""

    def __init__(self, session: Session, command: str) -> None:
        self._session, self._command = session, command
        self._head, self._tail, self._size = b"", b"", 0

    def run(self) -> Verdict:
        output, theirs = os.pipe()
        flow, status = Outflow(output, self._keep), None
        try:
            try:
                self._session.start(["sh", "-c", self._command], (None, theirs, theirs))
            finally:
                os.close(theirs)
            while status is None:
                if pump([flow], {self._session.fileno(): select.POLLIN}):
                    status = self._session.next_event()
            flow.finish()
        finally:
            flow.close()
            self._session.close()
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return Verdict(status, (self._head + gap + self._tail).decode(errors="replace"))

    def kill(self) -> None:
        self._session.signal(signal.SIGKILL)

    def _keep(self, data: bytes) -> None:
        room = _HEAD - len(self._head)
        self._head, self._tail = self._head + data[:room], (self._tail + data[room:])[-_TAIL:]
        self._size += len(data)


def feedback(command: str, verdict: Verdict, tries_left: int) -> str:
    output = f"Its output:\n\n{verdict.output.rstrip()}" if verdict.output.strip() else "It printed nothing."
    tries = "This is your last try." if tries_left == 1 else f"You have {tries_left} more tries."
    return (
        f"The work is not finished: the check `{command}` exited with status {verdict.status}. {output}\n\n"
        f"Find the cause and fix it, without weakening the check. It runs again when you stop. {tries}"
    )
