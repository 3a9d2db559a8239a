"""Have the keeper of a shared box stop it."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable

from tinny.guest.wire import Wire
from tinny.keeper.opening import GREETING_SECONDS, call, receive, send
from tinny.keeper.presence import STOPPED, read_status
from tinny.keeper.visit import RETRY_SECONDS, no_answer

KILL_AFTER_SECONDS = 5
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # from <sys/un.h> of macOS
_PATIENCE_SECONDS = 600  # for the last commits to come back


def stop_box(key: str, *, even_if_held: bool, kill: bool = False) -> bool:
    """Return once it has ended, or False if something holds it. With `kill`, a slow keeper is killed."""
    if (wire := _reach(key)) is None:
        return True
    with contextlib.closing(wire):
        wire.socket.settimeout(KILL_AFTER_SECONDS)
        try:
            send(wire, "stop", even_if_held)
            receive(wire)
            wire.socket.settimeout(KILL_AFTER_SECONDS if kill else _PATIENCE_SECONDS)
            if not receive(wire)[1]:
                return False
            wire.socket.recv(1)  # the keeper hangs up by ending
        except TimeoutError:
            if not kill:
                raise no_answer(key) from None
            if not kill_listener(wire, lambda: read_status(key).state == STOPPED):
                raise no_answer(key) from None
        except OSError:
            pass  # it has ended meanwhile
    return True


def _reach(key: str) -> Wire | None:
    deadline = time.monotonic() + GREETING_SECONDS
    while read_status(key).state != STOPPED:
        with contextlib.suppress(OSError):
            return call(key)
        if time.monotonic() > deadline:
            raise no_answer(key)
        time.sleep(RETRY_SECONDS)
    return None


def kill_listener(wire: Wire, has_ended: Callable[[], bool]) -> bool:
    """The kernel says who listens, and the box dies with it. What it leaves is recovered as after any kill."""
    if sys.platform == "darwin":
        pid = wire.socket.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    else:
        pid = struct.unpack("3i", wire.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    if pid <= 0:  # it is in another PID namespace
        return False
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    deadline = time.monotonic() + KILL_AFTER_SECONDS
    while not has_ended() and time.monotonic() < deadline:
        time.sleep(RETRY_SECONDS)
    return has_ended()
