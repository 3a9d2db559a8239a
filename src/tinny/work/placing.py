"""Put something in the place of a path of the host, wherever a box would see that path."""

from tinny.base.paths import is_within
from tinny.plan.pins import pins_between
from tinny.plan.spec import BoxSpec, Mount


def place(stand_in: Mount, spec: BoxSpec, *, pin: bool) -> list[Mount]:
    """The mounts that put `stand_in` wherever the box would see the host's path.

    The folders above it become mounts too, which cannot be renamed. That is left out where another box could
    swap one for a link meanwhile.
    """
    path, mounts = stand_in.target, []
    for outer in (mount for mount in spec.mounts if is_within(path, mount.source)):
        target = outer.target + path.removeprefix(outer.source)
        inner = (m.target for m in spec.mounts if m.target != outer.target and is_within(m.target, outer.target))
        if any(is_within(target, hiding) for hiding in (*inner, *(cover.path for cover in spec.covers))):
            continue
        mounts += pins_between(outer, target, checked=stand_in.checked) if pin else []
        mounts.append(stand_in.replace(target=target))
    return mounts
