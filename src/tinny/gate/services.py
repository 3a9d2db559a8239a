"""What the keeper itself offers a box. `CONNECT NAME.tinny:1` at the gate leads to the service NAME.

The gate listens in every box anyway, so a service needs no port, socket or mount, and costs nothing until it is called.
Every program in the box can call it. `tinny.guest.service` is the other end.
"""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from tinny.base.problem import Problem
from tinny.base.text import size_text
from tinny.base.untrusted_json import json_object
from tinny.gate.line import Line
from tinny.gate.rules import Refusal

MAX_CALLERS = 16  # at once
BURST, CALLS_A_SECOND = 100, 10
MAX_REQUEST, REQUEST_SECONDS = 1 << 20, 10


class Service:
    """`serve` is given the connection and what has already come on it, on a thread of its own. The gate closes it."""

    def __init__(self, serve: Callable[[Line, bytes], None]) -> None:
        self.serve = serve
        self._turn = threading.Lock()
        self._callers, self._credit, self._credited_at = 0, float(BURST), time.monotonic()

    @contextlib.contextmanager
    def admit(self) -> Iterator[None]:
        with self._turn:
            now = time.monotonic()
            self._credit = min(BURST, self._credit + (now - self._credited_at) * CALLS_A_SECOND)
            self._credited_at = now
            if self._credit < 1 or self._callers >= MAX_CALLERS:
                raise Refusal(429, "the box calls its keeper too often", "try again in a moment")
            self._credit -= 1
            self._callers += 1
        try:
            yield
        finally:
            with self._turn:
                self._callers -= 1


def answering(answer: Callable[[dict[str, Any]], object]) -> Service:
    """A service of one request and one reply, each a line of JSON. `answer` refuses by raising a `Problem`."""

    def serve(line: Line, early: bytes) -> None:
        try:
            reply = {"result": answer(_request(line, early))}
        except Problem as problem:
            reply = {"error": f"{problem.message}; {problem.fix}"}
        line.send_all(json.dumps(reply).encode() + b"\n")

    return Service(serve)


def _request(line: Line, data: bytes) -> dict[str, Any]:
    received, deadline = bytearray(data), time.monotonic() + REQUEST_SECONDS
    while not received.endswith(b"\n") and len(received) <= MAX_REQUEST:
        if not (more := line.read_by(deadline)) or time.monotonic() > deadline:
            break
        received += more
    if len(received) <= MAX_REQUEST and (request := json_object(received)) is not None:
        return request
    fix = f"send one line with a JSON object of at most {size_text(MAX_REQUEST)}"
    raise Problem("bad_request", "the request cannot be read", fix=fix)
