"""Find the command, run it, and turn its outcome into an exit status."""

from __future__ import annotations

import os
import sys
import time

from tinny.base.loading import imported, load_directly, put_off_collecting
from tinny.base.problem import BAD_INPUT, GENERAL, UNCONFIRMED, Problem, as_problem
from tinny.base.text import did_you_mean, has_terminal, say
from tinny.cli.grammar import Call, Command, need_terminal, parse
from tinny.cli.table import AGENT, ATTACH_MODES, COMMANDS, GUIDE, HERE

_INTERRUPTED, _BROKEN_PIPE = 130, 141
_WRAPPER_OPTIONS = {"pi": ("profile", "config"), "claude": ("profile", "config")}  # as in agents-sandbox


def main() -> None:
    began = time.time_ns()
    put_off_collecting()
    load_directly()
    _fill_closed_streams()
    words = sys.argv[1:]
    is_dock = words[:1] == ["dock"]  # as pi-dock: text when piped, and one status for every error
    as_json = "--json" in words or not (is_dock or os.isatty(1))  # until the command is known
    try:
        command, rest = find_command(words)
        is_piped = not (is_dock or os.isatty(1)) and bool(command.data or command.headless or command.name == "help")
        as_json = not command.forwards and ("--json" in rest or command.only_json or is_piped)
        call = parse(command, rest, anywhere=_WRAPPER_OPTIONS.get(command.name, ()))
        as_json = call.has("json") if is_dock else as_json
        if command.headless and not call.has("help"):
            need_terminal(command)
        status = _carry_out(call.replace(json=as_json))
        sys.stdout.flush()
    except Problem as problem:
        from tinny.cli.output import show_problem

        show_problem(problem, as_json=as_json)
        status = GENERAL if is_dock and problem.status != UNCONFIRMED else problem.status
        if isinstance(remedy := problem.details.get("remedyCommand"), list) and has_terminal() and not as_json:
            from tinny.cli.remedy import offer_remedy

            offer_remedy(remedy)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        status = _BROKEN_PIPE
    except OSError as error:
        from tinny.cli.output import show_problem

        show_problem(as_problem(error), as_json=as_json)
        status = GENERAL
    except Exception:
        if not _was_replaced(began):
            raise
        say("tinny was updated while this command ran, so it could not finish; your next command here tidies up")
        status = GENERAL
    os._exit(status)  # everything is closed and flushed, and Python's own clean-up takes 2 ms


def find_command(words: list[str]) -> tuple[Command, list[str]]:
    """The command that `words` begin with, and the words after its name."""
    name = words[0] if words else ""
    if name in ("-v", "--version"):
        return Command("--version", "", "help:version"), words[1:]
    if name.startswith("-") and {"-h", "--help"} & set(words):
        rest = [word for word in words if word not in ("-h", "--help")]
        return Command("help", "", "help:top_help", ("[COMMAND...]",), (GUIDE,)), rest
    if not words or name.startswith("-") or name in ATTACH_MODES:
        return HERE, words
    for command in COMMANDS:
        if command.name == name and " " not in name:
            return command, words[1:]
    if group := [command for command in COMMANDS if command.name.startswith(f"{name} ")]:
        return _find_in_group(name, group, words[1:])
    from tinny.api.agents import agent_names

    agents = agent_names()
    if name in agents:
        return AGENT.replace(name=name), words[1:]
    valid = [*dict.fromkeys(command.name.split()[0] for command in COMMANDS), *agents]
    message = f"unknown command {name!r}{did_you_mean(name, valid)}"
    fix = "see `tinny help`, or run any program in a box with `tinny run COMMAND`"
    raise Problem("unknown_command", message, fix=fix, status=BAD_INPUT, badInput=name, validValues=valid)


def run_words(words: list[str]) -> int:
    """Go on with another command, for a person at a terminal."""
    return _dispatch(parse(*find_command(words)))


def _find_in_group(name: str, group: list[Command], words: list[str]) -> tuple[Command, list[str]]:
    members = {command.name.split()[1]: command for command in group}
    first = words[0] if words else ""
    if first in members:
        return members[first], words[1:]
    if first in ("-h", "--help"):
        return Command(name, "", "help:command_help"), []
    fix, valid = f"use `tinny {name} {'|'.join(members)}`", list(members)
    if first[:1] in ("", "-"):
        raise Problem("usage", f"{name} needs a subcommand", fix=fix, status=BAD_INPUT, validValues=valid)
    message = f"unknown command {f'{name} {first}'!r}{did_you_mean(first, valid)}"
    raise Problem("unknown_command", message, fix=fix, status=BAD_INPUT, badInput=first, validValues=valid)


def _carry_out(call: Call) -> int:
    if call.command.handler.startswith(("help:", "guide:", "completion:")) or call.has("no-box"):
        return _dispatch(call)
    early = None
    if call.command.forwards and not call.has("workspace"):
        from tinny.backends.head_start import HeadStart

        early = HeadStart((call.command.name, call.values))
    try:
        _finish_duties()
        return _dispatch(call)
    finally:
        if early:
            early.close()


def _finish_duties() -> None:
    from tinny.work.set_aside import finish_duties

    for line in finish_duties():
        say(line)


def _dispatch(call: Call) -> int:
    module, function = ("help:command_help" if call.has("help") else call.command.handler).split(":")
    return imported(f"tinny.cli.{module}", function)(call) or 0


def _was_replaced(since: int) -> bool:
    """Modules are loaded as they are needed, so those of a newer version may have met ours."""
    try:
        return os.stat(__file__).st_ctime_ns > since
    except FileNotFoundError:
        return True


def _fill_closed_streams() -> None:
    """Otherwise the first file that we open would be taken for one of them."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) < 3:
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, open(descriptor, "w" if descriptor else "r"))  # noqa: SIM115
    os.close(descriptor)
