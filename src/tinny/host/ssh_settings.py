"""What the user's own ~/.ssh/config makes of an alias, as ssh itself reads it."""

from __future__ import annotations

import os

from tinny.base.problem import BAD_INPUT, Problem
from tinny.host.programs import find_program, need_program

PROXY_MODULE = "tinny.cli.ssh_proxy"
_ANY_HOST = "any-host.invalid"
# By the names that `ssh -G` prints. ssh adds up these from every block that matches, so no alias can turn them off.
_ADDED_UP = {name.lower(): name for name in ("RemoteForward", "LocalForward", "DynamicForward", "SendEnv")}
_FIRST_WINS = {name.lower(): name for name in ("ForwardAgent", "ForwardX11", "GSSAPIDelegateCredentials", "Tunnel")}
_HARMLESS = ("LANG", "LANGUAGE", "COLORTERM", "NO_COLOR", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TZ")

Settings = set[tuple[str, str]]


def users_config() -> str:
    return os.path.expanduser("~/.ssh/config")


def is_included(alias: str) -> bool:
    return bool(find_program("ssh")) and _has_proxy(_settings(alias))


def refuse_leaks(alias: str) -> None:
    """What is meant for every server must not reach a box. What the user has written for the alias is theirs."""
    settings = _settings(alias)
    risky = set(filter(_is_risky, settings)) if _has_proxy(settings) else set()
    for key, value in sorted(risky and risky & _settings(_ANY_HOST)):
        setting = f"{(_ADDED_UP | _FIRST_WINS)[key]} {value}"
        message = f"{users_config()} has `{setting}` for every host, and a box must not get that"
        fix = "put it under `Host * !tinny-*`" if key in _ADDED_UP else "move tinny's Include line to the top"
        raise Problem("ssh_settings_leak", message, fix=fix, status=BAD_INPUT)


def _has_proxy(settings: Settings) -> bool:
    return any(key == "proxycommand" and PROXY_MODULE in value for key, value in settings)


def _is_risky(setting: tuple[str, str]) -> bool:
    key, value = setting
    if key == "sendenv" and value not in (*_HARMLESS, "LC_*"):
        from fnmatch import fnmatchcase

        return any(fnmatchcase(name, value) for name in os.environ if name not in _HARMLESS and name[:3] != "LC_")
    return key != "sendenv" and key in _ADDED_UP | _FIRST_WINS and value not in ("no", "false")


def _settings(host: str) -> Settings:
    """Not by `subprocess`, which takes longer to import than ssh takes to answer."""
    if not os.path.isfile(users_config()):
        return set()
    argv = [need_program("ssh", "openssh-client"), "-GT", "-F", users_config(), "-oCanonicalizeHostname=no", host]
    source, sink = os.pipe()
    actions = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, sink, 1)]
    with open(source, "rb") as output:
        try:
            pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=actions)
        finally:
            os.close(sink)
        lines = os.fsdecode(output.read()).splitlines()
    os.waitpid(pid, 0)
    return {line.partition(" ")[::2] for line in lines}
