"""Gather the host's CAs and the gate's into the folder that boxes are shown."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from tinny.base.digest import digest
from tinny.base.files import list_folder, read_bytes, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import cache_path
from tinny.base.problem import Problem
from tinny.gate.authority import authority_file
from tinny.gate.java_store import java_store
from tinny.gate.trust import HOST_CAS
from tinny.host.writable import beyond_boxes

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Arch, Alpine, NixOS
    "/etc/pki/tls/certs/ca-bundle.crt",  # Fedora
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",  # openSUSE
    "/etc/ssl/cert.pem",  # macOS
)
# Where an administrator adds a company's CA to the system's bundle.
_LOCAL_FOLDERS = (
    "/usr/local/share/ca-certificates",
    "/etc/pki/ca-trust/source/anchors",
    "/etc/pki/trust/anchors",
    "/etc/ca-certificates/trust-source/anchors",
)
_ANY_NAME = re.compile(".+")
_MAX_BUNDLE_BYTES = 16 << 20
_CERTIFICATE = re.compile(rb"-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END", re.I)
_HASHED_NAME = re.compile(r"[0-9a-f]{8}\.\d+")  # all that OpenSSL reads in a folder


def write_trust_folder(named_paths: Sequence[str], node_paths: Sequence[str], watch: Callable[[str], str]) -> str:
    system = next((path for path in _SYSTEM_BUNDLES if os.path.isfile(watch(path))), None)
    host = dict.fromkeys(_certificates(system) if system else ())
    named = (pem for path in _files(named_paths, watch, _HASHED_NAME) for pem in _certificates(path))
    extra = {pem: None for pem in named if pem not in host and _is_sound(pem)}
    host |= extra
    for path in _files((*_LOCAL_FOLDERS, *node_paths), watch, _ANY_NAME):
        extra |= {pem: None for pem in _certificates(path) if pem in host}
    own, hosts = b"".join(_certificates(watch(authority_file()))), b"".join(host)
    folder = cache_path("trust", digest(hosts + own + b"".join(extra)))
    contents = {"ca.pem": own, HOST_CAS: hosts, "bundle.pem": hosts + own, "extra.pem": b"".join(extra) + own}
    contents["bundle.jks"] = java_store([*host, own])
    # Running boxes have the folder mounted, so it is named after its content and never changes.
    with Lock(cache_path("trust", "lock")):
        for name, content in contents.items():
            if read_bytes(path := f"{folder}/{name}", 2 * _MAX_BUNDLE_BYTES) != content:
                write_atomic(path, content, mode=0o644, durable=False)
            watch(path)
    return folder


def _files(paths: Sequence[str], watch: Callable[[str], str], names: re.Pattern[str]) -> Iterator[str]:
    for path in paths:
        if not beyond_boxes(watch(path)):  # a box must not choose whom the gate trusts with a key
            continue
        if os.path.isdir(path) and os.access(path, os.R_OK):
            yield from filter(beyond_boxes, (f"{path}/{name}" for name in list_folder(path) if names.fullmatch(name)))
        else:
            yield path


def _certificates(path: str) -> list[bytes]:
    """Only the certificates of a file, each written the same way: a private key may lie beside them."""
    try:
        content = read_bytes(path, _MAX_BUNDLE_BYTES) or b""
    except Problem:
        return []  # the host's own tools get nothing from it either
    bodies = (b"".join(body.split()) for body in _CERTIFICATE.findall(content))
    lines = (b"\n".join(body[at : at + 64] for at in range(0, len(body), 64)) for body in bodies)
    return [b"-----BEGIN CERTIFICATE-----\n%b\n-----END CERTIFICATE-----\n" % body for body in lines]


def _is_sound(pem: bytes) -> bool:
    """One damaged certificate would make clients reject the whole bundle."""
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem.decode())
    except ssl.SSLError:
        return False
    return True
