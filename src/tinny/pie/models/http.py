"""An HTTP/1.1 client that posts a body and streams the answer, with keep-alive, proxies and TLS."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import ssl
from collections.abc import Mapping
from urllib.parse import urlsplit

from tinny.base.proxy_settings import proxy_login, proxy_setting
from tinny.pie.models.failures import Failed, refused
from tinny.pie.models.http_answer import Answer

_PIECE = 1 << 13
_MAX_ERROR_BODY = 64 << 10
_MAX_IDLE_SECONDS = 60  # routers forget an older connection without telling either end

_idle: dict[object, Connection] = {}


class Connection:
    """One connection, and the answer that is arriving on it."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, route: object) -> None:
        self._reader, self._writer, self._route = reader, writer, route
        self._expiry: asyncio.TimerHandle | None = None

    async def ask(self, *pieces: bytes) -> None:
        """Send a request, and wait for the answer's head."""
        self._answer, self._ended = Answer(), False
        self._writer.write(b"".join(pieces))
        while not self._answer.status:
            if self._ended:
                raise ConnectionError("it was closed with no answer")
            await self._receive()
        self.status, self.headers = self._answer.status, self._answer.headers

    async def read(self) -> bytes:
        """The next piece of the body, or nothing once the body or the connection has ended."""
        while not (piece := b"".join(self._answer.body)) and not self._ended:
            await self._receive()
        self._answer.body.clear()
        return piece

    async def refusal(self) -> Failed:
        body = b""
        with contextlib.suppress(OSError):  # the status says enough if the body is cut or never ends
            async with asyncio.timeout(5):
                while len(body) < _MAX_ERROR_BODY and (piece := await self.read()):
                    body += piece
        return refused(self.status, self.headers, body)

    async def secure(self, context: ssl.SSLContext, host: str) -> None:
        await self._writer.start_tls(context, server_hostname=host)

    def release(self) -> None:
        """Keep it for the next request if its answer was whole, and otherwise close it."""
        if self._answer.is_whole and self._answer.keeps_alive and _idle.setdefault(self._route, self) is self:
            self._expiry = asyncio.get_running_loop().call_later(_MAX_IDLE_SECONDS, self.close)
        else:
            self.close()

    def claim(self) -> None:
        if _idle.get(self._route) is self:
            del _idle[self._route]
        if self._expiry:
            self._expiry.cancel()

    def close(self) -> None:
        self.claim()
        with contextlib.suppress(RuntimeError):  # its event loop has ended
            self._writer.transport.abort()

    async def _receive(self) -> None:
        if len(data := await self._reader.read(_PIECE)) == _PIECE:
            await asyncio.sleep(0)  # more is waiting, and keys must not wait behind all of it
        try:
            self._answer.feed(data)
        except ValueError as error:
            raise Failed(f"the answer is not valid HTTP: {error}", retry=bool(self._answer.status)) from None
        self._ended = not data or self._answer.is_whole


class _Place:
    def __init__(self, url: str, name: str, *schemes: str) -> None:
        try:
            parts = urlsplit(url)
            self.tls = parts.scheme == "https"
            self.host = parts.hostname or ""
            self.port = parts.port or (443 if self.tls else 80)
            if parts.scheme not in schemes or not self.host or not url.isascii() or " " in url:
                raise ValueError
        except ValueError:  # the URL may hold a password, so it is not shown
            raise Failed(f"{name} is not a valid {' or '.join(f'{s}://' for s in schemes)} address") from None
        self.user, _, self.authority = parts.netloc.rpartition("@")
        self.target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self.address = f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def post(url: str, headers: Mapping[str, str], body: bytes, env: Mapping[str, str]) -> Connection:
    """The connection, once the answer's head is in. The caller releases it."""
    server = _Place(url, "the provider's baseUrl", "http", "https")
    variable, proxy_url = proxy_setting(env, server.host, server.port, plain=not server.tls)
    proxy = _Place(proxy_url, variable, "http") if proxy_url else None
    head = _head(server, None if server.tls else proxy, {**headers, "content-length": str(len(body))})
    trust = _trust(env.get("SSL_CERT_FILE"), env.get("NODE_EXTRA_CA_CERTS")) if server.tls else None
    route = (asyncio.get_running_loop(), server.address, proxy_url, trust)
    if kept := _idle.get(route):
        kept.claim()
        with contextlib.suppress(OSError):  # the server closed it while it was idle
            return await _asked(kept, head, body)
    try:
        return await _asked(await _connect(server, proxy, trust, route), head, body)
    except ssl.SSLCertVerificationError as error:
        fix = "name its CA's file in NODE_EXTRA_CA_CERTS"
        raise Failed(f"the certificate of {server.host} is not trusted: {error.verify_message} (fix: {fix})") from None
    except (OSError, UnicodeError) as error:
        way = f" through the proxy {proxy.address}" if proxy else ""
        raise Failed(f"the connection to {server.address}{way} failed: {error}", retry=True) from None


def close() -> None:
    """Close the connections that were kept for later requests."""
    for connection in list(_idle.values()):
        connection.close()


def _head(server: _Place, proxy: _Place | None, headers: Mapping[str, str]) -> bytes:
    lines = [f"POST {f'http://{server.authority}' if proxy else ''}{server.target} HTTP/1.1"]
    for name, value in {"host": server.authority, **headers}.items():
        lines.append(f"{name}: {value}")
        if not lines[-1].isprintable():
            raise Failed(f"the header {name!r} holds a line break or another control character")
    return "\r\n".join(lines).encode() + b"\r\n" + (proxy_login(proxy.user) if proxy else b"") + b"\r\n"


async def _asked(connection: Connection, head: bytes, body: bytes) -> Connection:
    try:
        await connection.ask(head, body)
    except BaseException:
        connection.close()
        raise
    return connection


async def _connect(server: _Place, proxy: _Place | None, trust: ssl.SSLContext | None, route: object) -> Connection:
    first = proxy or server
    connection = Connection(*await asyncio.open_connection(first.host, first.port, happy_eyeballs_delay=0.25), route)
    try:
        if trust and proxy:
            line = f"CONNECT {server.address} HTTP/1.1\r\nHost: {server.address}\r\n"
            await connection.ask(line.encode(), proxy_login(proxy.user), b"\r\n")
            if connection.status >= 300:
                refusal = await connection.refusal()
                raise Failed(f"the proxy refused {server.address}: {refusal}", retry=refusal.failure.retry)
        if trust:
            await connection.secure(trust, server.host)
    except BaseException:
        connection.close()
        raise
    return connection


@functools.cache
def _trust(bundle: str | None, extra: str | None) -> ssl.SSLContext:
    # Not `create_default_context`: from Python 3.13 it refuses many company CAs that Node accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if bundle:
            context.load_verify_locations(bundle)
        else:
            context.load_default_certs()
    except OSError as error:
        raise Failed(f"SSL_CERT_FILE names {bundle}, from which no certificate can be read: {error}") from None
    if extra:
        with contextlib.suppress(OSError):  # Node too goes on without them
            context.load_verify_locations(extra)
    return context
