"""Which of the host's own proxies leads to a host. Nothing here does I/O."""

from __future__ import annotations

import binascii
from collections.abc import Mapping
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes

from tinny.base.record import Record
from tinny.config.endpoint import LOCALHOST
from tinny.gate.rules import Refusal, as_address, parse_authority


class Proxy(Record):
    host: str
    port: int
    login: bytes  # a whole header line, or nothing


def proxy_for(environ: Mapping[str, str], host: str, port: int, *, plain: bool) -> Proxy | None:
    name, url = _setting(environ, "http_proxy" if plain else "https_proxy", "all_proxy")
    if not url or host == LOCALHOST or _is_exempt(_setting(environ, "no_proxy")[1], host, port):
        return None
    scheme, _, rest = url.partition("://") if "://" in url else ("http", "", url)
    user, _, authority = rest.rpartition("@")
    place = parse_authority(authority.partition("/")[0].encode(errors="replace"), 80)
    if scheme.lower() != "http" or place is None:
        # The value may hold a password, and the box reads this.
        fix = f"ask the user to set {name} to http://[USER:PASSWORD@]HOST:PORT outside the box"
        raise Refusal(502, f"the host's {name} is not the address of an http:// proxy", fix)
    pair = unquote_to_bytes(user if ":" in user else f"{user}:")
    login = b"Proxy-Authorization: Basic %b\r\n" % binascii.b2a_base64(pair, newline=False)
    return Proxy(*place, login if user else b"")


def _setting(environ: Mapping[str, str], *names: str) -> tuple[str, str]:
    for name in names:
        for spelling in (name, name.upper()):
            if value := environ.get(spelling, "").strip():
                return spelling, value
    return "", ""


def _is_exempt(no_proxy: str, host: str, port: int) -> bool:
    address = as_address(host)
    for entry in no_proxy.lower().replace(",", " ").split():
        if entry == "*":
            return True
        name = entry.removesuffix(f":{port}").strip("[]").lstrip("*.").removesuffix(".")
        try:
            if address in ip_network(name, strict=False) if address else f".{host}".endswith(f".{name}"):
                return True
        except ValueError:
            pass  # a name, which no address matches
    return False
