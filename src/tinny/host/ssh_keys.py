"""The keys of a workspace's SSH alias. The alias exists for as long as they do."""

from __future__ import annotations

import os

from tinny.base.files import write_atomic
from tinny.host.workspace import workspace_state

# A box is given HOST and AUTHORIZED. CLIENT never leaves the host.
CLIENT, AUTHORIZED, HOST, KNOWN = "client_key", "client_key.pub", "host_key", "known_hosts"


def key_file(name: str, kind: str = "") -> str:
    return os.path.join(workspace_state(name), "ssh-1", kind)


def has_keys(name: str) -> bool:
    return all(os.path.exists(key_file(name, kind)) for kind in (CLIENT, AUTHORIZED, HOST, KNOWN))


def make_keys(name: str) -> None:
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    client, host = ec.generate_private_key(ec.SECP384R1()), ed25519.Ed25519PrivateKey.generate()
    for key, private, public, prefix in ((client, CLIENT, AUTHORIZED, b""), (host, HOST, KNOWN, b"* ")):
        line = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        write_atomic(key_file(name, private), key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
        write_atomic(key_file(name, public), prefix + line + b"\n")
