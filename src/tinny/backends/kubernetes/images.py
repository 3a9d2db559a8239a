"""Have an image built here, and pushed to the registry that the user has named."""

from __future__ import annotations

import re
import tempfile

from tinny.backends.engine import Engine
from tinny.backends.image_build import image_name
from tinny.backends.imageroot_export import ENGINES, working_engine
from tinny.backends.images.ledger import builds_of
from tinny.backends.kubernetes.pod import Pushed
from tinny.backends.pie_copy import PieCopy
from tinny.base.digest import digest
from tinny.base.files import read_text, remove_file, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import cache_path, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.progress import Progress
from tinny.base.text import one_line, say
from tinny.config.kubernetes import ClusterSettings, settings_file
from tinny.plan.image import Image

PIE_IN_IMAGE = "/usr/local/share/tinny/pie"
_SECONDS = 3600


def pushed_image(image: Image, settings: ClusterSettings, *, rebuild: bool = False) -> Pushed:
    """No engine is asked about one that has been pushed."""
    if not (registry := settings.registry):
        message = "the kubernetes back end needs a registry for its images, and you have named none"
        fix = f"write `registry: HOST/PATH` in {settings_file()}"
        raise Problem("registry_unnamed", message, fix=fix, status=BAD_INPUT)
    pie = PieCopy()
    if not rebuild and (known := _known(image, registry, pie)):
        return known
    with Lock(state_path("locks", f"push-{image.key}")):
        if not rebuild and (known := _known(image, registry, pie)):
            return known
        engine = working_engine(image)
        built = image_name(engine.name, image, rebuild=rebuild, verify=True)
        pushed = _push(engine, built, registry, pie)
        write_atomic(_note(image, registry), f"{built} {pie.version} {pushed.reference} {pushed.architecture}")
        return pushed


def forget_push(image: Image, settings: ClusterSettings) -> None:
    """The registry may have lost it."""
    remove_file(_note(image, settings.registry or ""))


def _note(image: Image, registry: str) -> str:
    return cache_path("pushed-1", f"{image.key}-{digest(registry, 8)}")


def _known(image: Image, registry: str, pie: PieCopy) -> Pushed | None:
    """Unless the engine that made it has built the recipe again since, or tinny has been upgraded."""
    if len(words := (read_text(_note(image, registry)) or "").split()) != 4 or words[1] != pie.version:
        return None
    newest = {built.engine: built.name for built in builds_of(image.key) if built.engine in ENGINES}
    return Pushed(*words[2:]) if words[0] in newest.values() else None


def _add_pie(engine: Engine, built: str, tagged: str, pie: PieCopy) -> None:
    """It is larger than most projects. As a layer it travels once to each node, and not to each pod."""
    try:
        pie.hold()
        with tempfile.TemporaryDirectory(prefix="tinny-build-") as folder:
            write_atomic(recipe := f"{folder}/recipe", f"FROM {built}\nCOPY . {PIE_IN_IMAGE}\n", durable=False)
            engine.call(
                "build", "--force-rm", f"--tag={tagged}", f"--file={recipe}", pie.mount.source, seconds=_SECONDS
            )
    finally:
        pie.release()


def _push(engine: Engine, built: str, registry: str, pie: PieCopy) -> Pushed:
    """A pod names it by its digest, so that whoever can move a tag cannot change a box."""
    tagged = f"{registry}:{built.rpartition(':')[2]}-{pie.version[:12]}"
    say(f"pushing the image to {registry}")
    architecture = engine.call("image", "inspect", "--format={{.Architecture}}", built)
    _add_pie(engine, built, tagged, pie)
    try:
        with tempfile.NamedTemporaryFile() as file:
            asks = [f"--digestfile={file.name}"] if engine.name == "podman" else []  # Docker prints it
            with Progress("pushing the image"):
                result = engine.attempt("push", *asks, tagged, seconds=_SECONDS)
            digests = re.findall(r"sha256:[0-9a-f]{64}", (result.stdout + file.read()).decode(errors="replace"))
    finally:
        engine.attempt("image", "rm", tagged)
    if result.returncode or not digests:
        fix = f"run `{engine.name} login {registry.partition('/')[0]}`, or mend `registry` in {settings_file()}"
        raise Problem("push_failed", f"the image cannot be pushed to {registry}: {one_line(result.stderr)}", fix=fix)
    return Pushed(f"{registry}@{digests[-1]}", architecture)
