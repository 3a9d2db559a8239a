"""A box could move a mount away with a folder around it, and put its own files there. A mount cannot be renamed."""

from tinny.base.paths import is_within, parents
from tinny.plan.spec import Mount

PIN = "kept in its place"


def pins_between(outer: Mount, target: str, *, checked: bool) -> list[Mount]:
    """Make a mount of each folder on the way from `outer` to `target`, if the box can write there."""
    if not outer.writable:
        return []
    folders = (path for path in parents(target) if path != outer.target and is_within(path, outer.target))
    return [Mount(outer.source + path.removeprefix(outer.target), path, True, PIN, checked) for path in folders]
