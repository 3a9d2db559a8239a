"""Decide how a spec's mounts, covers, links and files become bind mounts, which are all that an engine knows."""

from __future__ import annotations

import os

from tinny.base.links import MAX_LINKS
from tinny.base.paths import is_within, parents
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.plan.spec import WORKSPACE, BoxSpec, Link, Mount

OWN = "/run/tinny"
PART_OF_A_MOUNT = "a link leads here"


class Layout(Record):
    """Paths are the box's. What tinny makes for one is at the same path below a folder of the host, the stage."""

    mounts: tuple[Mount, ...]  # parents first
    folders: tuple[str, ...]
    files: tuple[tuple[str, str], ...]
    links: tuple[Link, ...]
    points: tuple[Mount, ...]  # those that lie in a staged folder, where the engine cannot make a mount point


def lay_out(spec: BoxSpec, stage: str, host_mounts: list[str]) -> Layout:
    if layered := next((mount for mount in spec.mounts if mount.layers), None):
        message = f"the {spec.backend} back end cannot mount an overlay at {layered.target}"
        raise Problem("backend_unable", message, fix="use a draft that was made with this back end", status=BAD_INPUT)
    # An engine puts the host's name servers and subscriptions here, unless the place is taken.
    files = {"/etc/resolv.conf": ""} | {file.path: file.content for file in spec.files}
    files |= {cover.path: "" for cover in spec.covers if not cover.is_folder}
    folders = [OWN, "/run/secrets", *(cover.path for cover in spec.covers if cover.is_folder)]
    if any(os.path.dirname(link.path) == WORKSPACE for link in spec.links):
        folders.append(WORKSPACE)
    mounts = {mount.target: mount for mount in spec.mounts}
    mounts |= {path: Mount(stage + path, path) for path in (*folders, *files)}

    def around(path: str) -> str | None:
        return next((folder for folder in parents(path) if folder in mounts), None)

    def is_staged(path: str) -> bool:
        return around(path) in folders

    # Most engines leave a disk that is mounted inside a read-only folder writable.
    for outer in [mount for mount in mounts.values() if not mount.writable]:
        for point in sorted(point for point in host_mounts if is_within(point, outer.source)):
            target = outer.target + point.removeprefix(outer.source)
            above = mounts.get(target) or mounts[around(target) or ""]
            if not above.writable and above.source + target.removeprefix(above.target) == point:
                mounts[target] = above.replace(source=point, target=target)

    points = tuple(mount for mount in mounts.values() if is_staged(mount.target))
    links = tuple(link for link in spec.links if is_staged(link.path))
    twins = [twin for link in spec.links if link not in links for twin in _twins(link, spec.links, mounts)]
    ordered = sorted((*mounts.values(), *twins), key=lambda mount: mount.target.count("/"))
    return Layout(tuple(ordered), tuple(folders), tuple(files.items()), links, points)


def _twins(link: Link, links: tuple[Link, ...], mounts: dict[str, Mount]) -> list[Mount]:
    """No link can be made in an image's read-only root, so what it leads to is mounted there a second time."""
    place = _follow(link.path, links)
    inner = (mount for path, mount in mounts.items() if is_within(path, place))
    twins = [mount.replace(target=link.path + mount.target.removeprefix(place)) for mount in inner]
    if place not in mounts and (outer := next((mounts[path] for path in parents(place) if path in mounts), None)):
        source = outer.source + place.removeprefix(outer.target)
        twins.append(Mount(source, link.path, outer.writable, PART_OF_A_MOUNT, checked=True))
    return twins


def _follow(path: str, links: tuple[Link, ...]) -> str:
    for _ in range(MAX_LINKS):
        if not (link := next((link for link in links if is_within(path, link.path)), None)):
            break
        path = os.path.normpath(os.path.join(os.path.dirname(link.path), link.target) + path.removeprefix(link.path))
    return path
