"""Find the Node and the package of Pi that the bridge runs on."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from tinny.base.paths import in_box
from tinny.base.problem import Problem
from tinny.pie.context.jsonfile import package_json

PACKAGE = "@earendil-works/pi-coding-agent"
OLDEST_NODE, OLDEST_PI = (22, 19), (1, 11)


def find_node() -> str:
    """The first on PATH that is new enough. In a box, tinny's own comes last there."""
    versions = []
    for node in _on_path("node"):
        try:
            asked = subprocess.run([node, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            continue
        versions.append(asked.stdout.decode(errors="replace").strip())
        if _numbers(versions[-1]) >= OLDEST_NODE:
            return node
    raise _lacking("node", "Node", OLDEST_NODE, versions, "tinny doctor --fix")


def find_pi() -> str:
    """The folder of the package."""
    versions = []
    for folder in _package_folders():
        manifest = package_json(folder)
        if manifest.get("name") == PACKAGE and os.path.isdir(f"{folder}/dist"):
            versions.append(str(manifest.get("version")))
            if _numbers(versions[-1]) >= OLDEST_PI:
                return folder
    raise _lacking("pi", "Pi's npm package", OLDEST_PI, versions, "tinny install pi")


def _package_folders() -> Iterator[str]:
    if named := os.environ.get("PI_PACKAGE_DIR"):
        yield os.path.abspath(os.path.expanduser(named))
    for program in _on_path("pi"):
        yield os.path.realpath(program).rpartition("/dist/")[0] or os.path.dirname(program)


def _on_path(program: str) -> Iterator[str]:
    folders = dict.fromkeys(folder for folder in os.get_exec_path() if os.path.isabs(folder))
    return filter(None, (shutil.which(program, path=folder) for folder in folders))


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:2]))


def _lacking(code: str, what: str, oldest: tuple[int, int], versions: list[str], command: str) -> Problem:
    wanted, found = f"{what} {oldest[0]}.{oldest[1]} or later", next(filter(None, versions), None)
    fix = f"put {wanted} on PATH" if code == "node" else f"run `npm install -g {PACKAGE}`, or set PI_PACKAGE_DIR"
    if in_box():
        fix = f"on the host, {fix}" if found and code == "pi" else f"on the host, run `{command}`"
        fix += "; on an image, add it to the container profile"
    message = f"TypeScript extensions need {wanted}, and PATH has {found or 'none'}"
    return Problem(f"{code}_too_old" if found else f"{code}_missing", message, fix=fix)
