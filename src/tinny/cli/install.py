"""`tinny install`, and the offer to install an agent that is missing."""

from __future__ import annotations

from tinny.api.install import Installed, install_agent
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import say
from tinny.cli.grammar import Call
from tinny.cli.output import ask, print_json


def install(call: Call) -> None:
    installed = _install(call.words[0], quiet=call.json)
    if call.json:
        print_json(installed.as_dict())


def offer_install(call: Call, problem: Problem) -> None:
    name = str(problem.details["agent"])
    if not ask(f"{name} is not installed. Install it for tinny's boxes?", default=True):
        raise problem
    _install(name, quiet=False)


def _install(name: str, *, quiet: bool) -> Installed:
    with Progress(f"installing {name} in a box"):
        installed = install_agent(name)
    if not quiet:
        say(f"installed {name} in {installed.folder}")
    return installed
