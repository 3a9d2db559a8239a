"""Ask the installed package managers where they fetch from when no mirror is set."""

import glob
import json
import mmap
import os
import re
import signal
import subprocess
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from tinny.base.paths import package_path
from tinny.host.programs import find_program
from tinny.host.registry_worker import neutral_environ
from tinny.host.writable import box_could_write

SECONDS = 15
# A shim must not fetch the tool that it stands for.
_OFFLINE = {
    "COREPACK_ENABLE_NETWORK": "0",
    "MISE_AUTO_INSTALL": "false",
    "MISE_NOT_FOUND_AUTO_INSTALL": "false",
    "NO_COLOR": "1",
    "RUSTUP_AUTO_INSTALL": "0",
}


def recipes() -> dict[str, dict[str, Any]]:
    with open(package_path("config", "data", "registry_defaults.toml"), "rb") as file:
        return tomllib.load(file)


def default_urls(recipe: dict[str, Any], watch: Callable[[str], object]) -> dict[str, str]:
    """Each URL with its protocol. Raises `subprocess.TimeoutExpired` if the manager does not answer."""
    for way in (recipe | way for way in recipe["ways"]):
        found = {}
        for content in _contents(way, watch):
            for match in re.finditer(way["pattern"].encode(), content):
                for template in way.get("indexes", [r"\1"]):
                    found[os.fsdecode(match.expand(template.encode()))] = way.get("protocol", "")
                for template in way.get("downloads", []):
                    found[os.fsdecode(match.expand(template.encode()))] = ""
            if found:
                return found
    return {}


def _contents(way: dict[str, Any], watch: Callable[[str], object]) -> Iterator[Any]:
    environ = neutral_environ(os.environ)
    for name in way["programs"]:
        for folder in environ["PATH"].split(":"):
            watch(f"{folder}/{name}")
    program = next(filter(None, map(find_program, way["programs"])), None)
    if program is None:
        return
    for pattern in way.get("watch", []):
        for path in glob.glob(pattern) or [pattern]:
            watch(path)
    place = os.path.realpath(program)
    if "run" in way:
        output = _run([program, *way["run"]], environ | _OFFLINE | way.get("env", {}))
        if "read" not in way:
            yield output
            return
        if not (match := re.search(way["place"], os.fsdecode(output))):
            return
        place = match[1]
    for pattern in way["read"]:
        for path in sorted(glob.glob(os.path.normpath(f"{glob.escape(place)}/{pattern}"))):
            if not box_could_write(os.path.realpath(path)):
                watch(path)
                yield _read(path, way.get("member"))


def _read(path: str, member: str | None) -> bytes | mmap.mmap:
    try:
        with open(path, "rb") as file:
            return zipfile.ZipFile(file).read(member) if member else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        return b""


def _run(argv: list[str], environ: dict[str, str]) -> bytes:
    null = subprocess.DEVNULL
    try:
        # In `/`, a manager and a version manager's shim find no project's settings.
        process = subprocess.Popen(
            argv, cwd="/", env=environ, stdin=null, stdout=subprocess.PIPE, stderr=null, start_new_session=True
        )
    except OSError:
        return b""
    with process:
        try:
            return process.communicate(timeout=SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise


def _answer(tool: str, recipe: dict[str, Any]) -> dict[str, Any]:
    watched: list[str] = []
    try:
        return {"tool": tool, "urls": default_urls(recipe, watched.append), "watched": watched}
    except subprocess.TimeoutExpired:
        return {"tool": tool, "urls": {}, "watched": watched, "late": True}


def main() -> None:
    """Print each manager's answer as soon as it has one."""
    known = recipes()
    with ThreadPoolExecutor(len(known)) as pool:
        for answer in as_completed([pool.submit(_answer, *item) for item in known.items()]):
            print(json.dumps(answer.result()), flush=True)
