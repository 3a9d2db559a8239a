"""Open the gate to hosts or close it again, in running boxes and in later ones."""

from __future__ import annotations

from collections.abc import Sequence

from tinny.api.outside import need_host
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.config.endpoint import Endpoint, parse_endpoint
from tinny.host.allowed import add_hosts, hosts_file, read_hosts, remove_hosts
from tinny.host.project import find_project
from tinny.host.workspace import need_workspace_state
from tinny.keeper.control import tell_keepers


class Remembered(Record):
    host: str
    scope: str  # project, workspace or global


class Change(Record):
    hosts: tuple[str, ...]
    project: str | None  # or a workspace's name; None: every project
    boxes: int  # the running boxes that took it
    warnings: tuple[str, ...]


def list_hosts(folder: str | None = ".", *, workspace: str | None = None) -> list[Remembered]:
    """The hosts of a `workspace` or the project that holds `folder`, and those of all; with None, only the latter."""
    need_host("allow")
    _, own = _owner(folder, workspace)
    scopes = {"workspace" if workspace else "project": own} if own else {}
    files = {scope: hosts_file(state) for scope, state in (*scopes.items(), ("global", None))}
    return [Remembered(str(host), scope) for scope, path in files.items() for host in read_hosts(path)]


def change_hosts(
    hosts: Sequence[str], folder: str | None = ".", *, workspace: str | None = None, remove: bool = False
) -> Change:
    """For a `workspace` or the project that holds `folder`, or with None for all. One bad host, and nothing changes."""
    need_host("allow")
    endpoints = list(dict.fromkeys(map(parse_endpoint, hosts)))
    project, state = _owner(folder, workspace)
    path = hosts_file(state)
    warnings = []
    if remove:
        own, shared = set(read_hosts(path)), read_hosts(hosts_file(None)) if project else []
        for endpoint in endpoints:
            if endpoint not in own:
                raise _not_listed(endpoint, is_global=endpoint in shared)
        remove_hosts(path, endpoints)
        names = {gone.host for gone in endpoints}
        rest = [kept for kept in (*read_hosts(path), *shared) if kept.host in names or kept.host.startswith("*")]
        warnings = [
            f"{gone} is still allowed, as {kept}" for gone in endpoints for kept in rest if _overlap(kept, gone)
        ]
    else:
        add_hosts(path, endpoints)
    replies = tell_keepers("reload", state or "")
    warnings += [reply[-1] for reply in replies if reply[0] == "error"]
    return Change(tuple(map(str, endpoints)), project, replies.count(["ok"]), tuple(warnings))


def _owner(folder: str | None, workspace: str | None) -> tuple[str | None, str | None]:
    """Its name, and its folder in tinny's state."""
    if workspace is not None:
        return workspace, need_workspace_state(workspace)
    project = None if folder is None else find_project(folder)
    return (project.root, project.state) if project else (None, None)


def _overlap(kept: Endpoint, gone: Endpoint) -> bool:
    return any(kept.covers(gone.host, port) for port in gone.ports)


def _not_listed(endpoint: Endpoint, *, is_global: bool) -> Problem:
    if is_global:
        return Problem(
            "host_not_listed", f"{endpoint} is allowed for every project", fix="add --global", status=NOT_FOUND
        )
    fix = "see the list with `tinny allow`; `tinny explain` says why any other host is allowed"
    return Problem("host_not_listed", f"{endpoint} is not on that list", fix=fix, status=NOT_FOUND)
