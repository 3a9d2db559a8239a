"""What the user's box options add."""

from __future__ import annotations

from tinny.plan.spec import Allowed, Grant, Mount, Secret, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts

_WHY = "a box option"


def options_grant(facts: Facts) -> Grant:
    options = facts.options
    values = {name: facts.environ.get(name) if value is None else value for name, value in options.env}
    secrets = _secrets(facts)
    unset = [f"{name} is not set here, so the box does not get it" for name, value in values.items() if value is None]
    return Grant(
        mounts=tuple(Mount(mount.source, mount.target, mount.writable, _WHY) for mount in options.mounts),
        variables=(
            *(Variable(name, value, "--env") for name, value in values.items() if value is not None),
            *(Variable(secret.name, secret.placeholder, "a placeholder, from --secret") for secret in secrets),
        ),
        allowed=tuple(Allowed(endpoint, _WHY) for endpoint in options.allow),
        secrets=secrets,
        exposed=tuple(f"{name} from --env" for name, value in values.items() if value is not None),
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
    if not facts.options.mounts:
        return ()
    from tinny.base.text import printable

    lines = [f"rw  {facts.project.root}"]
    for mount in facts.options.mounts:
        place = mount.source if mount.source == mount.target else f"{mount.source} at {mount.target}"
        lines.append(f"{'rw' if mount.writable else 'ro'}  {place}")
    return ("\n  ".join(["the box sees", *map(printable, lines)]),)
