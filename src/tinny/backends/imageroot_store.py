"""Images as folders in tinny's cache, so that a box on one starts without an engine.

KEY.image    a link to the ID that this recipe was last built as
KEY.lock     held by whoever unpacks it
ID/root      the image's files, which never change
ID/about     what else a box needs to know of it
ID.use       locked by each box on it
"""

from __future__ import annotations

import marshal
import os

from tinny.base.files import list_folder, remove_file, remove_tree
from tinny.base.links import follow_links, target_or_missing
from tinny.base.locks import Lock
from tinny.base.paths import cache_path
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.image import Image


class Unpacked(Record):
    root: str
    env: dict[str, str]  # the image's ENV
    python: str  # as a box sees it
    use: Lock  # it stays until this is released


def store_path(*names: str) -> str:
    return cache_path("images-1", *names)


def hold(image: Image, *, rebuild: bool = False) -> Unpacked:
    """Build and unpack the image first, if that has not been done or `rebuild` says so."""
    if not rebuild and (unpacked := _hold(image.key)):
        return unpacked
    with Lock(store_path(f"{image.key}.lock")):
        while rebuild or not (unpacked := _hold(image.key)):  # another tinny may have been first
            from tinny.backends.imageroot_export import export

            export(image, rebuild=rebuild)
            rebuild = False
    for name in replaced():
        remove(name)
    return unpacked


def _hold(key: str) -> Unpacked | None:
    try:
        name = os.readlink(store_path(f"{key}.image"))
    except OSError:
        return None
    (use := Lock(store_path(f"{name}.use"), shared=True)).acquire()
    try:
        with open(store_path(name, "about"), "rb") as file:
            env, python = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        use.release()
        return None
    return Unpacked(os.path.realpath(store_path(name, "root")), env, python, use)


def replaced() -> set[str]:
    """The IDs to which no recipe leads, half-made ones too."""
    names = list_folder(store_path())
    return {name.removesuffix(".use") for name in names if name.endswith(".use")} - _current()


def _current() -> set[str]:
    links = (store_path(name) for name in list_folder(store_path()) if name.endswith(".image"))
    return {os.path.basename(os.path.realpath(link)) for link in links}


def remove(name: str) -> None:
    """Unless it is in use, or has just been finished."""
    if (use := Lock(store_path(f"{name}.use"))).acquire(wait=False):
        with use:
            if name not in _current():
                remove_file(store_path(name, "about"))  # so that half an image is never taken for a whole one
                remove_tree(store_path(name))
                remove_file(use.path)


def inside(root: str, path: str) -> str | None:
    """The host's path of what a box on `root` would find at `path`. The image's links cannot lead out of it."""
    route = follow_links(path, read=lambda step: target_or_missing(root + step))
    return root + route.end.rstrip("/") if route.is_whole else None
