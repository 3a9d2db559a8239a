"""Apple's `container` command: whether it is there, new enough and running. The error codes are pi-tin's."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys

from tinny.backends.engine import Engine
from tinny.base.cache import cached
from tinny.base.problem import Problem
from tinny.host.programs import find_program

PROGRAM = "container"
OLDEST = (1, 2, 0)  # before it, an image could name variables of the host and so be given their values
QUICK_SECONDS = 15  # its own ping gives up after 10
RESTART = "run `container system stop`, then `container system start`; if those hang too, log out and in again"
_OLDEST_DARWIN = 25  # macOS 26
_RELEASES = "https://github.com/apple/container/releases"
_START = ("system", "start", "--enable-kernel-install")


def is_supported(platform: str, machine: str, release: str) -> bool:
    return platform == "darwin" and machine == "arm64" and int(release.partition(".")[0]) >= _OLDEST_DARWIN


def not_installed(supported: bool, brew: str | None) -> Problem:
    if not supported:
        message = "the apple back end needs macOS 26 or later on Apple silicon"
        return Problem("platform_unsupported", message, fix="choose another back end with --backend")
    fix = f"run `brew install container`, or install the package from {_RELEASES}"
    problem = Problem("container_not_installed", "Apple's container is not installed", fix=fix)
    if brew:
        problem.details["remedyCommand"] = [brew, "install", "container"]
    return problem


def apple_engine() -> Engine:
    if not find_program(PROGRAM):
        system = os.uname()
        raise not_installed(is_supported(sys.platform, system.machine, system.release), find_program("brew"))
    engine = Engine(PROGRAM, revive=RESTART)
    version = cached("apple-version", engine.program, lambda watch: _version(engine, watch(engine.program)))
    if tuple(map(int, version.split("."))) < OLDEST:
        message = f"Apple's container is at {version}, and tinny needs {'.'.join(map(str, OLDEST))} or later"
        fix = f"run `brew upgrade container`, or install the package from {_RELEASES}; then restart its system"
        raise Problem("container_version_unsupported", message, fix=fix)
    return engine


def _version(engine: Engine, program: str) -> str:
    output = _probe(engine, "system", "version")
    with contextlib.suppress(ValueError, LookupError, TypeError):
        versions = {part["appName"]: part["version"] for part in json.loads(output)}
        if found := re.match(r"\d+\.\d+\.\d+", versions[PROGRAM]):
            return found[0]
    fix = f"install a current one from {_RELEASES}"
    raise Problem("container_version_unsupported", f"{program} does not say which version it is", fix=fix)


def need_running(engine: Engine) -> None:
    status = None
    with contextlib.suppress(ValueError, LookupError, TypeError):
        status = json.loads(_probe(engine, "system", "status"))["status"]
    if status in ("not running", "unregistered"):
        fix = "run `container system start`; a sandboxed shell may not see one that does run, so check from another"
        message, command = "Apple's container system is not running", [engine.program, *_START]
        raise Problem("container_system_not_running", message, fix=fix, remedyCommand=command)
    if status != "running":
        raise Problem("container_system_probe_failed", "`container system status` gave no status", fix=RESTART)


def _probe(engine: Engine, *words: str) -> bytes:
    try:
        return engine.attempt(*words, "--format", "json", seconds=QUICK_SECONDS).stdout
    except Problem as silence:
        raise Problem("container_system_probe_failed", silence.message, fix=RESTART) from None


def labelled(engine: Engine, label: str, value: str) -> list[str]:
    """The names of containers. A list that cannot be read is a failure, and never taken for an empty one."""
    listing = engine.call("list", "--all", "--format", "json", seconds=QUICK_SECONDS)
    try:
        return [each["id"] for each in json.loads(listing) if each["configuration"]["labels"].get(label) == value]
    except (ValueError, LookupError, TypeError):
        raise engine.failure("list", b"its output is not what tinny knows") from None
