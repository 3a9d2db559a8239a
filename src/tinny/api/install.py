"""Install an agent into tinny's own state. The installer runs in a box, so its scripts never run on the host."""

from __future__ import annotations

import os
import shlex
import tempfile

from tinny.api.box import Box
from tinny.base.files import make_folder, remove_tree
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.base.text import printable
from tinny.config.agent import Agent
from tinny.host.agent import find_agent, install_folder
from tinny.host.node import node_problem, numbers_of, own_node, own_node_prefix
from tinny.host.writable import forget_writable
from tinny.plan.agent import NODE_PLACE, install_bin, install_place
from tinny.plan.spec import Mount

_SHOWN_LINES = 12


class Installed(Record):
    agent: str
    folder: str


def install_agent(name: str) -> Installed:
    """Install or update the agent. An earlier install stays as it is unless this one succeeds."""
    agent = find_agent(name)
    folder = install_folder(agent)
    new, old = (os.path.join(os.path.dirname(folder), f".{name}.{kind}") for kind in ("new", "old"))
    with Lock(os.path.join(os.path.dirname(folder), f".{name}.lock")):
        remove_tree(new)
        try:
            _install_into(os.path.realpath(make_folder(new)), agent)
            if os.path.exists(folder):
                remove_tree(old)
                os.rename(folder, old)  # boxes that run now still use it
            os.rename(new, folder)
        finally:
            remove_tree(new)
    return Installed(name, folder)


def _install_into(folder: str, agent: Agent) -> None:
    place = install_place(agent)
    with tempfile.TemporaryDirectory(prefix="tinny-install-") as empty:
        # Nobody can say which hosts a vendor's own installer needs, and this box holds nothing of the user's.
        box = Box(empty, network="open" if agent.native else "allowlist")
        mounts = [Mount(folder, place, writable=True, why="the install")]
        if own_node():
            mounts.append(Mount(os.path.realpath(own_node_prefix()), NODE_PLACE, why="tinny's Node"))
        box.spec = box.spec.replace(mounts=(*box.spec.mounts, *mounts))
        try:
            with box:
                if agent.native:
                    command = f"export HOME={shlex.quote(place)} && cd && {agent.native.install_command}"
                    _run(box, agent, ["sh", "-c", command])
                else:
                    options = ["--global", "--prefix", place, "--no-audit", "--no-fund", "--no-update-notifier"]
                    _run(box, agent, [*_npm(box, agent), "install", *options, agent.package])
                if box.run(["test", "-x", f"{install_bin(agent)}/{agent.binary}"]).returncode:
                    message = f"the install of {agent.name} has no program called {agent.binary}"
                    raise Problem("install_failed", message, fix=f"correct `binary` in {agent.source}")
        finally:
            remove_tree(os.path.dirname(box.spec.home))
            remove_tree(box.spec.state)
            forget_writable(box.spec.project)
            forget_writable(folder)


def _npm(box: Box, agent: Agent) -> list[str]:
    """The host's npm, or else tinny's. Asking in the box is safe for any Node, and right for a shim too."""
    found = None
    for start in ([], ["sh", "-c", f'PATH={NODE_PLACE}/bin:$PATH exec "$@"', "sh"]):
        probe = box.run([*start, "sh", "-c", "command -v npm >/dev/null && node --version"])
        version = numbers_of(probe.stdout[:40].decode(errors="replace").strip())
        if version and version >= numbers_of(agent.node or ""):
            return [*start, "npm"]
        found = found or ".".join(map(str, version))
    raise node_problem(agent, found)


def _run(box: Box, agent: Agent, argv: list[str]) -> None:
    result = box.run(argv)
    if result.returncode:
        lines = (result.stdout + result.stderr).decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
        message = "\n  ".join([f"could not install {agent.name}", *map(printable, lines)])
        blocked = f"run `tinny allow --global {' '.join(box.blocked)}` and try again, " if box.blocked else ""
        fix = f"{blocked or 'try again, '}or install it yourself and put {agent.binary} on PATH"
        raise Problem("install_failed", message, fix=fix)
