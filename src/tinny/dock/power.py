"""Turn a resident on and off, and speak to it while it is on. `resident_line.py` is the other end."""

from __future__ import annotations

import os
import time

from tinny.base.detaching import spawn_detached
from tinny.base.files import make_folder
from tinny.base.problem import BAD_INPUT, Problem
from tinny.dock.manifest import Manifest, load
from tinny.dock.names import exists, resident_path
from tinny.dock.status import is_alive
from tinny.guest.wire import Wire, wire_pair
from tinny.keeper.control import connect_to
from tinny.keeper.opening import receive, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

FIRST_CALLER = 3  # the descriptor that a resident is started with
SOCKET, CRASH_LOG = "socket", "stderr"
_GREETING_SECONDS, _KILL_AFTER_SECONDS = 20, 5
_RETRY_SECONDS = 0.01


def create(manifest: Manifest) -> None:
    """Start a new resident. It saves its manifest, with the session, once its agent is ready: a failure leaves none."""
    name = manifest.name
    while not _start(name, manifest):
        await_earlier_spawn(name)


def await_earlier_spawn(name: str) -> None:
    """What a killed spawn left starting may yet fail. Raises if it does not."""
    if not exists(name) and (wire := _call(name)):
        try:
            _request(name, wire, "wake")
        except ConnectionError:
            pass
    if exists(name):
        raise already_exists(name)
    time.sleep(_RETRY_SECONDS)  # it is ending


def wake(name: str) -> bool:
    """Start it if it is off, and tell whether it was. One that is on looks again at its queue and its caps."""
    load(name)
    while True:
        if wire := _call(name):
            try:
                if _request(name, wire, "wake")[0] == "ok":
                    return False
            except ConnectionError:
                pass  # it is ending, or has just been killed
            time.sleep(_RETRY_SECONDS)
        elif _start(name, None):
            return True


def ring(name: str) -> bool:
    """Have it look again at its queue and its caps, if it is on, and tell whether it is."""
    try:
        return (wire := _call(name)) is not None and _request(name, wire, "ring")[0] == "ok"
    except ConnectionError:
        return False


def halt(name: str) -> bool:
    """Returns when its process and all in its box have ended, and tells whether it was on."""
    from tinny.dock.recovery import clear_workspace, finish_stop

    if (wire := _call(name)) is None:
        clear_workspace(name)
        return False
    try:
        wire.socket.settimeout(_KILL_AFTER_SECONDS)
        send(wire, "stop")
        receive(wire)
        wire.socket.settimeout(receive(wire)[1])  # it says how long its box may take
        wire.socket.recv(1)  # it hangs up by ending
    except TimeoutError:
        from tinny.keeper.stopping import kill_listener

        if not kill_listener(wire, lambda: not is_alive(name)):
            raise _no_answer(name) from None
    except ConnectionError:
        pass
    finally:
        wire.close()
    try:
        clear_workspace(name)
    finally:
        finish_stop(name)
    return True


def ask(name: str, request: dict[str, Any]) -> dict[str, Any]:
    """Raises its `Problem`, or `resident_off`.

    `{"do": "compact", "instructions": TEXT}` returns when that is done. `{"do": "abort"}` ends the running prompt.
    `{"do": "answer", "text": TEXT}` answers the question in its status, and a text of None denies it.
    """
    try:
        verb, reply = _request(name, wire, request["do"], request) if (wire := _call(name)) else ("again", None)
    except ConnectionError:
        verb = "again"
    if verb != "ok":
        raise _off(name)
    return reply or {}


def watch(name: str) -> Iterator[dict[str, Any]]:
    """Its events from now until it is off: those of the log, and `delta` (text) and `tool` (name, summary)."""
    if (wire := _call(name)) is None:
        raise _off(name)
    try:
        _greet(name, wire, "watch", None)
        receive(wire)
    except ConnectionError:
        wire.close()
        raise _off(name) from None
    return _events(wire)


def already_exists(name: str) -> Problem:
    fix = f"use another name, `tinny dock start {name}`, or `tinny dock rm {name}`"
    return Problem("resident_exists", f"agent {name} already exists", fix=fix, status=BAD_INPUT)


def _events(wire: Wire) -> Iterator[dict[str, Any]]:
    try:
        while True:
            yield receive(wire)[1]
    except ConnectionError:
        return
    finally:
        wire.close()


def _call(name: str) -> Wire | None:
    """None if it is off. One that lives and does not listen has only just begun, or is about to end."""
    deadline = time.monotonic() + _GREETING_SECONDS
    while is_alive(name):
        try:
            return connect_to(resident_path(name, SOCKET), _GREETING_SECONDS)
        except OSError:
            if time.monotonic() > deadline:
                raise _no_answer(name) from None
        time.sleep(_RETRY_SECONDS)
    return None


def _greet(name: str, wire: Wire, verb: str, value: object) -> None:
    try:
        send(wire, verb, value)
        receive(wire)
    except TimeoutError:
        raise _no_answer(name) from None
    wire.socket.settimeout(None)  # it lives, and an image or a compaction takes as long as it takes


def _request(name: str, wire: Wire, verb: str, value: object = None) -> tuple[str, Any]:
    try:
        _greet(name, wire, verb, value)
        return receive(wire)[:2]
    finally:
        wire.close()


def _start(name: str, manifest: Manifest | None) -> bool:
    """False if another process has this name."""
    wire, theirs = wire_pair()
    log = f"{make_folder(resident_path(name))}/{CRASH_LOG}"
    try:
        try:
            spawn_detached("tinny.dock.resident_main", name, {FIRST_CALLER: theirs}, os.environ, log, append=True)
        finally:
            os.close(theirs)
        send(wire, "start", manifest and manifest.as_dict())
        return receive(wire)[0] == "ok"
    except ConnectionError:
        raise Problem("resident_failed", f"agent {name} ended while it was starting", fix=f"see {log}") from None
    finally:
        wire.close()


def _off(name: str) -> Problem:
    return Problem("resident_off", f"agent {name} is off", fix=f"run `tinny dock start {name}`")


def _no_answer(name: str) -> Problem:
    return Problem("resident_not_responding", f"agent {name} is not responding", fix=f"run `tinny dock stop {name}`")
