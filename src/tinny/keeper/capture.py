"""Run a command in a box and collect what it writes."""

from __future__ import annotations

import select
import time

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.guest.signals import signal
from tinny.keeper.streams import Inflow, Outflow, pump

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.keeper.session import Session

MAX_OUTPUT = 1 << 28


class Completed(Record):
    returncode: int  # 128+N for signal N
    stdout: bytes
    stderr: bytes


def capture(
    session: Session, argv: Sequence[str], input: bytes = b"", timeout: float | None = None, limit: int = MAX_OUTPUT
) -> Completed:
    """The command's process group is killed if it passes `timeout` seconds or `limit` bytes."""
    deadline = None if timeout is None else time.monotonic() + timeout
    stdout, stderr = bytearray(), bytearray()
    flows: tuple[Inflow | Outflow, ...] = ()
    try:
        stdin, out, err = session.start_piped(argv)
        flows = (Inflow(None, stdin, input), Outflow(out, stdout.extend), Outflow(err, stderr.extend))
        while True:
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                raise Problem("timed_out", f"{argv[0]} ran for more than {timeout} s", fix="give a longer timeout")
            if len(stdout) + len(stderr) > limit:
                message = f"{argv[0]} wrote more than {limit >> 20} MiB"
                raise Problem("output_too_large", message, fix="have it write to a file in the project")
            events = pump(flows, {session.fileno(): select.POLLIN}, left)
            if events and (status := session.next_event()) is not None:
                break
        for flow in flows:
            flow.finish()
        return Completed(status, bytes(stdout), bytes(stderr))
    except BaseException:
        session.signal(signal.SIGKILL)
        raise
    finally:
        for flow in flows:
            flow.close()
        session.close()


def capture_own(session: Session, argv: Sequence[str], seconds: float, limit: int = MAX_OUTPUT) -> Completed:
    """The same for a command of tinny's own. It runs in /, since the box may have removed the working folder."""
    session.workdir = "/"
    return capture(session, argv, timeout=seconds, limit=limit)
