"""The user's settings for signing with SSH, as they work where there is only an agent."""

from __future__ import annotations

import binascii
import os
import re
from typing import TYPE_CHECKING

from tinny.base.files import read_text
from tinny.base.problem import Problem
from tinny.host.git_config import Entry, last_value, render
from tinny.host.git_trust import resolve

if TYPE_CHECKING:
    from tinny.base.cache import Watch

_SWITCHES = ("commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated")
_PUBLIC_KEY = re.compile(r"(?:ssh|ecdsa|sk)-[\w@.-]+ +AAAA[A-Za-z0-9+/]+=*", re.A)
_PRIVATE_KEY = re.compile(r"-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)-")
_MAGIC = b"openssh-key-v1\0"
_MAX_KEY_BYTES = 64 << 10


def signing_config(entries: list[Entry], work_tree: str, watch: Watch) -> str:
    """Empty unless the user signs with an SSH key whose public half can be found."""
    if last_value(entries, "gpg.format") != "ssh":
        return ""
    if written := last_value(entries, "user.signingkey"):
        if not (public := _public_key(written, work_tree, watch)):
            return ""
        key = Entry("user.signingkey", f"key::{public}")
    elif last_value(entries, "gpg.ssh.defaultkeycommand") == "ssh-add -L":
        key = Entry("gpg.ssh.defaultkeycommand", "ssh-add -L")
    else:
        return ""
    switches = (Entry(name, "false" if (value := last_value(entries, name)) is None else value) for name in _SWITCHES)
    return render([Entry("gpg.format", "ssh"), key, *switches])


def _public_key(written: str, work_tree: str, watch: Watch) -> str | None:
    if literal := _PUBLIC_KEY.match(written.removeprefix("key::")):
        return literal[0]
    path = os.path.join(work_tree, os.path.expanduser(written))
    text = _read(path, watch)
    found = _PUBLIC_KEY.match(text) or _PUBLIC_KEY.match(_read(f"{path}.pub", watch) or _public_half(text))
    return found[0] if found else None


def _read(path: str, watch: Watch) -> str:
    real = resolve(watch(path), watch)
    try:
        return ((real and read_text(real, _MAX_KEY_BYTES, follow=False)) or "").strip()
    except Problem:
        return ""  # every box reads this setting, and one that signs nothing must still start


def _public_half(text: str) -> str:
    """OpenSSH keeps it unencrypted, after the cipher, the derivation, its options and a count."""
    try:
        data = binascii.a2b_base64(found[1]) if (found := _PRIVATE_KEY.match(text)) else b""
    except ValueError:
        return ""
    if not data.startswith(_MAGIC):
        return ""
    rest = data.removeprefix(_MAGIC)
    for _ in range(3):
        rest = rest[4 + len(_field(rest)) :]
    blob = _field(rest[4:])
    return f"{_field(blob).decode(errors='replace')} {binascii.b2a_base64(blob, newline=False).decode()}"


def _field(data: bytes) -> bytes:
    return data[4 : 4 + int.from_bytes(data[:4])]
