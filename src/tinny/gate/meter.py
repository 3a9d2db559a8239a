"""The gate's side of a box's caps: which conversations it opens, and which requests it counts."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Sequence

from tinny.gate.audit import AuditLog
from tinny.gate.exchange import Peer, Watcher
from tinny.gate.messages import Head
from tinny.gate.policy import Permit
from tinny.gate.rules import Refusal, allow_name
from tinny.gate.secrets import basic_pair, keep_reply_readable
from tinny.gate.tabs import REACHED, GateEvent, Tab, Tabs, stopped_by
from tinny.plan.spec import CODE, BoxSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.gate.charge import Charges


class Meter:
    """What counts is loaded at the first request that has a payer."""

    def __init__(self, spec: BoxSpec, tabs: Tabs, log: AuditLog) -> None:
        self._spec, self._tabs, self._log = spec, tabs, log
        self._charges: Charges | None = None
        self._turn = threading.Lock()

    def payers(self, login: bytes) -> list[Tab]:
        """`login` is the Proxy-Authorization that came with the connection."""
        return self._tabs.payers(basic_pair(login).partition(b":")[2].decode("latin-1"))

    def admit(self, payers: Sequence[Tab], permit: Permit) -> None:
        for tab in payers:
            if overdue := tab.overdue():
                raise stopped_by({tab.accounts[0]: overdue}, [tab])
        for tab in payers:
            tab.note(GateEvent(REACHED, allow_name(permit.host, permit.port)))

    def looks_at(self, payers: Sequence[Tab], permit: Permit) -> bool:
        """Any host may serve a model, but for those that are known to serve code."""
        if not any(tab.terms and tab.terms.metered for tab in payers):
            return False
        if any(endpoint.covers(permit.host, permit.port) for endpoint in self._spec.unmetered):
            return False
        return permit.serves != CODE or self._serves_models(permit)

    def watch(self, payers: Sequence[Tab], permit: Permit, box: Peer, request: Head, inner: Watcher) -> Watcher:
        """Returns once the request may start. The caller closes what it gets."""
        if not (request.method == b"POST" or request.upgrade) or not self.looks_at(payers, permit):
            return inner
        from tinny.gate.model_paths import is_uncountable, may_ask_model, path_of

        path = path_of(request.text)
        capped = (account.standing().caps.on_spend for tab in payers for account in tab.accounts)
        unread = request.upgrade and not path.lower().endswith("/responses")
        if (unread or is_uncountable(path)) and self._serves_models(permit) and any(capped):
            fix = f"ask the user to lift the cap, or to pass --unmetered {allow_name(permit.host, permit.port)}"
            raise Refusal(403, f"what {permit.host}{path[-60:]} costs cannot be metered, so a cap rules it out", fix)
        if unread or not may_ask_model(path):
            return inner
        from tinny.gate.charge import Charge
        from tinny.gate.metered import MeteredExchange, pause_for, take_ask

        new_charge = functools.partial(Charge, self._open_charges(), payers, permit)
        if request.upgrade:
            from tinny.gate.metered_socket import MeteredSocket

            keep_reply_readable(request)
            return MeteredSocket(inner, path, new_charge, pause_for(box.line))
        if (ask := take_ask(box, request, path, model_host=self._serves_models(permit))) is None:
            return inner
        keep_reply_readable(request)
        (charge := new_charge(ask)).admit(pause_for(box.line))
        return MeteredExchange(inner, charge)

    def close(self) -> None:
        """What is still under way is charged as an estimate."""
        if self._charges:
            self._charges.close()

    def _serves_models(self, permit: Permit) -> bool:
        from tinny.gate.model_hosts import serves_models

        return serves_models(self._spec, permit.host, permit.port)

    def _open_charges(self) -> Charges:
        from tinny.gate.charge import Charges
        from tinny.gate.prices import Prices

        with self._turn:
            self._charges = self._charges or Charges(self._tabs.box, Prices(os.environ), self._log)
            return self._charges
