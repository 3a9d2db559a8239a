"""What one box may reach at this moment, and what it has been refused."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.config.endpoint import LOCALHOST, parse_endpoint
from tinny.gate.rules import Refusal, allow_name, as_address, canonical_host, matching_rule, not_allowed
from tinny.plan.spec import CODE, Allowed, BoxSpec, Secret

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.gate.renewal import Renewals
    from tinny.gate.services import Service
    from tinny.host.registries import Registries

OPEN_NETWORK = "the network is open"
_MAX_REMEMBERED = 1000


class Permit(Record):
    host: str
    port: int
    why: str
    exact: bool  # whether the name may lead to a private address
    serves: str
    fetch_only: bool
    secrets: tuple[Secret, ...]


class Policy:
    def __init__(self, spec: BoxSpec) -> None:
        self.environ = dict(os.environ)
        self.services: Mapping[str, Service] = {}
        self.renewals: Renewals | None = None
        if spec.logins:
            from tinny.gate import renewal

            self.renewals = renewal.Renewals(spec.logins)
        self._spec = spec
        self._rules = spec.allowed
        self._permits: dict[tuple[str, int], Permit] = {}
        self._blocked: dict[str, None] = {}
        self._registries: Registries | None = None
        self._reached: deque[tuple[str, int]] = deque(maxlen=_MAX_REMEMBERED)  # news for the registries
        self._lock = threading.Lock()

    def remember(self, allowed: Sequence[Allowed]) -> list[Allowed]:
        """Returns the rules that this withdraws."""
        before, self._rules = self._rules, (*self._spec.allowed, *allowed)
        self._permits = {}
        kept = set(self._rules)
        added = kept.difference(before)
        for name in self.blocked() if added else ():  # the user has seen to those
            with suppress(Problem):
                refused = parse_endpoint(name)
                if matching_rule(added, refused.host, refused.ports[-1]):
                    self._blocked.pop(name, None)
        return [rule for rule in before if rule not in kept]

    def permit(self, host: str, port: int) -> Permit:
        """Refuses by name alone, so that a refused name is never looked up."""
        permits = self._permits
        if (permit := permits.get((host, port))) is None:
            if len(permits) > _MAX_REMEMBERED:
                permits.clear()
            permit = permits[host, port] = Permit(host, port, *self._decide(host, port), self._secrets(host, port))
        return permit

    def check_server_name(self, permit: Permit, server_name: bytes) -> None:
        """Many sites share one address and are told apart by the name in the TLS hello alone."""
        name = canonical_host(server_name.decode()) if server_name.isascii() else None
        if name == permit.host:
            return
        if name is None or self._is_model_host(name):
            raise Refusal(403, f"a tunnel to {permit.host} asked for {name or 'an invalid name'} in its TLS hello")
        if not (permit.exact and as_address(permit.host)) and self.permit(name, permit.port).fetch_only:
            raise not_allowed(name, permit.port, f"cannot be reached through a tunnel to {permit.host}")

    def note_blocked(self, name: str) -> None:
        if len(self._blocked) < _MAX_REMEMBERED:
            self._blocked[name] = None

    def forget_blocked(self) -> None:
        self._blocked = {}

    def blocked(self) -> list[str]:
        return list(self._blocked)

    def _decide(self, host: str, port: int) -> tuple[str, bool, str, bool]:
        if self._spec.network == "none":
            name, fix = allow_name(host, port), "ask the user to start the box without --network none"
            raise Refusal(403, f"{name} is out of reach, since this box's network is off", fix, opens=name)
        is_open = self._spec.network == "open"
        if rule := matching_rule(self._rules, host, port):
            self._reached.append((host, port))
            return rule.why, rule.endpoint.host == host, rule.serves, rule.fetch_only and not is_open
        if why := self._why_a_registry(host, port):
            return why, True, CODE, not is_open
        # A model host may answer on other ports too, where nothing would check the box's credentials.
        if is_open and host != LOCALHOST and not self._is_model_host(host):
            return OPEN_NETWORK, False, "", False
        raise not_allowed(host, port)

    def _secrets(self, host: str, port: int) -> tuple[Secret, ...]:
        return tuple(secret for secret in self._spec.secrets if any(h.covers(host, port) for h in secret.hosts))

    def _is_model_host(self, host: str) -> bool:
        endpoints = (endpoint for secret in self._spec.secrets if secret.model for endpoint in secret.hosts)
        return any(endpoint.covers(host, endpoint.ports[0]) for endpoint in endpoints)

    def _why_a_registry(self, host: str, port: int) -> str | None:
        from tinny.host.registries import Registries

        with self._lock:
            self._registries = registries = self._registries or Registries(self.environ)
            while self._reached:
                registries.note_reached(*self._reached.popleft())
        try:
            return registries.why_allowed(host, port)
        except (Problem, OSError):
            return None
