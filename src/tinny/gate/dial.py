"""Connect to an allowed host: at an address that was checked, or through the host's own proxy."""

from __future__ import annotations

import errno
import os
import select
import socket
import time
from collections.abc import Sequence
from itertools import chain, zip_longest

from tinny.config.endpoint import LOCALHOST, Endpoint
from tinny.gate.line import Line
from tinny.gate.messages import MAX_HEAD_BYTES, Head, Messages
from tinny.gate.proxies import Proxy
from tinny.gate.rules import PRIVATE, PUBLIC, Refusal, address_kind, as_address, usable_addresses

CONNECT_SECONDS = 30
_HEAD_START_SECONDS = 0.25  # of each address over the next, as in RFC 8305
_LOOPBACK = ("127.0.0.1", "::1")


def dial(host: str, port: int, proxy: Proxy | None, *, exact: bool) -> Line:
    """A line to the host, or to the proxy if there is one."""
    if proxy is None:
        return _connect(_LOOPBACK if host == LOCALHOST else _checked(host, port, exact), port)
    if not exact or as_address(host):
        try:
            _checked(host, port, exact)
        except socket.gaierror:
            pass  # behind a proxy, often only the proxy can look outside names up
    try:
        return _connect(_LOOPBACK if proxy.host == LOCALHOST else _resolve(proxy.host), proxy.port)
    except OSError as error:
        reason = f"cannot reach the host's proxy {Endpoint(proxy.host, proxy.port)}: {error.strerror or error}"
        raise Refusal(502, reason, "ask the user to check HTTPS_PROXY and HTTP_PROXY outside the box") from None


def ask_for_tunnel(line: Line, proxy: Proxy, host: str, port: int) -> None:
    place = str(Endpoint(host, port))
    line.send_all(b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (place.encode(), place.encode(), proxy.login))
    head = b""
    while b"\r\n\r\n" not in head and len(head) < MAX_HEAD_BYTES:
        line.wait(CONNECT_SECONDS)
        ahead = line.socket.recv(4096, socket.MSG_PEEK)  # what follows the head is the server's
        if not ahead:
            break
        before, blank, _ = (head + ahead).partition(b"\r\n\r\n")
        head += line.socket.recv(len(before + blank) - len(head))
    messages = Messages(requests=False)
    messages.feed(head)
    messages.close()
    status = next((event.status for event in messages.events if isinstance(event, Head)), None)
    if status is None or status // 100 != 2:
        fix = "ask the user to put USER:PASSWORD@ into HTTPS_PROXY outside the box" if status == 407 else ""
        raise Refusal(502, f"the host's proxy refused {place} with {status or 'no reply'}", fix)


def _resolve(host: str) -> list[str]:
    found = [str(entry[4][0]) for entry in socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)]
    first = [address for address in found if _family(address) == _family(found[0])]
    others = [address for address in found if address not in first]
    return [address for address in chain.from_iterable(zip_longest(first, others)) if address]


def _checked(host: str, port: int, exact: bool) -> list[str]:
    kinds = {address: address_kind(address) for address in _resolve(host)}
    if not exact:
        kinds |= {address: PRIVATE for address, kind in kinds.items() if kind == PUBLIC and _is_own(address)}
    return usable_addresses(host, port, kinds, exact=exact)


def _is_own(address: str) -> bool:
    """Whether a public address is this very machine's, whose services no firewall would then guard."""
    try:
        with socket.socket(_family(address), socket.SOCK_DGRAM) as probe:
            probe.connect((address, 9))  # picks a route, and sends nothing
            return bool(probe.getsockname()[0] == probe.getpeername()[0])
    except OSError:
        return False


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _connect(addresses: Sequence[str], port: int) -> Line:
    """The first address to answer, so that a dead one costs a moment and not a timeout."""
    untried, deadline = list(addresses), time.monotonic() + CONNECT_SECONDS
    trying: dict[int, socket.socket] = {}
    poller, failures = select.poll(), []
    try:
        while (untried or trying) and (left := deadline - time.monotonic()) > 0:
            if untried:
                try:
                    attempt = _begin(untried.pop(0), port)
                except OSError as error:
                    failures.append(error.errno or errno.EIO)
                    continue
                trying[attempt.fileno()] = attempt
                poller.register(attempt, select.POLLOUT)
            for descriptor, _ in poller.poll(1000 * (_HEAD_START_SECONDS if untried else left)):
                attempt = trying.pop(descriptor)
                if not (failure := attempt.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    attempt.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    attempt.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                    return Line(attempt)
                failures.append(failure)
                poller.unregister(descriptor)
                attempt.close()
        failure = errno.ETIMEDOUT if trying or not failures else failures[0]
        raise OSError(failure, os.strerror(failure))
    finally:
        for attempt in trying.values():
            attempt.close()


def _begin(address: str, port: int) -> socket.socket:
    attempt = socket.socket(_family(address))
    attempt.setblocking(False)
    if (failure := attempt.connect_ex((address.encode(), port))) not in (0, errno.EINPROGRESS):
        attempt.close()
        raise OSError(failure, os.strerror(failure))
    return attempt
