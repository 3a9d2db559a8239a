"""Which Node runs an agent: the host's, or the one that `tinny doctor --fix` installs where that is too old."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.paths import is_within, state_path
from tinny.base.problem import Problem
from tinny.host.writable import beyond_boxes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.config.agent import Agent

NODE_VERSION = (22, 19)  # the oldest that Pi runs on
_NODE_SCRIPT = [b"#!/usr/bin/env", b"node"]


def own_node_prefix() -> str:
    return state_path("node")


def own_node() -> str | None:
    # The mark is written last, so an install that was cut short does not count.
    prefix = own_node_prefix()
    return f"{prefix}/bin/node" if os.path.exists(f"{prefix}/.complete") else None


def is_node_script(program: str) -> bool:
    try:
        with open(program, "rb") as file:
            return file.readline(64).split() == _NODE_SCRIPT
    except OSError:
        return False


def choose_node(agent: Agent, on_path: str | None, projects: tuple[str, ...]) -> str | None:
    """The folder of tinny's Node, or None if the one on PATH will do."""
    wanted = numbers_of(agent.node or "")
    found = _version(on_path, projects) if on_path else None
    if on_path and (not wanted or (found and numbers_of(found) >= wanted)):
        return None
    if (own := own_node()) and numbers_of(_version(own, ()) or "") >= wanted:
        return os.path.realpath(own_node_prefix())
    if on_path and not found:
        return None  # it may well be new enough
    raise node_problem(agent, found)


def node_problem(agent: Agent, found: str | None, profile: str | None = None) -> Problem:
    wanted = f"Node {agent.node} or later" if agent.node else "Node"
    by_hand = f"put {wanted} and its npm on PATH"
    fix = by_hand if own_node() else f"run `tinny doctor --fix`, which installs one for agents only, or {by_hand}"
    if profile:
        fix = f"add {wanted} and npm to the container profile {profile}"
    if found:
        return Problem("node_too_old", f"{agent.name} needs {wanted}, and the one on PATH is {found}", fix=fix)
    return Problem("node_missing", f"{agent.name} needs {wanted} with npm, and PATH has none", fix=fix)


def numbers_of(version: str) -> list[int]:
    return [int(part) for part in version.lstrip("v").partition("-")[0].split(".") if part.isdecimal()]


def _version(node: str, projects: tuple[str, ...]) -> str | None:
    """None for a Node that a box could have planted, and for a shim, whose answer depends on the folder."""

    def ask(watch: Watch) -> str | None:
        import subprocess

        real = os.path.realpath(watch(node))
        places = (os.path.normpath(node), os.path.realpath(os.path.dirname(node)), real)
        if not all(beyond_boxes(place) and not any(is_within(place, top) for top in projects) for place in places):
            return None
        try:
            with open(real, "rb") as file:
                if file.read(2) == b"#!" or not os.path.basename(real).startswith("node"):
                    return None
            argv = [real, "--version"]
            output = subprocess.run(argv, cwd="/", env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return None
        return ".".join(map(str, numbers_of(output.stdout.decode(errors="replace").strip()))) or None

    return cached("node", (node, projects), ask)
