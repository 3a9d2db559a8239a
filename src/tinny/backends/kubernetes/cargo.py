"""Decide what of the host goes into a pod in place of its mounts, and what may come back."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tinny.base.paths import is_within, parents
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import is_utf8
from tinny.guest.carry_records import FILES
from tinny.guest.carry_tree import Rules
from tinny.plan.options import USERS_OPTION
from tinny.plan.spec import BoxSpec, Mount

_HOME_CACHES = (".cache/pip", ".cache/uv", ".cache/go-build", ".cache/yarn", ".npm/_cacache")


class Cargo(Record):
    trees: tuple[Rules, ...]  # parents first
    points: tuple[tuple[str, bool], ...]  # the host's paths that are mounted or mounted over, and which are folders
    spare: frozenset[str]  # the sources of the trees that may stay empty


def volume_mounts(mounts: Sequence[Mount], volume: str) -> list[dict[str, object]]:
    """For the box's container. The volume has each source at its path on the host, so what overlaps there does here."""
    for path in (path for mount in mounts for path in (mount.source, mount.target)):
        if not is_utf8(path):
            message = f"a pod cannot mount {path!a}, whose name is not plain UTF-8 text"
            raise Problem("backend_unable", message, fix="rename it, or use the bubblewrap back end", status=BAD_INPUT)
    return [
        {"name": volume, "mountPath": mount.target, "subPath": FILES + mount.source, "readOnly": not mount.writable}
        for mount in mounts
    ]


def cargo_of(mounts: Sequence[Mount], spec: BoxSpec, is_folder: Callable[[str], bool]) -> Cargo:
    """A path travels if some mount shows it, and comes back if some mount lets the box write it."""
    by_target = {mount.target: mount for mount in mounts}
    points = {mount.source: is_folder(mount.source) for mount in mounts}
    for mount in mounts:
        if outer := _nearest(mount.target, by_target):
            points.setdefault(by_target[outer].source + mount.target.removeprefix(outer), points[mount.source])

    def showing(path: str) -> list[Mount]:
        seen_at = ((m, m.target + path.removeprefix(m.source)) for m in mounts if is_within(path, m.source))
        return [m for m, at in seen_at if (at if at in by_target else _nearest(at, by_target)) == m.target]

    stops: dict[str, list[str]] = {path: [] for path in points}
    for path in points:
        if outer := _nearest(path, points):
            stops[outer].append(path.removeprefix(f"{outer}/"))
    stops.get(spec.home, []).extend(_HOME_CACHES)
    roots = {project.root for project in spec.projects}
    trees, spare = [], set()
    for path in sorted(points):
        if through := showing(path):
            is_own = path == spec.home or any(mount.target in roots for mount in through)
            is_users = any(mount.why == USERS_OPTION for mount in through)
            writable = any(mount.writable for mount in through)
            trees.append(
                Rules(
                    path,
                    points[path],
                    writable,
                    stops[path],
                    drops_caches=is_own,
                    keeps_both=is_users,
                    stays_readable=is_own,
                )
            )
            if all(mount.spare for mount in through):
                spare.add(path)
    return Cargo(tuple(trees), tuple(sorted(points.items())), frozenset(spare))


def _nearest(path: str, among: dict[str, Mount] | dict[str, bool]) -> str | None:
    return next((folder for folder in parents(path) if folder in among), None)
