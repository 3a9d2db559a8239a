"""Answer a box's requests to an agent's token URL, so that no refresh token enters it and each is used once.

Agents do not lock their login files alike, and some not at all, so sharing the file could not do this.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from tinny.base.digest import digest
from tinny.base.untrusted_json import json_object
from tinny.config.endpoint import endpoint_of
from tinny.gate.exchange import Peer
from tinny.gate.messages import Head
from tinny.gate.rules import Refusal
from tinny.host.login_vault import Held, held_for, is_ticket, new_ticket, ticket_for, ticket_lock
from tinny.plan.spec import LoginStore

MAX_BODY_BYTES = 256 << 10
REPLY_SECONDS = 60
_SAME_MOMENT_SECONDS = 30
_REFRESH = "refresh_token"
_JSON, _FORM = b"application/json", b"application/x-www-form-urlencoded"


class Reply(NamedTuple):
    status: int
    body: bytes
    kind: bytes = _JSON

    def encode(self) -> bytes:
        head = b"HTTP/1.1 %03d \r\nContent-Type: %b\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
        return head % (self.status, self.kind, len(self.body)) + self.body


Send = Callable[[bytes, bytes | None], Reply]  # takes a body, and its type if the gate wrote it


class Renewals:
    def __init__(self, stores: Sequence[LoginStore]) -> None:
        self._stores: dict[str, list[str]] = {}  # by token URL
        for store in stores:
            for url in {login.token_url for login in store.logins if login.token_url}:
                self._stores.setdefault(url, []).append(store.folder)
        self._given: dict[str, float] = {}  # by ticket, the time of the reply that this box got last
        self._busy, self._closed = threading.Lock(), False

    def close(self) -> None:
        """Wait for a renewal that is under way, whose new token would be lost."""
        self._closed = True
        with self._busy:
            pass

    def urls_at(self, host: str, port: int) -> list[str]:
        return [url for url in self._stores if (place := endpoint_of(url)) and place.covers(host, port)]

    def url_of(self, request: Head, host: str, port: int, *, tls: bool) -> str | None:
        """The token URL that the request is for, if any."""
        wanted = (b"POST", "https" if tls else "http")
        for url in self.urls_at(host, port):
            parts = urlsplit(url)
            if (request.method, parts.scheme) == wanted and request.text == parts.path.encode():
                return url
        return None

    def answer(self, url: str, body: bytes, send: Send) -> Reply:
        as_json = json_object(body)
        fields = as_json or dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        given = fields.get(_REFRESH)
        with self._busy:
            if self._closed:
                raise Refusal(503, "the box is ending")
            if not (fields.get("grant_type") == _REFRESH and isinstance(given, str) and given and given.isascii()):
                return _take_token(Held(new_ticket(), url, self._stores[url]), send(body, None))

            def send_with(token: str) -> Reply:
                # Only this field gets it, and the server reads the body as we do, since it may repeat any other.
                text = (json.dumps if as_json else urlencode)(fields | {_REFRESH: token})
                reply = send(text.encode(), _JSON if as_json else _FORM)
                hidden = reply.body if reply.status == 200 else reply.body.replace(token.encode(), given.encode())
                return reply._replace(body=hidden)

            with ticket_lock(ticket_for(given)):
                return self._renew(url, given, send_with)

    def _renew(self, url: str, given: str, send_with: Callable[[str], Reply]) -> Reply:
        ticket, stores = ticket_for(given), self._stores[url]
        held = held_for(ticket) or (None if is_ticket(given) else Held(ticket, url, stores, given))
        if not (held and held.url == url and set(held.stores) & set(stores) and (token := held.reveal())):
            error = {"error": "invalid_grant", "error_description": "tinny no longer has this login; log in again"}
            return Reply(401, json.dumps(error).encode())
        reply = self._recent(held, token) or _take_token(held, send_with(token), token)
        self._given[ticket] = held.replied_at
        return reply

    def _recent(self, held: Held, token: str) -> Reply | None:
        """Another's renewal serves, unless this box has had it already and so found it wanting."""
        if held.reply is None or held.reply_mark != digest(token):
            return None
        age, lasts = time.time() - held.replied_at, held.reply.get("expires_in")
        is_timed = isinstance(lasts, int)
        useful = (lasts if isinstance(lasts, int) else 3600) / 2
        if self._given.get(held.ticket) == held.replied_at:
            useful = min(useful, _SAME_MOMENT_SECONDS)
        if not 0 <= age < useful:
            return None
        rest = {"expires_in": held.reply["expires_in"] - int(age)} if is_timed else {}
        return Reply(200, json.dumps(held.reply | rest).encode())


def whole_body(peer: Peer, head: Head) -> bytes:
    too_large = Refusal(502, f"a message about a login is larger than the limit of {MAX_BODY_BYTES >> 10} KiB")
    return peer.whole_body(head, MAX_BODY_BYTES, too_large, REPLY_SECONDS)


def resized(request: Head, body: bytes, kind: bytes | None) -> Head:
    """For a new body, and a reply that can be read."""
    own = {b"accept-encoding": b"identity", **({b"content-type": kind} if kind else {})}
    request.own, request.upgrade = {b"content-length": b"%d" % len(body)}, False
    kept = (header for header in request.headers if header[0].lower() not in (*own, b"expect"))
    request.headers = [*kept, *own.items()]
    return request


def fetch(server: Peer, message: bytes) -> Reply:
    server.line.send_all(message)
    if (head := server.wait_for_head(REPLY_SECONDS)) is None:
        raise ConnectionResetError("it closed the connection without a reply")
    kinds = (value for name, value in head.headers if name.lower() == b"content-type")
    return Reply(head.status, whole_body(server, head), next(kinds, b"text/plain"))


def _take_token(held: Held, reply: Reply, used: str = "") -> Reply:
    """Save the refresh token that a reply brings, and put the ticket in its place."""
    table = json_object(reply.body) if reply.status == 200 else None
    token = (table or {}).get(_REFRESH) or used  # not every server rotates
    if table is None or not (isinstance(token, str) and token):
        return reply._replace(body=reply.body.replace(used.encode(), held.ticket.encode())) if used else reply
    held.rotate(token)
    held.reply, held.replied_at, held.reply_mark = table | {_REFRESH: held.ticket}, time.time(), digest(token)
    held.save()
    return Reply(200, json.dumps(held.reply).encode())
