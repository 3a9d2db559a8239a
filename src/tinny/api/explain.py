"""A `BoxSpec` as plain data for people and programs."""

from __future__ import annotations

import os
from typing import Any

from tinny.backends.choice import whereabouts
from tinny.base.paths import is_within
from tinny.host.allowed import remembered_hosts
from tinny.host.private_files import MAX_NAMES, private_files
from tinny.host.registries import known_registries
from tinny.plan.options import USERS_OPTION
from tinny.plan.spec import Allowed, BoxSpec

_INNER = ("layers", "steady", "spare")  # of a mount, and of use only to a back end


def explanation(spec: BoxSpec) -> dict[str, Any]:
    """It holds no secret. The values of the user's own variables are left out too, since they may be one."""
    allowed = list(spec.allowed)
    if spec.network != "none":
        allowed += [Allowed(endpoint, "tinny allow") for endpoint in remembered_hosts(*spec.states)]
        allowed += [
            Allowed(endpoint, why, fetch_only=True) for endpoint, why in known_registries(os.environ, spec.project)
        ]
    return {
        "workspace": spec.workspace,
        "project": spec.project,
        "projects": [member.project.root for member in spec.members] or [spec.project],
        "backend": spec.backend,
        "runtime": spec.runtime,
        "where": whereabouts(spec),
        "containerProfile": spec.container_profile,
        "user": {"name": spec.user.name, "uid": spec.user.uid, "home": spec.user.home},
        "git": None if spec.repository is None else "commits" if spec.git_write else "read-only",
        "mounts": [{name: value for name, value in m.as_dict().items() if name not in _INNER} for m in spec.mounts],
        "hidden": [{"path": cover.path, "why": cover.why} for cover in spec.covers],
        "network": spec.network,
        "allowed": [
            {"host": str(entry.endpoint), "why": entry.why, "fetchOnly": _only_fetches(entry, allowed, spec)}
            for entry in allowed
        ],
        "secrets": [{"name": secret.name, "hosts": list(map(str, secret.hosts))} for secret in spec.secrets],
        "exposed": [*_private_files(spec), *spec.exposed],
        "variables": [{"name": variable.name, "why": variable.why} for variable in spec.variables],
        "publish": [{"hostPort": ports.host_port, "boxPort": ports.box_port} for ports in spec.publish],
        "limits": {"cpus": spec.cpus, "memory": spec.memory},
        "caps": {"cost": spec.max_cost, "tokens": spec.max_tokens, "seconds": spec.max_time},
        "unmetered": list(map(str, spec.unmetered)),
        "notices": list(spec.notices),
    }


def _private_files(spec: BoxSpec) -> list[str]:
    """Searched for here and not in the plan, so that no start waits for it."""
    mounted = (mount.source for mount in spec.mounts if mount.why == USERS_OPTION)
    lines = []
    roots = [project.root for project in spec.projects]
    for folder in dict.fromkeys((*roots, *(path for path in mounted if not any(is_within(path, r) for r in roots)))):
        place = "the project" if [folder] == roots else folder
        names, whole = private_files(folder)
        lines += [f"{name} in {place}" for name in names]
        lines += [] if whole else [f"perhaps more in {place}, where only {MAX_NAMES:,} names were looked at"]
    return lines


def _only_fetches(entry: Allowed, allowed: list[Allowed], spec: BoxSpec) -> bool:
    host, port = entry.endpoint.host, entry.endpoint.ports[0]
    return spec.network != "open" and all(rule.fetch_only for rule in allowed if rule.endpoint.covers(host, port))
