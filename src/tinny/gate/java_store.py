"""Certificates as a Java key store (JKS), since Java reads no bundle of PEM."""

import base64
import hashlib
import struct

_MAGIC, _VERSION, _TRUSTED = 0xFEEDFEED, 2, 2
_SALT = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"  # the usual password, and the format's fixed words


def java_store(pems: list[bytes]) -> bytes:
    store = struct.pack(">III", _MAGIC, _VERSION, len(pems))
    for number, pem in enumerate(pems):
        alias, der = b"ca-%d" % number, base64.b64decode(pem.split(b"-----")[2] + b"==")
        head = struct.pack(f">IH{len(alias)}sQH5sI", _TRUSTED, len(alias), alias, 0, 5, b"X.509", len(der))
        store += head + der
    return store + hashlib.sha1(_SALT + store, usedforsecurity=False).digest()
