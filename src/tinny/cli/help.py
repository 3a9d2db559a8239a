"""Help, written from the table of commands."""

import tinny
from tinny.api.agents import agent_names
from tinny.cli.grammar import Call, Command
from tinny.cli.main import find_command
from tinny.cli.output import print_table
from tinny.cli.table import AGENT, COMMANDS


def version(_: Call) -> None:
    print(tinny.__version__)


def show_help(call: Call) -> None:
    if call.words:
        return _describe(find_command([*call.words, "--help"])[0])
    print("tinny runs AI coding agents with every permission prompt off, safely.\n\nCommands:")
    print_table([(command.name, command.summary) for command in (AGENT, *COMMANDS)], indent="  ")
    print(f"\nAgents: {', '.join(agent_names())}\n\nStart with `cd project && tinny claude`. More: tinny help COMMAND")


def command_help(call: Call) -> None:
    _describe(call.command)


def _describe(command: Command) -> None:
    if members := [each for each in COMMANDS if each.name.startswith(f"{command.name} ")]:
        return print_table([(each.usage, each.summary) for each in members])
    print(f"Usage: {command.usage}\n\n{command.summary}.")
    if command.options:
        print("\nOptions:")
        rows = [(f"{f'-{o.short}, ' if o.short else ''}--{o.name} {o.value or ''}", o.help) for o in command.options]
        print_table(rows, indent="  ")
    if command.forwards:
        print("\nOptions end at the first word that is not one, or at `--`. The rest is passed on unchanged.")
