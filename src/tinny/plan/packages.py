"""Mirrors and settings of the user's package managers."""

from __future__ import annotations

from tinny.plan.spec import Allowed, Grant, Mount, Secret, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def packages_grant(facts: Facts) -> Grant:
    """The gate asks `tinny.host.registries` about other hosts. One on localhost needs a listener from the start."""
    packages = facts.packages
    return Grant(
        variables=tuple(Variable(name, value, f"the host's {tool}") for name, value, tool in packages.variables),
        seeds=tuple(Seed(path, "offer", content) for path, content in packages.files),
        mounts=tuple(Mount(source, target, why=f"{tool} settings") for source, target, tool in packages.mounts),
        allowed=tuple(Allowed(i.endpoint, i.why) for i in packages.indexes if i.endpoint.host == "localhost"),
        secrets=tuple(Secret(key.name, key.placeholder, key.source, (key.endpoint,)) for key in packages.keys),
        notices=packages.notices,
    )
