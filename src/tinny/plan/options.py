"""What the user's box options add."""

from __future__ import annotations

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.plan.spec import Allowed, Grant, Mount, Secret, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts

USERS_OPTION = "a box option"


def options_grant(facts: Facts) -> Grant:
    options = facts.options
    values = {name: facts.environ.get(name) if value is None else value for name, value in options.env}
    secrets = _secrets(facts)
    origin = "host.env or --env" if facts.workspace else "--env"
    unset = [f"{name} is not set here, so the box does not get it" for name, value in values.items() if value is None]
    return Grant(
        mounts=tuple(Mount(m.source, m.target, m.writable, USERS_OPTION, checked=True) for m in options.mounts),
        variables=(
            *(Variable(name, value, origin, True) for name, value in values.items() if value is not None),
            *(Variable(secret.name, secret.placeholder, "a placeholder, from --secret") for secret in secrets),
        ),
        allowed=tuple(Allowed(endpoint, USERS_OPTION) for endpoint in options.allow),
        secrets=secrets,
        exposed=tuple(f"{name} from {origin}" for name, value in values.items() if value is not None),
        notices=(*options.notices, *unset, *_mount_summary(facts)),
    )


def _secrets(facts: Facts) -> tuple[Secret, ...]:
    if not (bindings := dict.fromkeys(facts.options.secrets)):
        return ()
    from tinny.plan.secrets import placeholder_for

    return tuple(
        Secret(name, placeholder_for(name), ("env", name), tuple(host for owner, host in bindings if owner == name))
        for name in dict.fromkeys(name for name, _ in bindings)
    )


def _mount_summary(facts: Facts) -> tuple[str, ...]:
    if facts.workspace or not facts.options.mounts:
        return ()
    from tinny.base.text import printable

    lines = [f"rw  {facts.project.root}"]
    for mount in facts.options.mounts:
        place = mount.source if mount.source == mount.target else f"{mount.source} at {mount.target}"
        lines.append(f"{'rw' if mount.writable else 'ro'}  {place}")
    return ("\n  ".join(["the box sees", *map(printable, lines)]),)


def fit_mounts(grant: Grant, projects: list[str]) -> Grant:
    """Refuse a user's mount that lies in or around one of tinny's, unless both show the same part of the host.

    The inner one's mount point would have to be created in the outer one. `host.mounts` checks the user's
    mounts against each other and against the project, where it can look.
    """
    if not (users := [mount for mount in grant.mounts if mount.why == USERS_OPTION]):
        return grant
    others = [mount for mount in grant.mounts if mount.why != USERS_OPTION and mount.target not in projects]
    for user in users:
        clashes = [other.target for other in others if _needs_point(user, other) or _needs_point(other, user)]
        if user.source != user.target:
            clashes += [link.path for link in grant.links if is_within(link.path, user.target)]
        if clashes:
            message = f"the target {user.target} overlaps {clashes[0]}, which tinny puts in the box"
            raise Problem("mount_target", message, fix="choose a target such as /mnt/NAME", status=BAD_INPUT)
    # A folder at its own path brings the host's links with it.
    links = (link for link in grant.links if not any(is_within(link.path, user.target) for user in users))
    return grant.replace(links=tuple(links))


def _needs_point(outer: Mount, inner: Mount) -> bool:
    below = inner.target != outer.target and is_within(inner.target, outer.target)
    return below and inner.source != outer.source + inner.target.removeprefix(outer.target)
