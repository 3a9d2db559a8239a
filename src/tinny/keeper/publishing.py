"""The published ports of one running box, and the login that waits in it.

The box can only leave a login, with `leave_login`. All that takes a port of the host comes from the user, by `answer`.
"""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Container
from typing import Any

from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.config.options import Publish
from tinny.guest.wire import Wire
from tinny.keeper.listeners import Listener, find_listeners
from tinny.keeper.login_url import Login, read_login
from tinny.keeper.ports import PublishedPort
from tinny.keeper.session import Session
from tinny.plan.spec import BoxSpec

LOGIN_SECONDS = 600
_LOOK_SECONDS, _TELLING_SECONDS = 1, 5


class Publishing:
    """`gates` are the box's ports on which the gate listens."""

    def __init__(
        self,
        spec: BoxSpec,
        label: str,
        dial: Callable[[int], int],
        session: Callable[[], Session],
        gates: Container[int],
    ) -> None:
        self._spec, self._label, self._dial_any, self._session, self._gates = spec, label, dial, session, gates
        self._id = os.urandom(3).hex()
        self._turn = threading.RLock()
        self._published: dict[int, PublishedPort] = {}  # by the host's port
        self._callbacks: set[PublishedPort] = set()  # those of them that go when their login ends
        self._login: Login | None = None
        self._closed = False

    def publish(self, ports: Publish, fix: str) -> PublishedPort:
        with self._turn:
            if self._closed:
                raise Problem("box_ended", "the box has been stopped", fix="start it again")
            if ports.box_port in self._gates:
                message = f"the box's port {ports.box_port} cannot be published, since it leads to the gate"
                raise Problem("port_in_use", message, fix="use another port in the box", status=BAD_INPUT)
            if (port := self._published.get(ports.host_port)) is None or port.ports != ports:
                port = self._published[ports.host_port] = PublishedPort(ports, self._dial, fix)
            return port

    def leave_login(self, request: dict[str, Any]) -> str:
        """Only the latest is kept."""
        if self._spec.network == "none":
            raise Problem("network_off", "this box has no network", fix="log in from a box without --network none")
        self._login = login = read_login(request.get("url"), os.urandom(8).hex())
        return login.ticket

    def answer(self, wire: Wire, question: bytes, name: str | None) -> None:
        """A call on the control socket, from `tinny.keeper.port_calls`. `name` is the box's own, if it has one."""
        with contextlib.suppress(OSError), contextlib.closing(wire):
            wire.socket.settimeout(_TELLING_SECONDS)
            request, name = json.loads(question), name or self._spec.workspace
            waiting = self._login.ticket if self._login else None
            if request["of"] not in ("", self._id, name, *self._spec.states, *filter(None, [waiting])):
                return wire.send("other")
            try:
                wire.send("ok", json.dumps(self._do(request, name)))
            except Problem as problem:
                wire.send("problem", problem.code, problem.message, problem.fix, problem.status)

    def close(self) -> None:
        with self._turn:
            self._closed = True
            for port in list(self._published.values()):
                self._withdraw(port, cut=False)  # the box's end closes them, after what it last said

    def _do(self, request: dict[str, Any], name: str | None) -> object:
        if request["do"] == "list":
            return self._describe(name)
        with self._turn:
            if request["do"] == "login":
                self._begin_login(request["ticket"])
            elif request["do"] == "publish":
                self._publish_all([Publish(*pair) for pair in request["ports"]])
            else:
                for port in filter(None, [self._published.get(number) for number in request["ports"]]):
                    self._withdraw(port)
        return None

    def _publish_all(self, wanted: list[Publish]) -> None:
        """Or none."""
        before = set(self._published.values())
        try:
            fix = "choose another port on the host, with `tinny ports HOST_PORT:{}`"
            self._callbacks -= {self.publish(ports, fix.format(ports.box_port)) for ports in wanted}
        except Problem:
            for port in set(self._published.values()) - before:
                self._withdraw(port)
            raise

    def _describe(self, name: str | None) -> dict[str, Any]:
        listeners, login = self._listeners(), self._login
        if login and listeners is not None and all(each.port != login.port for each in listeners):
            login = None  # it was given up
        with self._turn:
            published = [(p.ports.host_port, p.ports.box_port, p in self._callbacks) for p in self._published.values()]
        return {
            "id": self._id,
            "name": name,
            "project": self._spec.project,
            "command": self._label[:80],
            "listening": None if listeners is None else [each.as_dict() for each in listeners],
            "published": sorted(published),
            "login": login.as_dict() if login else None,
        }

    def _listeners(self) -> list[Listener] | None:
        """None if the box does not say."""
        try:
            return [each for each in find_listeners(self._session()) if each.port not in self._gates]
        except (Problem, OSError):
            return None

    def _begin_login(self, ticket: str) -> None:
        with self._turn:
            if not (login := self._login) or login.ticket != ticket:
                message = "the box has asked for another login since"
                raise Problem("login_not_found", message, fix="run `tinny ports --login`", status=NOT_FOUND)
            is_new = login.port not in self._published
            fix = "a login can call back to no other port, so end the program that has it, and log in again"
            port = self.publish(Publish(login.port, login.port), fix)
            self._login = None
            if is_new:
                self._callbacks.add(port)
                threading.Thread(target=self._end_with_login, args=(port,), daemon=True).start()

    def _end_with_login(self, port: PublishedPort) -> None:
        """Not at the first request: Codex sends the browser on to a second page."""
        deadline, listens = time.monotonic() + LOGIN_SECONDS, True
        # The wait after the last look lets the last page through.
        while not port.closed.wait(_LOOK_SECONDS) and listens and time.monotonic() < deadline:
            found = self._listeners()
            listens = found is None or any(each.port == port.ports.box_port for each in found)
        with self._turn:
            if port in self._callbacks:
                self._withdraw(port)

    def _withdraw(self, port: PublishedPort, *, cut: bool = True) -> None:
        port.close(cut=cut)
        self._callbacks.discard(port)
        del self._published[port.ports.host_port]

    def _dial(self, port: int) -> int:
        if port in self._gates:  # allowed since, and a connection could go round for ever
            raise ConnectionRefusedError
        return self._dial_any(port)
