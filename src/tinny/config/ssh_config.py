"""The text of ssh's settings: a workspace's alias, tinny's part of a file, and the line that includes that."""

from __future__ import annotations

import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem

_BEGIN, _END = b"# BEGIN tinny 1: tinny rewrites all up to END", b"# END tinny"
_OURS = re.compile(rb"^# BEGIN tinny .*?^# END tinny\r?\n?", re.MULTILINE | re.DOTALL)

# The server is the box's, and so hostile. ssh takes the first value of each, so these beat a later `Host *`.
_GUARDS = """
    ForwardAgent no, ForwardX11 no, Tunnel no, GSSAPIAuthentication no, GSSAPIDelegateCredentials no,
    PreferredAuthentications publickey, PubkeyAuthentication yes, IdentitiesOnly yes, IdentityAgent none,
    AddKeysToAgent no, PKCS11Provider none, StrictHostKeyChecking yes, GlobalKnownHostsFile /dev/null,
    HostKeyAlgorithms ssh-ed25519, UpdateHostKeys no, VerifyHostKeyDNS no, CheckHostIP no, CanonicalizeHostname no,
    ControlMaster no, ControlPath none, PermitLocalCommand no, Compression no, SetEnv TINNY=1,
    BatchMode yes
"""
# ssh also offers the keys of `Host *`, unless they are of another type than this, which few people use.
_KEY_TYPE = "ecdsa-sha2-nistp384"
_KEY_EXCHANGE = "curve25519-sha256"  # nothing crosses a network, and a post-quantum one can triple the login's time


def alias_of(name: str) -> str:
    return f"tinny-{name}"


def host_block(name: str, user: str, proxy: Sequence[str], key: str, known_hosts: str) -> str:
    for path in (*proxy, key, known_hosts):
        if re.search(r"[\n\r]|\$\{", path):
            message = f"ssh's settings cannot hold the path {path!r}"
            fix = "set XDG_STATE_HOME and XDG_CONFIG_HOME to folders with no line break or `${` in their names"
            raise Problem("path_unusable", message, fix=fix, status=BAD_INPUT)
    lines = [
        f"User {user}",
        f"ProxyCommand {shlex.join(proxy).replace('%', '%%')}",
        "ProxyUseFdpass yes",
        f"IdentityFile {_quoted(key)}",
        f"UserKnownHostsFile {_quoted(known_hosts)}",
        f"PubkeyAcceptedKeyTypes {_KEY_TYPE}",
        f"KexAlgorithms {_KEY_EXCHANGE}",
        *map(str.strip, _GUARDS.split(",")),
    ]
    return "".join([f"Host {alias_of(name)}\n", *(f"  {line}\n" for line in lines)])


def with_blocks(present: bytes, blocks: Mapping[str, str]) -> bytes:
    """All else in the file stays, such as pi-tin's aliases. It follows ours, under a `Host *` as if it came first."""
    ours = "".join(f"{block}\n" for _, block in sorted(blocks.items())).encode(errors="surrogateescape")
    theirs = _OURS.sub(b"", present.removeprefix(BOM_UTF8))
    return (b"%s\n%sHost *\n%s\n" % (_BEGIN, ours, _END) if ours else b"") + theirs


def include_line(path: str, home: str) -> str:
    """The path is a pattern, and versions of ssh differ on what else is special in it. `?` stands for any of that."""
    short = f"~{path.removeprefix(home)}" if is_within(path, home) else path
    pattern = re.sub(r"""[][*\\"'%$#]""", "?", short)
    return f'Include "{pattern}"' if " " in pattern else f"Include {pattern}"


def _quoted(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path).replace("%", "%%") + '"'
