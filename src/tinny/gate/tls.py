"""Open TLS from the box with the gate's own certificate, and verify the real server."""

from __future__ import annotations

import contextlib
import functools
import select
import socket
import ssl
import time

from tinny.gate.authority import leaf_file
from tinny.gate.dial import CONNECT_SECONDS
from tinny.gate.exchange import Peer
from tinny.gate.line import Line
from tinny.gate.policy import Permit
from tinny.gate.rules import Refusal, allow_name
from tinny.gate.trust import HOST_CAS, trust_folder
from tinny.gate.tunnel import READ_BYTES

_RECORD_BYTES = 1 << 14


class TlsLine(Line):
    not_yet = (ssl.SSLWantReadError, ssl.SSLWantWriteError)
    socket: ssl.SSLSocket

    def read(self) -> bytes | None:
        records: list[bytes] = []
        try:
            while self.readable and len(records) < READ_BYTES // _RECORD_BYTES:
                records.append(self.socket.recv(_RECORD_BYTES))
                if len(records[-1]) < _RECORD_BYTES:
                    break  # probably an event of a stream, which should not wait for another read
        except self.not_yet:
            self.readable = False
        return b"".join(records) if records else None

    def finish(self) -> None:
        with contextlib.suppress(OSError):
            self.socket.unwrap()  # sends the closing alert, then fails rather than wait for the box's
        socket.socket.shutdown(self.socket, socket.SHUT_WR)

    def shake_hands(self) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        while True:
            try:
                return self.socket.do_handshake()
            except ssl.SSLWantReadError:
                self.wait(deadline - time.monotonic())
            except ssl.SSLWantWriteError:
                self.wait(deadline - time.monotonic(), select.POLLOUT)


def accept_tls(box: Peer, permit: Permit) -> None:
    context = _server_context(leaf_file(permit.host))
    box.line = line = TlsLine(context.wrap_socket(box.line.socket, server_side=True, do_handshake_on_connect=False))
    try:
        line.shake_hands()
    except OSError as error:
        reason = f"the client hung up, or did not accept the gate's certificate for {permit.host}: {error}"
        raise Refusal(400, reason + _way_around(permit)) from None


def connect_tls(server: Peer, host: str, permit: Permit) -> None:
    context = _client_context(trust_folder())
    wrapped = context.wrap_socket(server.line.socket, server_hostname=host, do_handshake_on_connect=False)
    server.line = line = TlsLine(wrapped)
    try:
        line.shake_hands()
    except ssl.SSLCertVerificationError as error:
        fix = "if a company CA signs it, ask the user to name that CA's file, outside the project, in SSL_CERT_FILE"
        reason = f"the certificate of {host} is not trusted: {error.verify_message}"
        raise Refusal(502, reason, fix + _way_around(permit)) from None


def _way_around(permit: Permit) -> str:
    name = allow_name(permit.host, permit.port)
    option = f"`tinny allow {name}`" if permit.fetch_only else f"--unmetered {name}"
    return "" if permit.secrets else f"; with {option} the gate leaves this TLS alone"


@functools.lru_cache(maxsize=32)
def _server_context(leaf: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(leaf)
    context.set_alpn_protocols(["http/1.1"])
    return context


@functools.lru_cache(maxsize=1)
def _client_context(folder: str) -> ssl.SSLContext:
    # Not `create_default_context`: from Python 3.13 it refuses many company CAs that the user's other tools accept.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    with contextlib.suppress(ssl.SSLError):  # a machine with no CA trusts no server
        context.load_verify_locations(f"{folder}/{HOST_CAS}")
    return context
