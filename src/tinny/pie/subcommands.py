"""What the package and MCP commands share: Pi's options for trust and scope, and the settings that follow."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable

from tinny.base.text import say
from tinny.pie.context.settings import Settings, default_agent_dir
from tinny.pie.context.trust import load_settings, needs_trust


def add_command(
    commands: argparse._SubParsersAction[argparse.ArgumentParser],
    names: str,
    act: Callable[[argparse.Namespace, Settings], int],
    purpose: str,
) -> argparse.ArgumentParser:
    name, *aliases = names.split()
    command = commands.add_parser(name, aliases=aliases, help=purpose, description=purpose, allow_abbrev=False)
    command.set_defaults(act=act, approve=None, local=False)
    command.add_argument("-a", "--approve", action="store_const", const=True, help="trust the project's .pi folder")
    command.add_argument("-na", "--no-approve", dest="approve", action="store_const", const=False, help="ignore it")
    return command


def add_local(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
    command.add_argument("-l", "--local", action="store_true", help="for this project, and not for the user")
    return command


def settings_for(given: argparse.Namespace) -> Settings:
    is_first = given.approve is None and given.local and not needs_trust(os.getcwd())  # nothing there to distrust
    settings = load_settings(os.getcwd(), default_agent_dir(), is_first or given.approve)
    for error in settings.errors:
        say(error)
    return settings
