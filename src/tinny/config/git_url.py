"""Git's three ways to write a remote: a URL, `user@host:path` and a local path."""

import re

from tinny.base.record import Record
from tinny.config.endpoint import Endpoint, endpoint_of

_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*)://(?:(?P<user>[^/]*)@)?(?P<host>[^/?#]*)(?P<path>.*)", re.S)
_SCP = re.compile(r"(?:(?P<user>[^/@\[]*)@)?(?P<host>\[[^/\]]+\]|[^/:\[]+):(?P<path>.*)", re.S)
_REMOTE_HELPER = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*::")
_SSH_SCHEMES = ("ssh", "git+ssh", "ssh+git")


class SshRemote(Record):
    user: str
    host: str
    port: str
    path: str

    def __str__(self) -> str:
        login = f"{self.user}@" if self.user else ""
        if self.port in ("", "22"):
            return f"{login}[{self.host}]:{self.path}" if ":" in self.host else f"{login}{self.host}:{self.path}"
        return f"[{login}{self.host}:{self.port}]:{self.path}"


def without_credentials(url: str) -> str | None:
    """None if they cannot be told from the rest, as in the argument of a remote helper."""
    if _REMOTE_HELPER.match(url):
        return None
    if match := _URL.fullmatch(url):
        scheme, user, host, path = match.groups("")
        if "@" in path and not re.fullmatch(r"(\[.*\]|[^:]*)(:\d*)?", host):
            return None  # a password with a slash in it
        # Over HTTP the user's name is often the token.
        user = user.partition(":")[0] if scheme.lower() in _SSH_SCHEMES else ""
        return f"{scheme}://{user}{'@' if user else ''}{host}{re.split('[?#]', path)[0]}"
    if (match := _SCP.fullmatch(url)) and ":" in (match["user"] or ""):
        return match["user"].partition(":")[0] + url[match.end("user") :]
    return url


def ssh_remote(url: str) -> SshRemote | None:
    if match := _URL.fullmatch(url):
        if match["scheme"].lower() not in _SSH_SCHEMES:
            return None
    elif _REMOTE_HELPER.match(url) or not (match := _SCP.fullmatch(url)):
        return None
    user, host, path = match["user"] or "", match["host"], match["path"]
    if inner := re.fullmatch(r"\[(?:([^@]*)@)?([^:]*(?::\d+)?)\]", host):  # [user@host:port]:path
        user, host = inner[1] or user, inner[2]
    host, port = numbered.groups() if (numbered := re.fullmatch(r"(.*):(\d+)", host)) else (host, "")
    return SshRemote(user, host.strip("[]"), port, path[1:] if path.startswith("/~") else path)


def remote_endpoint(url: str) -> Endpoint | None:
    if ssh := ssh_remote(url):
        host = f"[{ssh.host}]" if ":" in ssh.host else ssh.host
        return endpoint_of(f"ssh://{host}:{ssh.port or 22}")
    return endpoint_of(url) if url.lower().startswith(("http://", "https://", "git://")) else None


def rewritten(url: str, rules: list[tuple[str, str]]) -> str | None:
    """Apply the longest of the (prefix, replacement) rules that fits, as `insteadOf` does."""
    fitting = [rule for rule in rules if url.startswith(rule[0])]
    if not fitting:
        return None
    prefix, replacement = max(fitting, key=lambda rule: len(rule[0]))
    return replacement + url.removeprefix(prefix)
