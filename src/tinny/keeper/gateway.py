"""The ports in a box that lead to the gate, which is made only when the box first calls one."""

from __future__ import annotations

from tinny.base.problem import Problem
from tinny.config.endpoint import LOCALHOST
from tinny.guest.wire import close_all
from tinny.host.allowed import remembered_hosts
from tinny.plan.spec import GATE_PORT, Allowed, BoxSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tinny.backends.protocol import RunningBox
    from tinny.gate.gate import Gate
    from tinny.keeper.doorbell import Doorbell


class Gateway:
    def __init__(self, spec: BoxSpec, box: RunningBox, doorbell: Doorbell, make_gate: Callable[[], Gate]) -> None:
        self._spec, self._box, self._doorbell, self._make_gate = spec, box, doorbell, make_gate
        self.gate: Gate | None = None
        self.ports: set[int] = set()
        self._remembered: tuple[Allowed, ...] = ()
        self._unanswered: list[int] = []

    def reload(self) -> None:
        """Take up what `tinny allow` has remembered, and make each allowed host service answer in the box."""
        if self._spec.network == "none":
            return
        self._remembered = tuple(Allowed(endpoint, "tinny allow") for endpoint in remembered_hosts(*self._spec.states))
        if self.gate:
            self.gate.remember(self._remembered)
        for allowed in (*self._spec.allowed, *self._remembered):
            if allowed.endpoint.host == LOCALHOST and allowed.endpoint.port:
                self.listen(allowed.endpoint.port)

    def listen(self, port: int) -> None:
        if port in self.ports:
            return
        try:
            listeners = self._box.listen(port)
        except OSError as error:
            message = f"localhost:{port} cannot answer in the box: {error.strerror or error}"
            raise Problem("port_in_use", message, fix="stop what listens on that port in the box") from None
        self.ports.add(port)
        self._unanswered += listeners
        for listener in listeners:
            self._doorbell.on_call(listener, self._opener(listener, port), once=True)

    def _opener(self, listener: int, port: int) -> Callable[[], None]:
        def open_gate() -> None:
            if self.gate is None:
                self.gate = self._make_gate()
                self.gate.remember(self._remembered)
            self._unanswered.remove(listener)
            self.gate.serve(listener, None if port == GATE_PORT else port)

        return open_gate

    def close(self) -> None:
        close_all(self._unanswered)
        if self.gate:
            self.gate.close()
