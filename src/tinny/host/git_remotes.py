"""Where a repository's remotes lead, after `insteadOf` and the aliases in ~/.ssh/config."""

from __future__ import annotations

import os
import subprocess
from typing import TYPE_CHECKING

from tinny.config.git_url import SshRemote, remote_endpoint, rewritten, ssh_remote, without_credentials
from tinny.host.git_trust import ever_exposed
from tinny.host.programs import find_program

if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.config.endpoint import Endpoint
    from tinny.host.git_config import Entry

_REMOTE_URLS = ("remote.*.url", "remote.*.pushurl")
_SSH_SECONDS = 5


def follow_remotes(entries: list[Entry], watch: Watch) -> tuple[list[Entry], tuple[tuple[str, Endpoint, bool], ...]]:
    """The entries with SSH aliases spelled out, since a box has none, and `Repository.remotes`."""
    fetch_rules, push_rules = (
        [(entry.value, entry.subsection) for entry in entries if entry.trusted and entry.kind == kind]
        for kind in ("url.*.insteadof", "url.*.pushinsteadof")
    )
    spelled_out, remotes = [], []
    for entry in entries:
        if entry.trusted and entry.kind in _REMOTE_URLS:
            url = rewritten(entry.value, fetch_rules) or entry.value
            if real := _behind_alias(url, watch):
                entry = entry._replace(value=real)
            urls = [real or url]
            if entry.kind == "remote.*.url" and (push_url := rewritten(entry.value, push_rules)):
                urls.append(push_url)
            name, urls = without_credentials(entry.subsection) or "", [without_credentials(url) or "" for url in urls]
            remotes += [(name, found, bool(ssh_remote(url))) for url in urls if (found := remote_endpoint(url))]
        spelled_out.append(entry)
    return spelled_out, tuple(dict.fromkeys(remotes))


def _behind_alias(url: str, watch: Watch) -> str | None:
    remote = ssh_remote(without_credentials(url) or "")
    if remote is None or not os.path.isfile(config := watch(os.path.expanduser("~/.ssh/config"))):
        return None
    ssh = find_program("ssh")
    if ssh is None or ever_exposed(config, watch):
        return None
    port = ("-p", remote.port) if remote.port else ()
    command = [ssh, "-G", "-F", config, "-o", "CanonicalizeHostname=no", *port, "--", remote.host]
    try:
        result = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_SSH_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    said = dict(line.partition(" ")[::2] for line in os.fsdecode(result.stdout).splitlines())
    if result.returncode or (said["hostname"], said["port"]) == (remote.host.lower(), remote.port or "22"):
        return None
    return str(SshRemote(remote.user or said["user"], said["hostname"], said["port"], remote.path))
