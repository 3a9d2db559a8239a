"""The gate's side of a box's caps: which conversations it opens, and which requests it counts."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence

from tinny.gate.audit import AuditLog
from tinny.gate.exchange import Peer, Watcher
from tinny.gate.messages import Head
from tinny.gate.policy import OPEN_NETWORK, Permit
from tinny.gate.rules import Refusal, allow_name
from tinny.gate.secrets import basic_pair, keep_reply_readable
from tinny.gate.tabs import REACHED, Caller, GateEvent, Tab, Tabs, stopped_by
from tinny.plan.spec import AGENT, CODE, BoxSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.gate.asking import Ask
    from tinny.gate.charge import Charges
    from tinny.gate.spend import Caps

_HARMLESS = (b"GET", b"HEAD", b"OPTIONS", b"DELETE")
_LARGE_AT_ONCE = 4  # a request is held whole, so this bounds the keeper's memory


class Meter:
    """What counts is loaded at the first request that has a payer."""

    def __init__(self, spec: BoxSpec, tabs: Tabs, log: AuditLog) -> None:
        self._spec, self._tabs, self._log = spec, tabs, log
        self._charges: Charges | None = None
        self._turn, self._large = threading.Lock(), threading.Semaphore(_LARGE_AT_ONCE)

    def caller(self, login: bytes, port: int, source: int) -> Caller:
        """`login` is the Proxy-Authorization that came with the connection."""
        return Caller(self._tabs, basic_pair(login).partition(b":")[2].decode("latin-1"), port, source)

    def admit(self, payers: Sequence[Tab], permit: Permit) -> None:
        for tab in payers:
            if overdue := tab.overdue():
                raise stopped_by({tab.accounts[0]: overdue}, [tab])
        for tab in payers:
            tab.note(GateEvent(REACHED, allow_name(permit.host, permit.port)))

    def opens(self, caller: Caller, permit: Permit, *, tls: bool) -> bool:
        """Opening TLS breaks some programs, so it takes a cap on spend to do it to a host that is not known."""
        if not self._looks_at(caller.suspects, permit):
            return False
        if not tls or self._serves_models(permit):
            return True
        agents = (allowed.endpoint for allowed in self._spec.allowed if allowed.serves == AGENT)
        return any(endpoint.covers(permit.host, permit.port) for endpoint in agents) or any(
            not (caps.spares_open_network and permit.why == OPEN_NETWORK) for caps in _caps_on_spend(caller.payers)
        )

    def watch(self, caller: Caller, permit: Permit, box: Peer, request: Head, inner: Watcher) -> Watcher:
        """Returns once the request may start. The caller closes what it gets."""
        if (request.method in _HARMLESS and not request.upgrade) or not self._looks_at(caller.suspects, permit):
            return inner
        from tinny.gate.model_paths import is_free, is_uncountable, may_ask_model, path_of

        path, model_host = path_of(request.text), self._serves_models(permit)
        if not (path.lower().endswith("/responses") if request.upgrade else may_ask_model(path)):
            # Vendors keep adding ways to spend, so tinny's key goes only to those that are known to be free.
            keyed = any(secret.model for secret in permit.secrets) and not is_free(request.text)
            if (keyed or (model_host and (request.upgrade or is_uncountable(path)))) and _caps_on_spend(caller.payers):
                raise _unmeterable(permit, f"{permit.host}{path[-60:]}")
            return inner
        if not self._looks_at(payers := caller.payers, permit):
            return inner
        from tinny.gate.charge import Charge
        from tinny.gate.metered import MeteredExchange, pause_for

        def new_charge(ask: Ask) -> Charge:
            if ask.in_background and _caps_on_spend(payers):
                raise _unmeterable(permit, "a response in the background")
            return Charge(self._open_charges(), payers, permit, ask)

        if request.upgrade:
            from tinny.gate.metered_socket import MeteredSocket

            keep_reply_readable(request)
            return MeteredSocket(inner, path, new_charge, pause_for(box.line))
        exchange = MeteredExchange(inner, box, self._large)
        try:
            if ask := exchange.take_ask(request, path, model_host=model_host):
                keep_reply_readable(request)
                exchange.admit(new_charge(ask))
        except BaseException:
            exchange.close()
            raise
        return exchange

    def close(self) -> None:
        """What is still under way is charged as an estimate."""
        if self._charges:
            self._charges.close()

    def _looks_at(self, payers: Sequence[Tab], permit: Permit) -> bool:
        """Any host may serve a model, but for those that are known to serve code."""
        if not any(tab.terms and tab.terms.metered for tab in payers):
            return False
        if any(endpoint.covers(permit.host, permit.port) for endpoint in self._spec.unmetered):
            return False
        return permit.serves != CODE or self._serves_models(permit)

    def _serves_models(self, permit: Permit) -> bool:
        from tinny.gate.model_hosts import serves_models

        return serves_models(self._spec, permit.host, permit.port)

    def _open_charges(self) -> Charges:
        from tinny.gate.charge import Charges
        from tinny.gate.prices import Prices

        with self._turn:
            self._charges = self._charges or Charges(self._tabs.box, Prices(os.environ), self._log)
            return self._charges


def _caps_on_spend(payers: Sequence[Tab]) -> list[Caps]:
    return [caps for tab in payers for account in tab.accounts if (caps := account.standing().caps).on_spend]


def _unmeterable(permit: Permit, what: str) -> Refusal:
    fix = f"ask the user to lift the cap, or to pass --unmetered {allow_name(permit.host, permit.port)}"
    return Refusal(403, f"what {what} costs cannot be metered, so a cap rules it out", fix)
