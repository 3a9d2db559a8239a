"""Serve one connection from the box: as a proxy, or as the stand-in for a port of the host."""

from __future__ import annotations

import contextlib
import re
import select
import socket
import time

from tinny.base.problem import Problem
from tinny.config.endpoint import LOCALHOST, Endpoint
from tinny.gate.activity import Activity, Talk
from tinny.gate.audit import ALLOWED, BLOCKED, FAILED, AuditLog, Entry
from tinny.gate.dial import CONNECT_SECONDS
from tinny.gate.exchange import Exchange, Peer, Watcher
from tinny.gate.fetching import only_fetches
from tinny.gate.hello import server_names, starts_tls
from tinny.gate.line import Line
from tinny.gate.messages import Head
from tinny.gate.policy import Permit, Policy
from tinny.gate.rules import CAP_STATUS, Refusal, not_allowed, parse_authority
from tinny.gate.secrets import Keys
from tinny.gate.tunnel import tunnel
from tinny.gate.upstream import Upstream
from tinny.plan.spec import GATE_PORT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.gate.meter import Meter
    from tinny.gate.tabs import Caller

IDLE_SECONDS = 600
_FIRST_BYTES = 256
_LINGER_SECONDS = 2
_SPEAK_UP_SECONDS = 0.25
_URL = re.compile(rb"(https?|wss?)://(?:[^/?#]*@)?([^/?#]*)([^#]*)", re.I)
_HTTP_START = re.compile(rb"[A-Z-]{3,12} [/*h]|[A-Z]{1,7} ?$")
_ACCESS_DENIED_ALERT = b"\x15\x03\x03\x00\x02\x02\x31"
_SERVICE = ".tinny"  # see tinny.gate.services
_UNWATCHED = Watcher()


class Connection:
    def __init__(
        self,
        accepted: socket.socket,
        policy: Policy,
        keys: Keys,
        log: AuditLog,
        activity: Activity,
        meter: Meter | None,
    ) -> None:
        self._policy, self._keys, self._log = policy, keys, log
        self._activity, self._meter = activity, meter
        self._login = b""  # by which a session of a shared box names itself
        self._caller: Caller | None = None
        self._port, self._source = GATE_PORT, 0  # in the box. A link does not tell the second
        self._box = Peer(Line(accepted), requests=True)
        self._upstream = Upstream(policy.environ)
        self._entry: Entry | None = None
        self._can_answer = True  # whether the box would understand a refusal now
        self.permit: Permit | None = None

    def serve(self, local_port: int | None) -> None:
        try:
            self._port = local_port or GATE_PORT
            if self._meter and self._box.line.socket.family != socket.AF_UNIX:
                self._source = self._box.line.socket.getpeername()[1]
            if local_port is None:
                self._serve_requests(None, tls=False)
            else:
                self._serve_host_port(local_port)
        except Refusal as refusal:
            self._refuse(refusal)
        except Problem as problem:
            self._refuse(Refusal(502, problem.message, problem.fix))
        except ConnectionAbortedError:
            if self._entry:
                self._entry.why = "the box hung up before a reply came"
                self._log.finish(self._entry, FAILED)
        except OSError as error:
            if self._entry:
                place = Endpoint(self._entry.host, self._entry.port)
                self._refuse(Refusal(502, f"cannot reach {place}: {error.strerror or error}"))
        finally:
            self._upstream.close()
            self._box.messages.close()
            self._box.line.socket.close()

    def interrupt(self) -> None:
        for peer in (self._box, self._upstream.server):
            if peer:
                peer.line.interrupt()

    def _admit(self, method: str, host: str, port: int, target: bytes = b"") -> tuple[Permit, Entry]:
        self._entry = entry = self._log.begin(method, host, port, target)
        self._caller = caller = self._meter.caller(self._login, self._port, self._source) if self._meter else None
        self.permit = permit = self._policy.permit(host, port)
        entry.why = permit.why
        if self._meter and caller:
            self._meter.admit(caller.likely, permit)
        return permit, entry

    def _passed(self, status: int | None = None) -> None:
        if self._entry:
            self._log.finish(self._entry, ALLOWED, status)
            self._entry = None

    def _refuse(self, refusal: Refusal) -> None:
        if refusal.opens:
            self._policy.note_blocked(refusal.opens)
            for tab in self._caller.likely if self._caller else ():
                tab.note_blocked(refusal.opens)
        if self._entry:
            self._entry.why = refusal.reason
            self._log.finish(self._entry, BLOCKED if refusal.status in (CAP_STATUS, 403) else FAILED, refusal.status)
        if self._can_answer:
            with contextlib.suppress(OSError):
                self._box.line.send_all(refusal.reply())
                self._finish()

    def _finish(self) -> None:
        """Closing with a request half read would reset the connection, and the box could lose the reply."""
        line, deadline = self._box.line, time.monotonic() + _LINGER_SECONDS
        self._upstream.close()
        line.finish()
        while time.monotonic() < deadline:
            line.wait(deadline - time.monotonic())
            if not socket.socket.recv(line.socket, 1 << 16):
                return

    # Requests

    def _serve_requests(self, place: tuple[str, int] | None, *, tls: bool) -> None:
        """`place` is where they all go; without one, each names its own."""
        while request := self._box.wait_for_head(IDLE_SECONDS):
            if not place:
                self._login = request.own.get(b"proxy-authorization", b"")
            if request.method == b"CONNECT":
                if place or not (wanted := parse_authority(request.text, None)):
                    raise Refusal(400, "CONNECT takes HOST:PORT, and only at the proxy's own address")
                return self._serve_tunnel(*wanted)
            authority = request.own.get(b"host", b"")
            if url := _URL.match(request.text):
                authority, request.text = url[2], url[3] if url[3].startswith(b"/") else b"/" + url[3]
                tls = tls if place else url[1].lower() in (b"https", b"wss")
            named = parse_authority(authority, 443 if tls else 80)
            wanted = place or (named if url else None)
            if wanted is None or not (request.text.startswith(b"/") or request.text == b"*"):
                raise Refusal(400, "this is a proxy, and the request names no valid http:// or https:// URL")
            if named != wanted:  # a server that hosts many sites would hand the request, and its key, to another
                authority = str(Endpoint(wanted[0], None if wanted[1] == (443 if tls else 80) else wanted[1])).encode()
            if not self._forward(request, *wanted, authority, tls):
                return self._finish()

    def _forward(self, request: Head, host: str, port: int, authority: bytes, tls: bool) -> bool:
        """Whether the box may send another request."""
        permit, entry = self._admit(request.method.decode(), host, port, request.text)
        if permit.fetch_only and not only_fetches(request):
            raise not_allowed(host, port, "is allowed only for fetching, and this would upload")
        if self._policy.renewals and (url := self._policy.renewals.url_of(request, host, port, tls=tls)):
            return self._renew(url, request, permit, authority, tls)
        watcher, target = _UNWATCHED, request.text
        if permit.secrets:
            watcher = keyed = self._keys.apply(request, permit.secrets, host, port, tls=tls)
            entry.secrets = keyed.names
        if self._meter and self._caller:
            watcher = self._meter.watch(self._caller, permit, self._box, request, watcher)
        talk = None
        if request.method == b"POST" or request.upgrade:
            talk = self._activity.begin(host, port, target, is_request=not request.upgrade)
        try:
            return self._exchange(request, permit, authority, tls, watcher, talk)
        finally:
            watcher.close()
            if talk:
                self._activity.end(talk)

    def _exchange(
        self, request: Head, permit: Permit, authority: bytes, tls: bool, watcher: Watcher, talk: Talk | None
    ) -> bool:
        used = self._upstream.server
        server = self._upstream.reach(permit, authority, tls)
        head = self._upstream.head_of(request, authority)
        exchange = Exchange(self._box, request, watcher, self._passed)
        try:
            exchange.run(server, head, talk)
        except (OSError, Refusal) as error:
            # A server may close a used connection just as a request sets out. Clients retry when they see that.
            stale = server is used and self._upstream.has_answered and isinstance(error, OSError)
            self._can_answer = not exchange.answered and not stale
            if isinstance(error, Refusal) and not self._entry:  # in a WebSocket
                self._entry = self._log.begin("MESSAGE", permit.host, permit.port)
            raise
        self._upstream.has_answered = True
        if not exchange.server_reusable:
            self._upstream.close()
        return exchange.box_reusable

    def _renew(self, url: str, request: Head, permit: Permit, authority: bytes, tls: bool) -> bool:
        from tinny.gate.renewal import Reply, fetch, resized, whole_body

        def send(body: bytes, kind: bytes | None) -> Reply:
            server = self._upstream.reach(permit, authority, tls)
            return fetch(server, self._upstream.head_of(resized(request, body, kind), authority) + body)

        assert self._policy.renewals
        reply = self._policy.renewals.answer(url, whole_body(self._box, request), send)
        self._passed(reply.status)
        self._box.line.send_all(reply.encode())
        return False

    # Tunnels

    def _serve_tunnel(self, host: str, port: int) -> None:
        if host.endswith(_SERVICE):
            return self._serve_service(host.removesuffix(_SERVICE))
        permit, _ = self._admit("CONNECT", host, port)
        server = self._upstream.dial(permit, tunnelled=True)
        self._carry(permit, server.line, self._establish())

    def _serve_service(self, name: str) -> None:
        if not (service := self._policy.services.get(name)):
            raise Refusal(404, f"this box has no {name}")
        with service.admit():
            self._can_answer = False
            service.serve(self._box.line, self._establish())
        self._finish()

    def _establish(self) -> bytes:
        """Agree to a tunnel, and return what the box has already sent through it."""
        early, self._box.messages.rest = self._box.messages.rest, b""
        self._box.messages.restart()
        self._box.line.send_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return early

    def _serve_host_port(self, port: int) -> None:
        try:
            permit, _ = self._admit("TCP", LOCALHOST, port)
            server = self._upstream.dial(permit, tunnelled=True)
        except (Refusal, OSError):
            self._can_answer = bool(_HTTP_START.match(self._first_words(_SPEAK_UP_SECONDS)))
            raise
        self._carry(permit, server.line, b"")

    def _first_words(self, seconds: float | None, *others: Line) -> bytes:
        """What the box says first, left unread. Empty if it says nothing before one of `others` speaks."""
        poller = select.poll()
        for line in (self._box.line, *others):
            poller.register(line.socket, select.POLLIN)
        poller.poll(seconds and seconds * 1000)
        self._box.line.readable = True
        try:
            return self._box.line.socket.recv(_FIRST_BYTES, socket.MSG_PEEK)
        except OSError:
            return b""

    def _carry(self, permit: Permit, server: Line, early: bytes) -> None:
        """Open the conversation if the host has a key, is metered or is only for fetching. Else pass it on."""
        self._can_answer = False
        always = permit.fetch_only or any(secret.model for secret in permit.secrets)
        first = early or (self._first_words(IDLE_SECONDS) if always else self._first_words(None, server))
        renews = self._policy.renewals and self._policy.renewals.urls_at(permit.host, permit.port)
        metered = self._meter and self._caller and self._meter.opens(self._caller, permit, tls=starts_tls(first))
        if always or ((permit.secrets or renews or metered) and (starts_tls(first) or _HTTP_START.match(first))):
            return self._open(permit, early, tls=starts_tls(first))
        if starts_tls(first) and permit.host != LOCALHOST:
            early = self._checked_hello(permit, early)
        if early:
            server.send_all(early)
        self._passed()
        target = first.split(b" ")[1] if first.startswith(b"POST ") else b""
        talk = self._activity.begin(permit.host, permit.port, target, is_request=False)
        try:
            tunnel(self._box.line.socket, server.socket, talk)
        finally:
            self._activity.end(talk)

    def _open(self, permit: Permit, early: bytes, *, tls: bool) -> None:
        if tls:
            from tinny.gate.tls import accept_tls

            if early:
                raise Refusal(400, "the client began TLS before the tunnel was open")
            accept_tls(self._box, permit)
        if self._entry:
            self._log.cancel(self._entry)  # each request gets an entry of its own
        self._entry, self._can_answer, self._box.messages.rest = None, True, early
        self._serve_requests((permit.host, permit.port), tls=tls)

    def _checked_hello(self, permit: Permit, hello: bytes) -> bytes:
        line, deadline = self._box.line, time.monotonic() + CONNECT_SECONDS
        try:
            while (names := server_names(hello)) is None:
                if not (data := line.read_by(deadline)):
                    raise ValueError("it is cut short")
                hello += data
            for name in names:
                self._policy.check_server_name(permit, name)
        except ValueError as error:
            raise Refusal(400, f"the TLS hello is not valid: {error}") from None
        except Refusal:
            line.send(_ACCESS_DENIED_ALERT)
            raise
        return hello
