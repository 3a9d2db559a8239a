"""Ask a shared box which of its sessions has made a connection that came with no password."""

from __future__ import annotations

from collections.abc import Callable

from tinny.base.problem import Problem
from tinny.keeper.capture import capture_own
from tinny.keeper.session import Session
from tinny.plan.spec import guest_command

_SECONDS, _MAX_BYTES = 30, 1 << 16


def trace(open_session: Callable[[], Session], port: int, source: int) -> list[str]:
    """The passwords of those that may have. The box can answer anything, and none if it does not answer."""
    try:
        session = open_session()
        session.env = {}
        said = capture_own(session, guest_command("callers", str(port), str(source)), _SECONDS, _MAX_BYTES)
    except (OSError, Problem):
        return []
    return said.stdout.decode("latin-1").split()
