"""What a project file would add to a box, in words. A file for which there are none needs no trust."""

from __future__ import annotations

from tinny.base.paths import is_within
from tinny.config.options import BoxOptions

_LIMITS = {"processors": "cpus", "memory": "memory", "cost": "max_cost", "tokens": "max_tokens", "time": "max_time"}


def asks(options: BoxOptions) -> list[str]:
    """Whatever goes beyond the defaults. Values of variables are left out, since these words end up in logs."""
    found = ["reach any public host"] if options.network == "open" else []
    found += [f"reach {endpoint}" for endpoint in options.allow]
    found += [f"send your {name} to {host}" for name, host in options.secrets]
    found += [
        f"read your variable {name}" if value is None else f"set {name} in the box" for name, value in options.env
    ]
    found += [f"{'read and write' if m.writable else 'read'} {m.source} (at {m.target})" for m in options.mounts]
    found += [f"answer on port {ports.host_port} of this machine" for ports in options.publish]
    found += ["run with no checkpoint"] if options.no_checkpoint else []
    found += [f"write {path}, even if that cannot be undone" for path in options.unprotected]
    found += [f"use {endpoint} outside any cap on spend" for endpoint in options.unmetered]
    return [*found, *(f"use {choice}" for choice in _choices(options))]


def lifts(before: BoxOptions, now: BoxOptions, project: str) -> list[str]:
    """The limits that `before` set and `now` does not keep."""
    found = ["use the network, which was off"] if before.network == "none" and now.network != "none" else []
    found += ["drop git_write = false"] if before.git_write is False and now.git_write is not False else []
    for name, field in _LIMITS.items():
        old, new = vars(before)[field], vars(now)[field]
        if old and (new is None or new > old):
            found.append(f"{'raise' if new else 'drop'} the limit on {name}")
    kept = {mount.target for mount in now.mounts}
    shielded = (mount.target for mount in before.mounts if is_within(mount.target, project) and not mount.writable)
    found += [f"write {target}, which was read-only" for target in shielded if target not in kept]
    return [*found, *(f"stop using {choice}" for choice in _choices(before) if choice not in _choices(now))]


def _choices(options: BoxOptions) -> list[str]:
    """These are neither wider nor narrower, but another home holds other logins, and another back end other walls."""
    named = {"back end": options.backend, "container profile": options.container_profile, "profile": options.profile}
    named["runtime"] = options.runtime
    shared = ["one home for all work trees of the repository"] if options.state_scope == "repository" else []
    return [*(f"the {kind} {name}" for kind, name in named.items() if name), *shared]
