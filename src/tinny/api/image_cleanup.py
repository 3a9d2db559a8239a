"""What `tinny cleanup` can remove of unpacked images, and of the installs for images."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tinny.api.image_removal import user_exists
from tinny.backends.imageroot_store import store_path
from tinny.backends.images.ledger import all_users
from tinny.base.files import list_folder
from tinny.base.locks import Lock
from tinny.config.container_profile import PROFILES
from tinny.config.named import Fault
from tinny.host.image import system_of
from tinny.plan.image import image_of


def is_system(system: str) -> bool:
    """Whether a container profile needs the installs that were made for this. One that cannot be read might."""
    profiles = PROFILES.load_all().values()
    return any(isinstance(each, Fault) or system_of(each.name, each.base_image) == system for each in profiles)


def unneeded_roots() -> Iterator[tuple[str, bool, str]]:
    """A path, whether it goes, and why. A link comes before its folder, so that no half image is ever used."""
    names = list_folder(store_path())
    links = {name: os.readlink(store_path(name)) for name in names if name.endswith(".image")}
    profiles = (each for each in PROFILES.load_all().values() if not isinstance(each, Fault))
    last_used = (image for user, image in all_users().items() if user_exists(user))
    keys = {image.key for image in (*map(image_of, profiles), *last_used)}
    needed = {folder for link, folder in links.items() if link.removesuffix(".image") in keys}
    for folder in sorted({name.removesuffix(".use") for name in names if name.endswith(".use")} - needed):
        use = Lock(store_path(f"{folder}.use"))
        if not use.acquire(wait=False):
            yield store_path(folder), False, "a running box uses it"
            continue
        use.release()
        for name in (*(link for link in links if links[link] == folder), folder, f"{folder}.use"):
            yield store_path(name), True, "nothing uses this image"
