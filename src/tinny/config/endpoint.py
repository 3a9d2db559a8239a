"""A host, or a wildcard for hosts, with an optional port."""

from __future__ import annotations

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record

WEB_PORTS = (80, 443)
LOCALHOST = "localhost"
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-_")
_SCHEME_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ssh": 22, "git": 9418}


class Endpoint(Record):
    host: str  # lower case: a name, `*.name` or an address; the host's own loopback is always `localhost`
    port: int | None = None  # None: 80 and 443

    @property
    def ports(self) -> tuple[int, ...]:
        return WEB_PORTS if self.port is None else (self.port,)

    def covers(self, host: str, port: int) -> bool:
        """`host` is as `normal_host` gives it. `*.example.com` covers every name below it, but not `example.com`."""
        named = host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host
        return named and port in self.ports

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"


def normal_host(text: str) -> str | None:
    """One spelling for each host, or None if `text` names none."""
    host = text.lower().removesuffix(".")
    if host in ("127.0.0.1", "::1", "[::1]"):
        return LOCALHOST
    try:
        if ":" in host:
            import ipaddress

            return None if "%" in host else str(ipaddress.IPv6Address(host.removeprefix("[").removesuffix("]")))
        if not host.isascii():
            host = host.encode("idna").decode()
    except ValueError:
        return None
    labels = host.split(".")
    valid = len(host) <= 253 and all(0 < len(label) <= 63 and _NAME_CHARACTERS.issuperset(label) for label in labels)
    return host if valid else None


def parse_port(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 6 and 0 < int(text) < 65536 else None


def parse_endpoint(text: str) -> Endpoint:
    """Read `HOST[:PORT]`, `*.HOST[:PORT]` or a URL, whose scheme gives the default port."""
    scheme, is_url, rest = text.strip().rpartition("://")
    if is_url:
        for separator in "/?#":
            rest = rest.partition(separator)[0]
        rest = rest.rpartition("@")[2]
    name, has_port, digits = rest.rpartition(":")
    if not has_port or (":" in name and not name.endswith("]")):
        name, has_port = rest, ""
    port = parse_port(digits) if has_port else _SCHEME_PORTS.get(scheme.lower())
    wildcard = "*." if name.startswith("*.") else ""
    host = normal_host(name.removeprefix(wildcard))
    if host is None or (has_port and port is None):
        fix = "write HOST or HOST:PORT, such as example.com, *.example.com or localhost:11434"
        raise Problem("bad_host", f"{rest!r} is not a host", fix=fix, status=BAD_INPUT)
    if host == LOCALHOST and port is None:
        raise Problem("bad_host", "localhost needs a port", fix="write localhost:PORT", status=BAD_INPUT)
    return Endpoint(wildcard + host, port)


def endpoint_of(url: str) -> Endpoint | None:
    """The one host and port that a URL from somebody's configuration leads to, if it leads to any."""
    try:
        endpoint = parse_endpoint(url)
    except Problem:
        return None
    return endpoint if "://" in url and endpoint.port and "*" not in endpoint.host else None
