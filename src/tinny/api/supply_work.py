"""The slow part of `tinny.api.supply`. As a program, it updates the packages that follow an `OnImage`."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterable

from tinny.api.install import install, installer_lock
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import say
from tinny.config.agent import Agent, catalogue
from tinny.host.image import OnImage
from tinny.host.installs import Install


def install_needed(agents: Iterable[Agent], on: OnImage | None) -> None:
    for agent in agents:
        with Progress(f"installing {agent.title}", logged=True), installer_lock(agent, on):
            if not Install.of(agent, on).is_ready():
                install(agent, on)


def install_missing(agents: Iterable[Agent], on: OnImage | None) -> None:
    try:
        for agent in agents:
            _install(agent, on)
    except KeyboardInterrupt:
        say("skipped the installs; the next open tries again")


def _install(agent: Agent, on: OnImage | None) -> None:
    lock = installer_lock(agent, on)
    try:
        if not lock.acquire(wait=False):
            say(f"another tinny is installing {agent.title}; it appears in the box when that is done")
        elif not Install.of(agent, on).is_ready():
            with Progress(f"installing {agent.title} (Ctrl-C skips it)", logged=True):
                install(agent, on)
            say(f"installed {agent.title}")
    except Problem as problem:
        say(f"{problem.message}\n  fix: {problem.fix}\n  going on without {agent.title}")
    except OSError as error:
        say(f"could not install {agent.title}: {error}; going on without it")
    finally:
        lock.release()


def _update(packages: Iterable[str], on: OnImage | None) -> None:
    os.nice(10)
    for agent in filter(None, map(catalogue().by_package, packages)):
        if (lock := installer_lock(agent, on)).acquire(wait=False):
            with lock, contextlib.suppress(Problem, OSError):
                install(agent, on, only_news=True)


if __name__ == "__main__":
    backend, profile, base, key, *packages = sys.argv[1:]
    _update(packages, OnImage(backend, profile, base, key) if profile else None)
