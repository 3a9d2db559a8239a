"""Where the user is logged in to GitHub, and how the gate gets each token."""

from __future__ import annotations

import os
import time

from tinny.base.cache import cached
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.config.endpoint import LOCALHOST, normal_host
from tinny.host.programs import find_program, program_folders
from tinny.host.writable import beyond_boxes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from tinny.base.cache import Watch

GITHUB = "github.com"
_CLOUD_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
TOKEN_VARIABLES = (*_CLOUD_VARIABLES, *_SERVER_VARIABLES)
_GH_SECONDS, _KEPT_SECONDS = 30, 60
_tokens: dict[str, tuple[str, float]] = {}  # by host, with the time until which gh is not asked again


class Login(Record):
    host: str
    user: str
    source: tuple[str, ...]  # of a `Secret`


class GitHub(Record):
    logins: tuple[Login, ...]  # at least one
    default_host: str  # from GH_HOST, or empty
    aliases: tuple[tuple[str, str], ...]
    notices: tuple[str, ...]


def is_cloud(host: str) -> bool:
    """Whether GitHub runs it. The others are Enterprise servers."""
    return host == GITHUB or host.endswith(".ghe.com")


def token_variables(host: str) -> tuple[str, ...]:
    """In gh's order."""
    return _CLOUD_VARIABLES if is_cloud(host) else _SERVER_VARIABLES


def look_github(environ: Mapping[str, str]) -> GitHub:
    """It starts no program: gh is asked for a token when the box first uses it."""
    base = environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folder = environ.get("GH_CONFIG_DIR") or f"{base}/gh"
    files = tuple(path if beyond_boxes(path) else "" for path in (f"{folder}/hosts.yml", f"{folder}/config.yml"))
    users, aliases = cached("gh-config", files, lambda watch: _read_config(files[0], files[1], watch))
    default = _host(environ.get("GH_HOST", ""))
    hosts = [*users, default, GITHUB if any(map(environ.get, _CLOUD_VARIABLES)) else ""]
    logins, notices = [], []
    for host in dict.fromkeys(filter(None, hosts)) or (GITHUB,):
        variable = next(filter(environ.get, token_variables(host)), None)
        logins.append(Login(host, users.get(host, ""), ("env", variable) if variable else ("github", host)))
        if not variable and not (host in users and find_program("gh")):
            problem = _no_login(host)
            notices.append(f"host.githubCLI is set, but {problem.message}; {problem.fix}")
    return GitHub(tuple(logins), default, aliases, tuple(notices))


def reveal_github(source: tuple[str, ...]) -> str:
    import subprocess

    host = source[1]
    token, until = _tokens.get(host, ("", 0))
    if time.monotonic() < until:
        return token
    if not (gh := find_program("gh")):
        raise _no_login(host)
    env = {name: value for name, value in os.environ.items() if name not in TOKEN_VARIABLES}  # another host's
    env |= {"GH_NO_UPDATE_NOTIFIER": "1", "PATH": ":".join(program_folders())}
    command = [gh, "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(
            command, cwd="/", env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GH_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        fix = "unlock the keyring, and check `gh auth status` on the host"
        raise Problem("github_login_missing", "`gh auth token` gave no answer", fix=fix) from None
    if done.returncode or not (token := os.fsdecode(done.stdout).strip()):
        raise _no_login(host)
    _tokens[host] = token, time.monotonic() + _KEPT_SECONDS
    return token


def _no_login(host: str) -> Problem:
    fix = f"run `gh auth login --hostname {host}` on the host, or set {token_variables(host)[0]} there"
    if find_program("gh"):
        return Problem("github_login_missing", f"gh is not logged in to {host}", fix=fix)
    return Problem("program_missing", "gh is not installed on the host", fix=f"install it and {fix}")


def _host(text: str) -> str:
    host = normal_host(text) or ""
    return "" if host == LOCALHOST or ":" in host else host


def _read_config(hosts: str, config: str, watch: Watch) -> tuple[dict[str, str], tuple[tuple[str, str], ...]]:
    """The user on each host, and the aliases. One that is a shell command could hold anything, and stays out."""
    from tinny.config.yamlfile import read_yaml

    def table(value: Any) -> dict[Any, Any]:
        return value if isinstance(value, dict) else {}

    logins, settings = (table(path and (file := read_yaml(watch(path))) and file.value) for path in (hosts, config))
    users = {host: str(table(login).get("user") or "") for name, login in logins.items() if (host := _host(str(name)))}
    aliases = ((str(name), str(words)) for name, words in table(settings.get("aliases")).items())
    return users, tuple(alias for alias in aliases if not alias[1].startswith("!"))
