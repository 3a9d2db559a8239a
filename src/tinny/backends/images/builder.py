"""Have an engine build a recipe, and show how far it is."""

from __future__ import annotations

import base64
import os
import re
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from tinny.backends.engine import Engine
from tinny.backends.images.base_image import refresh_base
from tinny.backends.images.context import BUILD_FILE, SECRET, context_of
from tinny.backends.images.settings import Settings, look_settings
from tinny.base.files import write_atomic
from tinny.base.paths import cache_path, package_path
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.record import Record
from tinny.base.text import printable, say
from tinny.gate.trust import HOST_CAS, trust_folder
from tinny.plan.image import Image

_CARRIER = "ftp_proxy"  # see scripts/step.sh
_SHOWN_LINES, _MAX_LINE = 15, 4096
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STEP = re.compile(r'/step\.sh"?,? ?"?(\w+)')
_CHATTER = re.compile(
    r"^(#\d+ )?( ?--+>|Removing intermediate|DEPRECATED|\s+Install the buildx|\s+https://docs\.|\s*$)"
)
_INSTRUCTION = re.compile(r"(?i)(step \d+/\d+ ?:|#\d+ \[ ?\d+/\d+\]) (COPY|USER|RUN) ")


class Dialect(Record):
    """How an engine's `build` is asked. An engine that is not listed gets the flags that all have."""

    flags: tuple[str, ...] = ()
    # Passwords go in a variable, out of sight of `ps`: by a secret mount, unless `--build-arg NAME` reads it.
    reads_variables: bool = False


# The host's network, so that a proxy on its loopback and a mirror behind its VPN answer.
_LIKE_DOCKER = Dialect(("--network", "host", "--force-rm"), reads_variables=True)
DIALECTS = {
    "docker": _LIKE_DOCKER,
    "podman": _LIKE_DOCKER,
    "container": Dialect(("--progress", "plain")),
}


def build(engine: Engine, image: Image, name: str, *, afresh: bool) -> None:
    """There is no deadline. `afresh` looks for a newer base, and repeats the steps that the engine has cached."""
    dialect = DIALECTS.get(engine.name, Dialect())
    scripts = Path(package_path("backends", "images", "scripts"))
    shared = {path.name: path.read_text() for path in (*scripts.glob("*.sh"), Path(trust_folder(), HOST_CAS))}
    files = context_of(image, shared, secret=not dialect.reads_variables)
    settings = look_settings()
    if afresh:
        refresh_base(engine, image.base, settings.proxies)
    carried = base64.b64encode(os.fsencode(settings.code)).decode()
    carrier = _CARRIER if dialect.reads_variables else SECRET
    env = engine.env | settings.proxies | {carrier: carried, "BUILDKIT_PROGRESS": "plain"}
    env |= {each: os.environ[each] for each in ("DOCKER_BUILDKIT",) if each in os.environ}
    words = [*dialect.flags, *(["--no-cache"] if afresh else []), "--tag", name]
    words += ["--build-arg", carrier] if dialect.reads_variables else ["--secret", f"id={SECRET},env={carrier}"]
    log = cache_path("build-logs", f"{image.key}.log")
    write_atomic(log, "", durable=False)
    say(f"building the image on {image.base} with {engine.name}")
    # Apple's builder finds no files in a folder that is reached through a link, as a Mac's temporary ones are.
    with tempfile.TemporaryDirectory(prefix="context-", dir=os.path.realpath(os.path.dirname(log))) as folder:
        for file, content in files.items():
            Path(folder, file).write_bytes(os.fsencode(content))
            os.chmod(f"{folder}/{file}", 0o644)
        argv = [engine.program, "build", *words, "--file", f"{folder}/{BUILD_FILE}", folder]
        status, step, last = _follow(argv, env, settings.replace(secrets=(carried, *settings.secrets)), log)
    if status:
        if (problem := engine.failure("build", "\n".join(last).encode())).code == "engine_unreachable" and not step:
            raise problem
        cause = f"the image on {image.base} could not be built" + (f", at `{step}`:" if step else ":")
        fix = f"mend the container profile or the network, and try again; all of the output is in {log}"
        if any("short-name" in line for line in last):
            fix = "write `base_image` with its registry, or set unqualified-search-registries in registries.conf"
        elif not step:
            fix = f"check the image's name, and that `{engine.name} pull {image.base}` works; the output is in {log}"
        raise Problem("build_failed", "\n  ".join([cause, *last]), fix=fix, log=log)


def _follow(argv: list[str], env: dict[str, str], settings: Settings, log: str) -> tuple[int, str, list[str]]:
    """The exit status, the last step that was begun, and the last lines."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, env=env, cwd="/", **streams) as process:  # type: ignore[call-overload]
        try:
            step, last = _show(iter(lambda: process.stdout.readline(1 << 20), b""), settings, log)
        except BaseException:
            process.terminate()
            raise
    return process.returncode, step, last


def _show(output: Iterable[bytes], settings: Settings, log: str) -> tuple[str, list[str]]:
    step, last = "", deque[str](maxlen=_SHOWN_LINES)
    with open(log, "a", encoding="utf-8", buffering=1) as file, Progress("building", logged=True) as progress:
        for raw in output:
            text = _COLOUR.sub("", settings.hide(raw.decode(errors="replace"))).rstrip()
            line = printable(text.rpartition("\r")[2][:_MAX_LINE].expandtabs())
            file.write(f"{line}\n")
            if found := _STEP.search(line):
                step = found[1]
            if found or _CHATTER.match(line) or _INSTRUCTION.match(line):
                continue
            last.append(line[:400])
            progress.detail = f"{step or 'base'}: {line[:200]}"
    return step, list(last)
