"""Ask the installed package managers where they fetch from when no mirror is set."""

import glob
import json
import mmap
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from tinny.config.knowledge import knowledge
from tinny.host.registry_worker import neutral_environ
from tinny.host.writable import beyond_boxes

SECONDS = 15
# A shim must not fetch the tool that it stands for.
_OFFLINE = {
    "COREPACK_ENABLE_NETWORK": "0",
    "MISE_AUTO_INSTALL": "false",
    "MISE_NOT_FOUND_AUTO_INSTALL": "false",
    "NO_COLOR": "1",
    "RUSTUP_AUTO_INSTALL": "0",
}


def default_urls(recipe: dict[str, Any], environ: Mapping[str, str], watch: Callable[[str], object]) -> dict[str, str]:
    """Each URL with its protocol. Raises `subprocess.TimeoutExpired` if the manager does not answer."""
    for way in (recipe | way for way in recipe["ways"]):
        found = {}
        for content in _contents(way, neutral_environ(environ), watch):
            for match in re.finditer(way["pattern"].encode(), content):
                for template in way.get("indexes", [r"\1"]):
                    found[os.fsdecode(match.expand(template.encode()))] = way.get("protocol", "")
                for template in way.get("downloads", []):
                    found[os.fsdecode(match.expand(template.encode()))] = ""
            if found:
                return found
    return {}


def _contents(way: dict[str, Any], environ: dict[str, str], watch: Callable[[str], object]) -> Iterator[Any]:
    for name in way["programs"]:
        for folder in environ["PATH"].split(":"):
            watch(f"{folder}/{name}")
    found = (shutil.which(name, path=folder) for name in way["programs"] for folder in environ["PATH"].split(":"))
    program = next((path for path in found if path and beyond_boxes(path)), None)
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
            if beyond_boxes(path):
                watch(path)
                yield _read(path, way.get("member"))


def _read(path: str, member: str | None) -> bytes | mmap.mmap:
    try:
        with open(path, "rb") as file:
            return zipfile.ZipFile(file).read(member) if member else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        return b""


def _run(argv: list[str], environ: dict[str, str]) -> bytes:
    null, pipe = subprocess.DEVNULL, subprocess.PIPE
    try:
        # In `/`, a manager and a version manager's shim find no project's settings.
        return subprocess.run(argv, cwd="/", env=environ, stdin=null, stdout=pipe, stderr=null, timeout=SECONDS).stdout
    except OSError:
        return b""


def _answer(tool: str, recipe: dict[str, Any]) -> dict[str, Any]:
    watched: list[str] = []
    try:
        return {"tool": tool, "urls": default_urls(recipe, os.environ, watched.append), "watched": watched}
    except subprocess.TimeoutExpired:
        return {"tool": tool, "urls": {}, "watched": watched, "late": True}


def main() -> None:
    """Print each manager's answer as soon as it has one."""
    known = knowledge("registry_defaults")
    with ThreadPoolExecutor(len(known)) as pool:
        for answer in as_completed([pool.submit(_answer, *item) for item in known.items()]):
            print(json.dumps(answer.result()), flush=True)
