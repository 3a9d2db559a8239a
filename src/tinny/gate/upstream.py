"""The connection to a server that one connection from the box has, and keeps for its next request."""

from __future__ import annotations

from collections.abc import Mapping

from tinny.config.endpoint import LOCALHOST
from tinny.gate.dial import ask_for_tunnel, dial
from tinny.gate.exchange import Peer
from tinny.gate.messages import Head
from tinny.gate.policy import Permit
from tinny.gate.proxies import Proxy, proxy_for


class Upstream:
    def __init__(self, environ: Mapping[str, str]) -> None:
        """`environ` names the host's own proxy."""
        self._environ = environ
        self.server: Peer | None = None
        self.has_answered = False
        self._leads_to: tuple[str, int, bool] | None = None  # host, port, and whether TLS is on
        self._proxy: Proxy | None = None  # set if it is sent whole URLs

    def reach(self, permit: Permit, authority: bytes, tls: bool) -> Peer:
        """A server that is ready for a request: the present one, if that will do."""
        host, port, server = permit.host, permit.port, self.server
        fresh_tunnel = self._leads_to == (host, port, False) and not self.has_answered
        if not (server and (fresh_tunnel or self._leads_to == (host, port, tls)) and server.is_idle()):
            server = self.dial(permit, tunnelled=tls)
        if tls and self._leads_to != (host, port, True):
            from tinny.gate.tls import connect_tls

            connect_tls(server, "127.0.0.1" if host == LOCALHOST and authority.startswith(b"127.") else host, permit)
            self._leads_to = host, port, True
        return server

    def dial(self, permit: Permit, *, tunnelled: bool) -> Peer:
        host, port = permit.host, permit.port
        self.close()
        proxy = proxy_for(self._environ, host, port, plain=not tunnelled or port == 80)
        self.server = server = Peer(dial(host, port, proxy, exact=permit.exact), requests=False)
        self._leads_to, self._proxy = (host, port, False), None if tunnelled else proxy
        self.has_answered = False
        if proxy and tunnelled:
            ask_for_tunnel(server.line, proxy, host, port)
        return server

    def head_of(self, request: Head, authority: bytes) -> bytes:
        """As the present server must be sent it."""
        target, own_lines = request.text, b"Host: %b\r\n" % authority
        if self._proxy:
            target, own_lines = b"http://" + authority + target, own_lines + self._proxy.login
        return request.encode(b"%b %b HTTP/1.1\r\n" % (request.method, target), own_lines, chunked=request.chunked)

    def close(self) -> None:
        if server := self.server:
            self.server = self._leads_to = None
            server.messages.close()
            server.line.socket.close()
