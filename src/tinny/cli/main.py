"""Find the command, run it, and turn its outcome into an exit status."""

from __future__ import annotations

import os
import sys

from tinny.base.problem import BAD_INPUT, GENERAL, Problem
from tinny.base.text import did_you_mean
from tinny.cli.grammar import Call, Command, parse
from tinny.cli.table import AGENT, COMMANDS

_INTERRUPTED, _BROKEN_PIPE = 130, 141
_WRAPPER_OPTIONS = {"pi": ("profile", "config"), "claude": ("profile", "config")}  # as in agents-sandbox


def main() -> None:
    _fill_closed_streams()
    words = sys.argv[1:]
    as_json = False
    try:
        command, rest = find_command(words)
        as_json = not command.forwards and ("--json" in rest or (command.data and not os.isatty(1)))
        call = parse(command, rest, anywhere=_WRAPPER_OPTIONS.get(command.name, ()))
        status = _dispatch(call.replace(json=as_json))
        sys.stdout.flush()
    except Problem as problem:
        from tinny.cli.output import show_problem

        show_problem(problem, as_json=as_json or (problem.code == "unknown_command" and not os.isatty(1)))
        status = problem.status
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        status = _BROKEN_PIPE
    except OSError as error:
        from tinny.cli.output import show_problem, system_problem

        show_problem(system_problem(error), as_json=as_json)
        status = GENERAL
    os._exit(status)  # everything is closed and flushed, and Python's own clean-up takes 2 ms


def find_command(words: list[str]) -> tuple[Command, list[str]]:
    """The command that `words` begin with, and the words after its name."""
    first = words[0] if words else "help"
    if first in ("-v", "--version"):
        return Command("--version", "", "help:version"), words[1:]
    name = "help" if first in ("-h", "--help") else first
    for command in COMMANDS:
        if command.name == name:
            return command, words[1:]
    from tinny.api.agents import agent_names

    agents = agent_names()
    if name in agents:
        return AGENT.replace(name=name), words[1:]
    valid = [*(command.name for command in COMMANDS), *agents]
    message = f"unknown command {name!r}{did_you_mean(name, valid)}"
    fix = "see `tinny help`, or run any program in a box with `tinny run COMMAND`"
    raise Problem("unknown_command", message, fix=fix, status=BAD_INPUT, badInput=name, validValues=valid)


def _dispatch(call: Call) -> int:
    module, function = ("help:command_help" if call.has("help") else call.command.handler).split(":")
    return getattr(__import__(f"tinny.cli.{module}", fromlist=[function]), function)(call) or 0


def _fill_closed_streams() -> None:
    """Otherwise the first file that we open would be taken for one of them."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) < 3:
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, open(descriptor, "w" if descriptor else "r"))  # noqa: SIM115
    os.close(descriptor)
