"""Which of the host's own proxies leads to a host. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Mapping

from tinny.base.proxy_settings import proxy_login, proxy_setting
from tinny.base.record import Record
from tinny.config.endpoint import LOCALHOST
from tinny.gate.rules import Refusal, parse_authority


class Proxy(Record):
    host: str
    port: int
    login: bytes  # a whole header line, or nothing


def proxy_for(environ: Mapping[str, str], host: str, port: int, *, plain: bool) -> Proxy | None:
    name, url = proxy_setting(environ, host, port, plain=plain)
    if not url or host == LOCALHOST:
        return None
    scheme, _, rest = url.partition("://")
    user, _, authority = rest.rpartition("@")
    place = parse_authority(authority.partition("/")[0].encode(errors="replace"), 80)
    if scheme.lower() != "http" or place is None:
        # The value may hold a password, and the box reads this.
        fix = f"ask the user to set {name} to http://[USER:PASSWORD@]HOST:PORT outside the box"
        raise Refusal(502, f"the host's {name} is not the address of an http:// proxy", fix)
    return Proxy(*place, proxy_login(user))
