"""Install an agent into tinny's own state. The installer runs in a box, so its scripts never run on the host."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tinny.api.box import Box
from tinny.api.image_cleanup import is_system
from tinny.api.keywords import BoxKeywords
from tinny.base.files import list_folder, make_folder, read_bytes, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import printable
from tinny.config.agent import Agent, catalogue
from tinny.config.workspace import Workspace, all_workspaces
from tinny.host.agent import find_agent
from tinny.host.image import OnImage
from tinny.host.installs import CURRENT, Install, installs_folder
from tinny.host.node import node_problem, numbers_of, own_node, own_node_prefix
from tinny.host.writable import forget_writable
from tinny.plan.agent import NODE_PLACE, install_bin, install_place
from tinny.plan.image_box import with_musl_needs
from tinny.plan.spec import Mount

_SHOWN_LINES = 12
_SECONDS = 1800  # for one step, so that a stuck update does not hold the lock for ever


class Installed(Record):
    agent: str
    folder: str


def install_agent(name: str) -> Installed:
    """Install or update the agent. An earlier install stays as it is unless this one succeeds."""
    agent = find_agent(name, catalogue())
    if agent.shipped:
        raise Problem("validation", f"{name} is part of tinny", fix=f"run `tinny {name}`", status=BAD_INPUT)
    with installer_lock(agent):
        install(agent)
    return Installed(name, f"{Install.of(agent).versions}/{CURRENT}")


def installer_lock(agent: Agent, on: OnImage | None = None) -> Lock:
    return Lock(f"{Install.of(agent, on).folder}/lock")


def install(agent: Agent, on: OnImage | None = None, *, only_news: bool = False) -> None:
    """Hold `installer_lock`. With `only_news`, an npm package whose version has not changed is left as it is."""
    own = Install.of(agent, on)
    version, new, record = own.next_version(), f"{own.folder}/new", f"{own.folder}/release"
    place = f"{install_place(agent)}/{version}"
    own.prune()
    remove_tree(new)
    try:
        with _installer_box(agent, make_folder(new), place, on) as box:
            release, linked = b"", ""
            if on and _link_the_images(box, agent, install_bin(agent, version)):
                if only_news:
                    return
                linked = on.key
            elif agent.native:
                command = f"export HOME={shlex.quote(place)} && cd && {agent.native.install_command}"
                _run(box, agent, ["sh", "-c", command])
            else:
                npm = [*_npm(box, agent), "--no-update-notifier"]
                viewed = box.run([*npm, "view", agent.package, "version"], timeout=_SECONDS)
                release = b"" if viewed.returncode else viewed.stdout.strip()
                if only_news and own.is_ready() and release and release == read_bytes(record):
                    return
                _run(
                    box,
                    agent,
                    [*npm, "install", "--global", "--prefix", place, "--no-audit", "--no-fund", agent.package],
                )
            if agent.binary and box.run(["test", "-x", f"{install_bin(agent, version)}/{agent.binary}"]).returncode:
                message = f"the install of {agent.name} has no program called {agent.binary}"
                raise Problem("install_failed", message, fix=f"correct `binary` in {agent.source}")
        if lacking := box.summary.stranded or "; ".join(box.summary.uncarried):
            raise Problem("install_failed", f"could not install {agent.title}: {lacking}", fix="try again")
        own.land(new, version)
        write_atomic(record, release)
        if on:
            write_atomic(f"{own.folder}/linked", linked)
        own.note_checked()
        own.prune()
    finally:
        remove_tree(new)


@contextmanager
def _installer_box(agent: Agent, folder: str, place: str, on: OnImage | None) -> Iterator[Box]:
    with tempfile.TemporaryDirectory(prefix="tinny-install-") as empty:
        # Nobody can say which hosts a vendor's own installer needs, and this box holds nothing of the user's.
        root: BoxKeywords = {"backend": on.backend, "container_profile": on.profile} if on else {}
        network: BoxKeywords = {"network": "open" if agent.native else "allowlist", "allow": list(agent.install_hosts)}
        box = Box(empty, **(root | network | {"no_checkpoint": True}))
        mounts = [Mount(folder, place, writable=True, why="the install")]
        if own_node() and not on:
            mounts.append(Mount(os.path.realpath(own_node_prefix()), NODE_PLACE, why="tinny's Node"))
        image = box.spec.image and with_musl_needs(box.spec.image, [agent])
        box.spec = box.spec.replace(mounts=(*box.spec.mounts, *mounts), image=image)
        try:
            with box:
                yield box
        finally:
            remove_tree(os.path.dirname(box.spec.home))
            remove_tree(box.spec.state)
            forget_writable(box.spec.project)
            forget_writable(folder)


def _link_the_images(box: Box, agent: Agent, folder: str) -> bool:
    """Where the image has the agent, the install is only a link to it."""
    script = 'found=$(command -v "$1") && mkdir -p "$2" && ln -s "$found" "$2/$1"'
    return (
        not agent.pinned
        and bool(agent.binary)
        and not box.run(["sh", "-c", script, "sh", agent.binary, folder]).returncode
    )


def _npm(box: Box, agent: Agent) -> list[str]:
    """The host's npm, or else tinny's. Asking in the box is safe for any Node, and right for a shim too."""
    found = None
    for start in ([], ["sh", "-c", f'PATH={NODE_PLACE}/bin:$PATH exec "$@"', "sh"]):
        probe = box.run([*start, "sh", "-c", "command -v npm >/dev/null && node --version"])
        version = numbers_of(probe.stdout[:40].decode(errors="replace").strip())
        if version and version >= numbers_of(agent.node or ""):
            return [*start, "npm"]
        found = found or ".".join(map(str, version))
    raise node_problem(agent, found, box.spec.container_profile if box.spec.image else None)


def _run(box: Box, agent: Agent, argv: list[str]) -> None:
    result = box.run(argv, timeout=_SECONDS)
    if result.returncode:
        lines = (result.stdout + result.stderr).decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
        message = "\n  ".join([f"could not install {agent.title}", *map(printable, lines)])
        blocked = f"run `tinny allow --global {' '.join(box.blocked)}` and try again, " if box.blocked else ""
        fix = f"{blocked or 'try again, '}or install it yourself and put it on PATH"
        raise Problem("install_failed", message, fix=fix)


def unnamed_installs() -> list[str]:
    """The folders of installs that no definition or workspace names. None while one of those cannot be read."""
    known, workspaces = catalogue(), list(all_workspaces().values())
    readable = [workspace for workspace in workspaces if isinstance(workspace, Workspace)]
    if known.skipped or readable != workspaces:
        return []
    tools = (known.by_package(tool.package) for workspace in readable for tool in workspace.tools)
    named = {Install.of(agent).folder for agent in (*known.agents.values(), *known.adapters.values(), *tools) if agent}
    top = installs_folder()
    found = (name.partition("@") for name in list_folder(top))
    return [
        f"{top}/{name}{at}{key}"
        for name, at, key in found
        if f"{top}/{name}" not in named or (key and not is_system(key))
    ]
