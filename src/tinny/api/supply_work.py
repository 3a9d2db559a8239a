"""The slow part of `tinny.api.supply`. As a program, it updates the packages that it is given."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterable

from tinny.api.install import install, installer_lock
from tinny.base.elapsed import elapsed_time
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.config.agent import Agent, catalogue
from tinny.host.installs import Install


def install_missing(agents: Iterable[Agent]) -> None:
    try:
        for agent in agents:
            _install(agent)
    except KeyboardInterrupt:
        say("skipped the installs; the next open tries again")


def _install(agent: Agent) -> None:
    lock = installer_lock(agent)
    try:
        if not lock.acquire(wait=False):
            say(f"another tinny is installing {agent.title}; it appears in the box when that is done")
        elif not Install.of(agent).exists():
            with elapsed_time(f"installing {agent.title} (Ctrl-C skips it)"):
                install(agent)
            say(f"installed {agent.title}")
    except Problem as problem:
        say(f"{problem.message}\n  fix: {problem.fix}\n  going on without {agent.title}")
    except OSError as error:
        say(f"could not install {agent.title}: {error}; going on without it")
    finally:
        lock.release()


def _update(packages: Iterable[str]) -> None:
    os.nice(10)
    for agent in filter(None, map(catalogue().by_package, packages)):
        if (lock := installer_lock(agent)).acquire(wait=False):
            with lock, contextlib.suppress(Problem, OSError):
                install(agent, only_news=True)


if __name__ == "__main__":
    _update(sys.argv[1:])
