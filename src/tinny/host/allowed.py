"""The hosts that `tinny allow` has remembered: a line `version 1`, then one host a line. `#` begins a comment."""

from __future__ import annotations

import os

from tinny.base.files import read_text, write_atomic
from tinny.base.paths import config_path, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.endpoint import Endpoint, parse_endpoint
from tinny.host.writable import box_could_write

_NAME = "allowed-hosts"
_VERSION = "version 1"


def hosts_file(project_state: str | None) -> str:
    """A project's list, or with None the list for every project."""
    return config_path(_NAME) if project_state is None else f"{project_state}/{_NAME}"


def remembered_hosts(*states: str) -> tuple[Endpoint, ...]:
    """Those for these projects or workspaces, and those for all."""
    return tuple(dict.fromkeys(host for state in (*states, None) for host in read_hosts(hosts_file(state))))


def read_hosts(path: str) -> list[Endpoint]:
    return list(dict.fromkeys(host for _, host in _read_lines(path) if host))


def add_hosts(path: str, hosts: list[Endpoint]) -> None:
    from tinny.base.locks import Lock

    with Lock(state_path("locks", _NAME)):
        lines = _read_lines(path) or [(_VERSION, None)]
        known = {host for _, host in lines}
        _write(path, [*(line for line, _ in lines), *(str(host) for host in hosts if host not in known)])


def remove_hosts(path: str, hosts: list[Endpoint]) -> None:
    from tinny.base.locks import Lock

    gone = set(hosts)
    with Lock(state_path("locks", _NAME)):
        _write(path, [line for line, host in _read_lines(path) if host not in gone])


def _write(path: str, lines: list[str]) -> None:
    write_atomic(os.path.realpath(path), "".join(f"{line}\n" for line in lines))  # a link to dotfiles stays one


def _read_lines(path: str) -> list[tuple[str, Endpoint | None]]:
    if (text := read_text(path)) is None:
        return []
    if box_could_write(real := os.path.realpath(path)):
        message = f"the list of allowed hosts, {real}, lies in a folder that a box can write"
        raise Problem("bad_hosts_file", message, fix=f"make {path} a plain file outside it", status=BAD_INPUT)
    return [(line, _host_on(line, f"{path}, line {number}")) for number, line in enumerate(text.splitlines(), 1)]


def _host_on(line: str, place: str) -> Endpoint | None:
    words = line.partition("#")[0].lower().split()
    if not words or words == _VERSION.split():
        return None
    if words[0] == "version" and words[1:]:
        message, fix = f"this tinny reads only {_VERSION}", "upgrade tinny"
    else:
        try:
            return parse_endpoint(" ".join(words))
        except Problem as problem:
            message, fix = problem.message, problem.fix
    raise Problem("bad_hosts_file", f"{place}: {message}", fix=fix, status=BAD_INPUT)
