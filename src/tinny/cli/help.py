"""Help, written from the table of commands."""

import itertools
import os
import textwrap

import tinny
from tinny.api.agents import agent_names
from tinny.cli.grammar import Call, Command
from tinny.cli.main import find_command
from tinny.cli.output import print_table
from tinny.cli.sections import first_word, sections
from tinny.cli.table import COMMANDS

_COLUMNS = 100
_AFTER_DOCK = "\nOptions: tinny help dock COMMAND\nAI agents: read `tinny dock skill` first"


def version(_: Call) -> None:
    print(tinny.__version__)


def top_help(call: Call) -> None:
    """`tinny --help`. Whoever captures it is most likely a program."""
    show_help(call, as_guide=not os.isatty(1))


def show_help(call: Call, *, as_guide: bool = False) -> None:
    if call.words:
        return _describe(find_command([*call.words, "--help"])[0])
    if as_guide or call.has("json"):
        from tinny.cli.guide import guide

        return guide(call)
    print("tinny runs AI coding agents with every permission prompt off, safely.")
    width = max(len(first_word(command)) for command in COMMANDS)
    for title, commands in sections().items():
        print(f"\n{title}:")
        for word, group in itertools.groupby(commands, first_word):
            members = list(group)
            about = " | ".join(each.name.split()[1] for each in members) if members[1:] else members[0].summary
            lead = f"  {word or '(no command)':{width}}  "
            print(textwrap.fill(about, _COLUMNS, initial_indent=lead, subsequent_indent=" " * len(lead)))
    print(f"\nAGENT is one of: {', '.join(agent_names())}")
    print("\nStart with `cd project && tinny claude`. More: tinny help COMMAND\nAgents: run tinny agent-guide")


def command_help(call: Call) -> None:
    _describe(call.command)


def _describe(command: Command) -> None:
    if members := [each for each in COMMANDS if each.name.startswith(f"{command.name} ")]:
        print_table([(each.usage, each.summary) for each in members])
        return print(_AFTER_DOCK) if command.name == "dock" else None
    print(f"Usage: {command.usage}\n\n{command.summary}.")
    if command.options:
        print("\nOptions:")
        print_table([(option.usage, option.help) for option in command.options], indent="  ")
    if command.forwards:
        print("\nOptions end at the first word that is not one, or at `--`. The rest is passed on unchanged.")
