"""Decide where a box may connect. Nothing here does I/O."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from tinny.config.endpoint import LOCALHOST, WEB_PORTS, Endpoint, normal_host, parse_port
from tinny.plan.spec import Allowed

PUBLIC, PRIVATE, FORBIDDEN = "public", "private", "forbidden"
CAP_STATUS = 402  # which no client retries, or takes for a login that has expired

# The metadata services of clouds that do not sit on a link-local address.
_METADATA = (
    "100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::/32 fd20:ce::254 fd00:c1::a9fe:a9fe fd00:42::42 "
    "fd00:a9fe:a9fe::1 fd00:100::100:200"
).split()
_NEVER = tuple(map(ip_network, ("0.0.0.0/8", *_METADATA)))
# Older Pythons call parts of these global.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "fec0::/10", "2001::/23", "64:ff9b:1::/48")))
_CARRY_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96", "::/96")))


class Refusal(Exception):
    """The gate's own answer to a request. `opens` is what `tinny allow` would need, if that would help."""

    def __init__(self, status: int, reason: str, fix: str = "", *, opens: str | None = None) -> None:
        super().__init__(reason)
        self.status, self.reason, self.fix, self.opens = status, reason, fix, opens

    def reply(self) -> bytes:
        text = f"tinny: {self.reason}; {self.fix}" if self.fix else f"tinny: {self.reason}"
        # Of a refused tunnel most clients show only the status line, so the whole text goes there too.
        summary = re.sub(r"[^ -~]", "?", text)
        body = f"{text}\n".encode(errors="replace")
        head = f"HTTP/1.1 {self.status} {summary}\r\nContent-Type: text/plain; charset=utf-8\r\n"
        return f"{head}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body


def not_allowed(host: str, port: int, reason: str = "is not allowed") -> Refusal:
    name = allow_name(host, port)
    return Refusal(403, f"{name} {reason}", f"ask the user to run `tinny allow {name}` outside the box", opens=name)


def allow_name(host: str, port: int) -> str:
    """The shortest way to name this host and port to `tinny allow`."""
    return str(Endpoint(host, None if port in WEB_PORTS and host != LOCALHOST else port))


def canonical_host(text: str) -> str | None:
    """`normal_host`, with the odd spellings that a resolver takes for an address (`0x7f.1`) made plain."""
    host = normal_host(text)
    if host and host[0].isdigit() and ":" not in host:
        try:
            host = socket.inet_ntoa(socket.inet_aton(host))
        except OSError:
            return host
    return host and normal_host(host)


def parse_authority(authority: bytes, default_port: int | None) -> tuple[str, int] | None:
    """The host and port of `HOST[:PORT]`."""
    text = authority.decode("latin-1")
    name, has_port, digits = (text, "", "") if text.endswith("]") else text.rpartition(":")
    host = canonical_host(name if has_port else text) if text.isascii() else None
    port = parse_port(digits) if has_port and digits else default_port
    return (host, port) if host and port else None


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def matching_rule(rules: Iterable[Allowed], host: str, port: int) -> Allowed | None:
    """An exact name wins over a wildcard, since it may lead to more. Any rule can permit uploads."""
    if not (matches := [rule for rule in rules if rule.endpoint.covers(host, port)]):
        return None
    best = min(matches, key=lambda rule: (rule.endpoint.host != host, rule.fetch_only))
    return best.replace(fetch_only=all(rule.fetch_only for rule in matches))


def address_kind(text: str) -> str:
    """PUBLIC; PRIVATE, to which only an exact name may lead; or FORBIDDEN."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address) and not address.is_loopback:
        carried = any(address in network for network in _CARRY_IPV4)
        address = IPv4Address(address.packed[-4:]) if carried else address.sixtofour or address
    if address.is_link_local or address.is_multicast or any(address in network for network in _NEVER):
        return FORBIDDEN
    return PUBLIC if address.is_global and not any(address in network for network in _NOT_PUBLIC) else PRIVATE


def usable_addresses(host: str, port: int, kinds: dict[str, str], *, exact: bool) -> list[str]:
    """Those of a name's addresses, given with their kinds, that may be dialled. Refuses if there is none."""
    usable = [address for address, kind in kinds.items() if kind == PUBLIC or (exact and kind == PRIVATE)]
    if usable:
        return usable
    if PRIVATE in kinds.values():
        raise not_allowed(host, port, "leads to a private address, so it must be allowed by its exact name")
    raise Refusal(403, f"{host} leads to a link-local or reserved address, which the gate never dials")
