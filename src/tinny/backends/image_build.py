"""Turn a recipe into an image that an engine has."""

from __future__ import annotations

from tinny.backends.images.ledger import forget, latest, new_build
from tinny.base.files import write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.text import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.image import Image


def image_name(engine: str, image: Image, *, rebuild: bool = False, verify: bool = False) -> str:
    """What `engine` (docker, podman, ...) calls the image, which is built first if need be.

    The engine is not asked about an image that it has built, unless `verify` says that it may have lost it.
    """
    known = latest(engine, image.key)
    if known and not (rebuild or verify):
        return known.name
    from tinny.backends.engine import Engine
    from tinny.backends.images.builder import build
    from tinny.backends.images.removal import has_image

    program = Engine(engine)
    if known and not rebuild and has_image(program, known):
        return known.name
    lock = Lock(state_path("locks", f"image-{image.key}-{engine}"))
    if not lock.acquire(wait=False):
        say(f"waiting for another tinny, which is building the image on {image.base}")
    with lock:
        if (now := latest(engine, image.key)) and now != known:
            return now.name
        built = new_build(engine, image.key)
        build(program, image, built.name, afresh=rebuild)
        write_atomic(built.file, "")
        if known and not rebuild:
            forget(known)
    return built.name
