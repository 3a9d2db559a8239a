"""What the proxy variables say of one host. Nothing here does I/O."""

from binascii import b2a_base64
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes


def proxy_setting(environ: Mapping[str, str], host: str, port: int, *, plain: bool) -> tuple[str, str]:
    """The variable that applies and its URL, which is empty if the way is direct."""
    name, url = _setting(environ, "http_proxy" if plain else "https_proxy", "all_proxy")
    if not url or _is_exempt(_setting(environ, "no_proxy")[1], host, port):
        return name, ""
    return name, url if "://" in url else f"http://{url}"


def proxy_login(user: str) -> bytes:
    """The whole header line for a URL's `USER[:PASSWORD]`, or nothing."""
    pair = unquote_to_bytes(user if ":" in user else f"{user}:")
    return b"Proxy-Authorization: Basic %b\r\n" % b2a_base64(pair, newline=False) if user else b""


def _setting(environ: Mapping[str, str], *names: str) -> tuple[str, str]:
    for name in names:
        for spelling in (name, name.upper()):
            if value := environ.get(spelling, "").strip():
                return spelling, value
    return "", ""


def _is_exempt(no_proxy: str, host: str, port: int) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        address = None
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
