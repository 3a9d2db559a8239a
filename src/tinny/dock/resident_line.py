"""A resident's control socket. A request is a verb and a value, which is greeted at once and answered in the end.

wake      `ok` once the agent is ready, or `again` from a resident that is ending
ring      look at the queue and the caps
stop      `ok` with the seconds that it may take; the hang-up says that it has ended
compact, abort, answer, watch     as `power.py` describes them
"""

from __future__ import annotations

import threading
import time

from tinny.base.problem import Problem
from tinny.dock.names import resident_path
from tinny.dock.power import SOCKET
from tinny.dock.recovery import STOPPED_REASON
from tinny.guest.wire import Wire
from tinny.keeper.listening import in_background, listen_at, serve_calls
from tinny.keeper.opening import receive, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.dock.resident import Resident

_STARTING_SECONDS, _ENDING_SECONDS = 3, 120
_MAX_UNWATCHED = 10_000  # events that a watcher is behind, before it is hung up on
_LAST_EVENTS_SECONDS = 1


class Line:
    def __init__(self, resident: Resident) -> None:
        self._resident, self._board = resident, resident.board
        self._stoppers: list[Wire] = []  # kept open until the process ends
        self._watching: list[threading.Event] = []  # each is set when a watcher has had all
        in_background(serve_calls, listen_at(resident_path(self._board.name, SOCKET)), self._serve)

    def flush(self) -> None:
        deadline = time.monotonic() + _LAST_EVENTS_SECONDS
        for had_all in list(self._watching):
            had_all.wait(max(0, deadline - time.monotonic()))

    def _serve(self, wire: Wire) -> None:
        try:
            verb, value, _ = receive(wire)
            if verb == "stop":
                self._resident.drops_queue = True
                self._stoppers.append(wire)
            send(wire, "hello")
            try:
                self._answer(wire, verb, value)
            except Problem as problem:
                send(wire, "problem", problem)
        except OSError:
            pass  # that caller has gone
        if wire not in self._stoppers:
            wire.close()

    def _answer(self, wire: Wire, verb: str, value: Any) -> None:
        resident, board = self._resident, self._board
        if verb == "stop":
            board.set(stopping=STOPPED_REASON)
            has_work = resident.is_ready and not resident.is_opening
            return send(wire, "ok", _ENDING_SECONDS if has_work else _STARTING_SECONDS)
        if verb == "watch":
            return self._watch(wire)
        if verb in ("wake", "compact"):
            with board.changed:
                board.changed.wait_for(lambda: resident.is_ready or board.stopping)
        if board.stopping:
            return send(wire, "again")
        if verb == "compact":
            resident.compact(value.get("instructions") or "")
        elif verb == "answer":
            board.answer(value.get("text"))
        elif verb == "abort":
            board.abort()
        else:
            resident.ring()
        send(wire, "ok")

    def _watch(self, wire: Wire) -> None:
        from queue import SimpleQueue

        behind: SimpleQueue[dict[str, Any] | None] = SimpleQueue()

        def take(event: dict[str, Any]) -> bool:
            wants_more = behind.qsize() < _MAX_UNWATCHED and not had_all.is_set()
            behind.put(event if wants_more else None)
            return wants_more

        self._watching.append(had_all := threading.Event())
        try:
            self._board.watch(take)
            send(wire, "ok")
            while event := behind.get():
                send(wire, "event", event)
                if self._resident.is_over and behind.empty():
                    return
        finally:
            had_all.set()
            self._watching.remove(had_all)
