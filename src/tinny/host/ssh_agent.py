"""The user's SSH agent, and the host keys that the user's ssh has come to trust."""

from __future__ import annotations

import os
import socket

from tinny.base.address import Address
from tinny.base.cache import cached
from tinny.base.record import Record
from tinny.config.endpoint import LOCALHOST, Endpoint
from tinny.host.programs import find_program
from tinny.host.writable import beyond_boxes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from tinny.base.cache import Watch

_SECONDS = 5
_KNOWN_HOSTS = ("~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts")
# So that they are verified even if `tinny allow` opens them to a running box.
_FORGES = tuple(Endpoint(host, 22) for host in ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org"))


class SshAgent(Record):
    socket: str  # empty if no agent answers
    known_hosts: str  # only of hosts that the box may reach: the rest would be a map of the user's machines


def look_ssh_agent(environ: Mapping[str, str], reachable: Iterable[Endpoint]) -> SshAgent:
    if connection := connect_agent(path := environ.get("SSH_AUTH_SOCK", "")):
        connection.close()
    names = sorted({name for endpoint in (*_FORGES, *reachable) for name in _known_as(endpoint)})
    files = tuple(map(os.path.expanduser, _KNOWN_HOSTS))
    known = cached("known-hosts", (files, names), lambda watch: _known_hosts(files, names, watch))
    return SshAgent(path if connection else "", known)


def connect_agent(path: str) -> socket.socket | None:
    """Not where a box could have put a link to another socket, nor to one that another user has put in its place."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        if beyond_boxes(path) and (os.getuid() == 0 or os.stat(path).st_uid in (0, os.getuid())):
            connection.settimeout(_SECONDS)
            with Address(path) as address:
                connection.connect(address)
            return connection
    except OSError:
        pass
    connection.close()
    return None


def _known_as(endpoint: Endpoint) -> list[str]:
    if endpoint.port is None or "*" in endpoint.host:
        return []
    hosts = (LOCALHOST, "127.0.0.1") if endpoint.host == LOCALHOST else (endpoint.host,)
    return [host if endpoint.port == 22 else f"[{host}]:{endpoint.port}" for host in hosts]


def _known_hosts(files: tuple[str, ...], names: list[str], watch: Watch) -> str:
    """ssh-keygen knows hashed names, patterns, authorities and revoked keys."""
    import subprocess

    watch((keygen := find_program("ssh-keygen")) or "/usr/bin/ssh-keygen")
    if keygen is None:
        return ""
    lines: list[str] = []
    for file in (file for file in files if os.path.isfile(watch(file)) and beyond_boxes(file)):
        for name in names:
            command = [keygen, "-F", name, "-f", file]
            found = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
            for words in map(str.split, found.stdout.decode(errors="replace").splitlines()):
                if words and not words[0].startswith("#"):
                    marker = words[:1] if words[0].startswith("@") else []
                    lines.append(" ".join([*marker, name, *words[len(marker) + 1 :][:2]]))  # no other name, no comment
    return "".join(f"{line}\n" for line in dict.fromkeys(lines))
