"""Get an image out of whichever engine works, into `tinny.backends.imageroot_store`."""

from __future__ import annotations

import json
import marshal
import os
from concurrent.futures import ThreadPoolExecutor
from typing import IO, TYPE_CHECKING

from tinny.backends.engine import Engine
from tinny.backends.image_build import image_name
from tinny.backends.imageroot_archive import unpack
from tinny.backends.imageroot_store import inside, store_path
from tinny.base.digest import digest
from tinny.base.files import make_folder, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.guest.image import SYSTEM_PATH

if TYPE_CHECKING:
    from tinny.plan.image import Image

ENGINES = ("docker", "podman")
_SECONDS = 3600  # to pull or export gigabytes


def export(image: Image, *, rebuild: bool) -> None:
    """Hold the recipe's lock. It leads to its old image until the new one is whole."""
    engine = working_engine(image)
    built = image_name(engine.name, image, rebuild=rebuild, verify=True)
    name = os.urandom(8).hex()
    with Lock(store_path(f"{name}.use"), shared=True):
        try:
            root = make_folder(store_path(name, "root"))
            env = _copy_out(engine, built, root, image)
            write_atomic(store_path(name, "about"), marshal.dumps((env, _python(root, env, image))))
            os.sync()  # or a power cut could leave empty files in an image that counts as whole
            os.symlink(name, link := store_path(name, "link"))
        except BaseException:
            remove_tree(store_path(name))
            raise
        os.replace(link, store_path(f"{image.key}.image"))


def working_engine(image: Image) -> Engine:
    reasons = []
    for name in ENGINES:
        try:
            (engine := Engine(name)).call("version")
            return engine
        except Problem as problem:
            reasons.append(problem.message)
    message = "\n  ".join([f"an image on {image.base} has to be built once, and no engine works here", *reasons])
    raise Problem("engine_missing", message, fix="install or start Podman or Docker, or use the profile `host`")


def _copy_out(engine: Engine, built: str, root: str, image: Image) -> dict[str, str]:
    """Returns the image's ENV. The container is never started."""
    container = f"tinny-unpack-{digest(store_path(image.key), 8)}"
    engine.attempt("rm", "--volumes", container)  # left by a tinny that was killed
    try:
        engine.call("create", "--name", container, "--network", "none", "--", built, "/none", seconds=_SECONDS)
        settings = json.loads(engine.call("image", "inspect", "--format", "{{json .Config.Env}}", "--", built)) or []
        reading, writing = os.pipe()
        with ThreadPoolExecutor(1) as pool:
            sent = pool.submit(_send, engine, container, os.fdopen(writing, "wb"))
            with open(reading, "rb") as archive, Progress(f"unpacking the image on {image.base}") as progress:
                try:
                    unpack(archive, root, progress)
                except Problem:
                    if not archive.read(1):  # the engine has stopped, and knows why
                        sent.result()
                    raise
                while archive.read(1 << 16):
                    pass
        sent.result()
    finally:
        engine.attempt("rm", "--volumes", container)
    pairs = (setting.partition("=") for setting in settings if "\0" not in setting)
    return {name: value for name, _, value in pairs if name}


def _send(engine: Engine, container: str, pipe: IO[bytes]) -> None:
    with pipe:
        engine.call("export", container, seconds=_SECONDS, stdout=pipe)


def _python(root: str, env: dict[str, str], image: Image) -> str:
    for folder in f"{SYSTEM_PATH}:{env.get('PATH', '')}".split(":"):
        if folder.startswith("/") and os.path.isfile(inside(root, f"{folder}/python3") or ""):
            return f"{folder}/python3"
    message = f"the image on {image.base} has no python3, which tinny needs in a box"
    raise Problem("image_incomplete", message, fix="add python3 to the container profile's `packages`")
