"""Accept a box's connections, and give each a thread."""

from __future__ import annotations

import contextlib
import errno
import socket
import sys
import threading
import time
from collections.abc import Mapping, Sequence

from tinny.base.limits import allow_descriptors
from tinny.gate.activity import Activity
from tinny.gate.audit import AuditLog
from tinny.gate.connection import Connection
from tinny.gate.policy import Permit, Policy
from tinny.gate.rules import Refusal
from tinny.gate.secrets import Keys
from tinny.plan.spec import Allowed, BoxSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.gate.meter import Meter
    from tinny.gate.services import Service
    from tinny.gate.tabs import Tabs, Traffic

MAX_CONNECTIONS = 1024
_SPARE_THREADS = 8


class _Listener:
    def __init__(self, descriptor: int, local_port: int | None) -> None:
        self.socket, self.local_port = socket.socket(fileno=descriptor), local_port
        self.socket.setblocking(True)
        self.waiting = 0  # threads that are in `accept`, or on their way there


class Gate:
    def __init__(self, spec: BoxSpec, tabs: Tabs | None = None) -> None:
        self._policy, self._keys, self._log = Policy(spec), Keys(spec.secrets), AuditLog(spec.states[0])
        self._activity = Activity(spec)
        self._meter: Meter | None = None
        if tabs:
            from tinny.gate import meter

            self._meter = meter.Meter(spec, tabs, self._log)
        self._lock = threading.Lock()
        self._listeners: list[_Listener] = []
        self._connections: set[Connection] = set()
        self._closed = False
        allow_descriptors(4 * MAX_CONNECTIONS)

    def serve(self, listener_fd: int, local_port: int | None) -> None:
        """Take a listening socket over: as the proxy, or with `local_port` as that port of the host's loopback."""
        listener = _Listener(listener_fd, local_port)
        with self._lock:
            self._listeners.append(listener)
            self._add_thread(listener)

    def remember(self, allowed: Sequence[Allowed]) -> None:
        """Replace what `tinny allow` has added, and end the connections that only the old set allowed."""
        withdrawn = self._policy.remember(allowed)
        for connection in self._connections.copy():
            if (permit := connection.permit) and self._is_withdrawn(permit, withdrawn):
                connection.interrupt()

    def offer(self, services: Mapping[str, Service]) -> None:
        """The keeper's own, by name. It may add more later."""
        self._policy.services = services

    def blocked(self) -> list[str]:
        """The hosts that were refused, as `tinny allow` takes them."""
        return self._policy.blocked()

    def forget_blocked(self) -> None:
        self._policy.forget_blocked()

    def model_traffic(self) -> Traffic:
        return self._activity.traffic()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for listener in self._listeners:
                with contextlib.suppress(OSError):
                    listener.socket.shutdown(socket.SHUT_RDWR)  # wakes `accept`
                if not listener.waiting or sys.platform == "darwin":  # where only closing wakes it
                    listener.socket.close()
        if self._policy.renewals:
            self._policy.renewals.close()
        if self._meter:
            self._meter.close()
        self._log.close()
        for connection in self._connections.copy():
            connection.interrupt()

    def _is_withdrawn(self, permit: Permit, withdrawn: Sequence[Allowed]) -> bool:
        if not any(rule.endpoint.covers(permit.host, permit.port) for rule in withdrawn):
            return False
        try:
            now = self._policy.permit(permit.host, permit.port)
        except Refusal:
            return True
        return now.exact < permit.exact or now.fetch_only > permit.fetch_only

    def _add_thread(self, listener: _Listener) -> None:
        with contextlib.suppress(RuntimeError):  # out of threads: callers queue until one is free
            threading.Thread(target=self._work, args=(listener,), name="gate", daemon=True).start()
            listener.waiting += 1

    def _work(self, listener: _Listener) -> None:
        """The thread that accepts a connection serves it, so none waits for a hand-over."""
        while True:
            connection = self._accept(listener)
            if connection is None:
                return
            try:
                connection.serve(listener.local_port)
            finally:
                self._connections.discard(connection)
            with self._lock:
                if self._closed or listener.waiting >= _SPARE_THREADS:
                    return
                listener.waiting += 1

    def _accept(self, listener: _Listener) -> Connection | None:
        while True:
            accepted = None
            try:
                accepted = listener.socket.accept()[0]
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            except OSError as error:
                if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
                    time.sleep(0.05)
            with self._lock:
                if self._closed:
                    listener.waiting -= 1
                    if not listener.waiting:
                        listener.socket.close()  # only now, or a thread could accept on a reused descriptor
                    if accepted:
                        accepted.close()
                    return None
                if accepted and len(self._connections) < MAX_CONNECTIONS:
                    connection = Connection(accepted, self._policy, self._keys, self._log, self._activity, self._meter)
                    self._connections.add(connection)
                    listener.waiting -= 1
                    if not listener.waiting:
                        self._add_thread(listener)
                    return connection
            if accepted:
                with accepted, contextlib.suppress(OSError):
                    accepted.send(Refusal(503, f"the box has {MAX_CONNECTIONS} connections open").reply())
