"""Put real keys into a request, and keep other credentials out of one to a model host."""

from __future__ import annotations

import binascii
import re
from collections.abc import Sequence
from urllib.parse import quote, unquote_to_bytes

from tinny.base.problem import Problem
from tinny.config.endpoint import LOCALHOST
from tinny.gate.echoes import EchoFilter
from tinny.gate.messages import Head
from tinny.gate.rules import Refusal
from tinny.plan.spec import Secret

_CREDENTIAL_HEADER = re.compile(
    rb"(.*[-_])?(authorization|api[-_]?key|subscription[-_]key|(api|auth|access|security|session)[-_]token)", re.I
)
_CREDENTIAL_PARAMETER = re.compile(
    rb"\$?(.*[-_])?(key|apikey|authorization|(access|auth|bearer|oauth)[-_]?token)|token", re.I
)
_CREDENTIAL_PROTOCOL = re.compile(rb"api[-_]?key|bearer|token", re.I)  # how browsers log in to a WebSocket
_SCHEME = re.compile(rb"(?:bearer|token|basic|key|api-key) +", re.I)
_UNFIT_FOR_A_HEADER = re.compile(rb"[\x00-\x1f\x7f]")

# Shorter values are words such as `ollama`, and hiding those would garble ordinary replies.
_SHORTEST_HIDDEN, _SHORTEST_HIDDEN_FOR_MODELS = 6, 16


class Keys:
    """A box's secrets, and the real values that have been sent for them."""

    def __init__(self, secrets: Sequence[Secret]) -> None:
        self._sent: dict[Secret, dict[bytes, bytes]] = {secret: {} for secret in secrets}

    def apply(self, request: Head, secrets: Sequence[Secret], host: str, port: int, *, tls: bool) -> Keyed:
        """Change `request`, whose target is a path, for a host that has these secrets."""
        if request.method == b"TRACE":
            raise Refusal(403, f"TRACE would show the key that {host} is sent")
        if any(secret.model for secret in secrets):
            _drop_other_credentials(request, {secret.placeholder.encode() for secret in secrets}, host)
        names: list[str] = []
        hidden: dict[bytes, bytes] = {}
        links: set[bytes] = set()
        target = request.text
        for secret in secrets:
            sent = self._sent[secret]
            if target.startswith(secret.path.encode()) if secret.path else _mentions(request, secret):
                if not tls and not _may_go_plain(secret, host, port):
                    fix = f"use https, or ask the user to name the port, as in --secret {secret.name}={host}:PORT"
                    raise Refusal(403, f"{secret.name} is not sent to {host} over plain HTTP", fix)
                value = _real_value(secret)
                encoded = (_put_in_path if secret.path else _substitute)(request, secret, value)
                names.append(secret.name)
                if len(value) >= (_SHORTEST_HIDDEN_FOR_MODELS if secret.model else _SHORTEST_HIDDEN):
                    hidden |= encoded
                    if value not in sent:
                        sent |= dict.fromkeys(_spellings(value), secret.placeholder.encode())
            hidden |= sent.copy()  # a server may also show a key that an earlier request gave it
            links.update(sent.copy() if secret.path else ())
        keep_reply_readable(request)
        return Keyed(hidden, links, names)


class Keyed(EchoFilter):
    def __init__(self, hidden: dict[bytes, bytes], links: set[bytes], names: list[str]) -> None:
        super().__init__(hidden, links)
        self.names = names  # of the secrets that the request carries


def _may_go_plain(secret: Secret, host: str, port: int) -> bool:
    named = any(endpoint.port == port and endpoint.covers(host, port) for endpoint in secret.hosts)
    return host == LOCALHOST or (named and port != 443)


def _real_value(secret: Secret) -> bytes:
    from tinny.host.keys import reveal

    try:
        value = reveal(secret).strip().encode(errors="surrogateescape")
    except Problem as problem:
        raise Refusal(502, f"cannot get {secret.name}: {problem.message}", problem.fix) from None
    if _UNFIT_FOR_A_HEADER.search(value):
        raise Refusal(502, f"{secret.name} holds a line break or a control character", "ask the user to correct it")
    return value


def _spellings(value: bytes) -> tuple[bytes, ...]:
    in_json = value.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return value, _in_query(value), in_json, in_json.replace(b"/", b"\\/")


def _in_query(value: bytes) -> bytes:
    return quote(value, safe="").encode()


def basic_pair(value: bytes) -> bytes:
    """The `user:password` in a Basic credential; empty for any other value."""
    try:
        return binascii.a2b_base64(value[6:]) if value[:6].lower() == b"basic " else b""
    except binascii.Error:
        return b""


def _places(request: Head, secret: Secret) -> tuple[dict[int, tuple[bytes, bytes]], bytes]:
    """The headers, by their index, and the query in which the secret may be put."""
    headers = dict(enumerate(request.headers))
    if secret.login_only:
        return {index: header for index, header in headers.items() if header[0].lower() == b"authorization"}, b""
    return headers, request.text.partition(b"?")[2]


def _mentions(request: Head, secret: Secret) -> bool:
    placeholder, (headers, query) = secret.placeholder.encode(), _places(request, secret)
    in_headers = any(placeholder in value or placeholder in basic_pair(value) for _, value in headers.values())
    return in_headers or placeholder in query or (bool(query) and _in_query(placeholder) in query)


def _substitute(request: Head, secret: Secret, real: bytes) -> dict[bytes, bytes]:
    """Returns the Basic credentials that it made, each with the one that it replaced."""
    placeholder, (headers, query) = secret.placeholder.encode(), _places(request, secret)
    encoded = {}
    for index, (name, value) in headers.items():
        if placeholder in value:
            request.headers[index] = name, value.replace(placeholder, real)
        elif placeholder in (pair := basic_pair(value)):
            credential = binascii.b2a_base64(pair.replace(placeholder, real), newline=False)
            encoded[credential] = value[6:]
            request.headers[index] = name, value[:6] + credential
    if query:
        filled = query.replace(_in_query(placeholder), placeholder).replace(placeholder, _in_query(real))
        request.text = request.text.removesuffix(query) + filled
    return encoded


def _put_in_path(request: Head, secret: Secret, real: bytes) -> dict[bytes, bytes]:
    """Only at its own place: anywhere else the server could take it for a name, and repeat it in another spelling."""
    end = len(secret.path.encode())
    request.text = request.text[: end - len(secret.placeholder)] + real + request.text[end:]
    return {}


def _drop_other_credentials(request: Head, placeholders: set[bytes], host: str) -> None:
    """Clients often send a dummy beside the key, so a stranger's credential is refused only when it is alone."""
    verdicts = []

    def is_ours(value: bytes) -> bool:
        bare = value[scheme.end() :] if (scheme := _SCHEME.match(value)) else value
        parts = {bare.strip()} if bare.strip() in placeholders else set((basic_pair(value) or bare).split(b":"))
        if parts := parts - {b""}:
            verdicts.append(parts <= placeholders)
        return parts <= placeholders

    def keeps_header(name: bytes, value: bytes) -> bool:
        if name.lower() == b"sec-websocket-protocol":
            offers = [offer.strip() for offer in value.split(b",") if _CREDENTIAL_PROTOCOL.search(offer)]
            return all(is_ours(offer.partition(b".")[2]) for offer in offers)
        return name.lower() != b"cookie" and (not _CREDENTIAL_HEADER.fullmatch(name) or is_ours(value))

    def keeps_parameter(parameter: bytes) -> bool:
        pairs = (unquote_to_bytes(part).partition(b"=") for part in parameter.split(b";"))
        return all(not _CREDENTIAL_PARAMETER.fullmatch(name.strip(b" +")) or is_ours(value) for name, _, value in pairs)

    request.headers = [header for header in request.headers if keeps_header(*header)]
    path, _, query = request.text.partition(b"?")
    if query:
        query = b"&".join(parameter for parameter in query.split(b"&") if keeps_parameter(parameter))
        request.text = path + b"?" + query if query else path
    if verdicts and not any(verdicts):
        fix = "use the key that the box was started with"
        raise Refusal(403, f"{host} accepts no credential from the box but the one that tinny holds", fix)


def keep_reply_readable(request: Head) -> None:
    """Neither a key nor the usage could be found in every compressed reply, nor a credential in another protocol."""
    request.drop(b"accept-encoding")
    request.drop(b"sec-websocket-extensions")
    request.headers.append((b"Accept-Encoding", b"identity"))
    request.upgrade = request.upgrade and request.own[b"upgrade"].lower() == b"websocket"
