"""`tinny completion`. Each shell's script only asks tinny for the choices, so it never goes out of date."""

from __future__ import annotations

from tinny.api.agents import agent_names
from tinny.api.names import names_of
from tinny.base.files import read_text
from tinny.base.paths import package_path
from tinny.base.problem import Problem
from tinny.cli.grammar import Call, Command, usage_problem
from tinny.cli.main import find_command
from tinny.cli.sections import DRAFTS, RESIDENTS, WORKSPACES, first_word, sections
from tinny.cli.table import ATTACH_MODES, COMMANDS, HERE
from tinny.dock.names import all_names
from tinny.dock.settings import THINKING
from tinny.dock.team import team_of

_SHELLS = ("bash", "zsh", "fish")
_FIXED: dict[str, tuple[str, ...]] = {
    "network": ("allowlist", "open", "none"),
    "attach": ATTACH_MODES,
    "shell": _SHELLS,
    "thinking": THINKING,
}
_NAME_IN = {WORKSPACES: "workspace", DRAFTS: "draft", RESIDENTS: "resident"}
_NEW_NAMES = ("create", "agent-profile add")

Choices = dict[str, str]  # each with its description, if it has one


def completion(call: Call) -> None:
    shell, *words = call.words
    if shell not in _SHELLS or (words and not call.has("for")):
        raise usage_problem(call.command, f"name one shell: {', '.join(_SHELLS)}")
    if not call.has("for"):
        return print(read_text(package_path("cli", "shells", shell)), end="")
    *before, word = words or [""]
    try:
        choices = _choices(before, word)
    except Problem:
        return  # the command will say what is wrong when it is run
    for choice, about in choices.items():
        # Bash would put a file's name on the line unquoted.
        if choice.startswith(word) and all(c.isalnum() or c in "._-=" for c in choice):
            print(choice + ({"zsh": ":", "fish": "\t"}[shell] + about if about and shell != "bash" else ""))


def _choices(before: list[str], word: str) -> Choices:
    if before[:1] == ["help"]:
        return _commands(before[1:])
    if not before and word.startswith("-"):
        return _options(HERE) | {"--version": "Print the version"}
    if names := _commands(before):
        return names
    command, rest = find_command(before)
    takes_value = {
        spelling: option
        for option in command.options
        if option.value
        for spelling in (f"--{option.name}", f"-{option.short}")
    }
    plain, pending = 0, None
    for earlier in rest:
        if pending:
            pending = None
        elif earlier == "--" or (command.forwards and not earlier.startswith("-")):
            return {}
        else:
            pending = takes_value.get(earlier)
            plain += not earlier.startswith("-")
    name, has_value, _ = word.partition("=")
    if pending:
        return _of_kind(pending.name)
    if has_value and name in takes_value:
        return {f"{name}={value}": "" for value in _of_kind(takes_value[name].name)}
    if word.startswith("-"):
        return _options(command)
    if command.arguments == ("[NAME...]",) and first_word(command) == "dock":
        plain = 0
    return _argument(command, command.arguments[plain]) if plain < len(command.arguments) else {}


def _commands(before: list[str]) -> Choices:
    """Nothing, if `before` is more than a group's name."""
    if before:
        prefix = f"{' '.join(before)} "
        return {each.name.removeprefix(prefix): each.summary for each in COMMANDS if each.name.startswith(prefix)}
    agents = dict.fromkeys(agent_names(), "Run this agent in a box")
    modes = dict.fromkeys(_FIXED["attach"], HERE.summary)
    return agents | modes | {first_word(each): "" if " " in each.name else each.summary for each in COMMANDS}


def _options(command: Command) -> Choices:
    return {f"--{option.name}": option.help for option in command.options} | {"--help": "Show help"}


def _argument(command: Command, placeholder: str) -> Choices:
    kind = placeholder.strip("[].").lower().rpartition("|")[2]
    if command.name in _NEW_NAMES:
        return {}
    if kind == "name":
        section = next(title for title, members in sections().items() if command in members)
        kind = _NAME_IN.get(section, first_word(command))
    return _of_kind(kind)


def _of_kind(kind: str) -> Choices:
    if kind == "team":
        return dict.fromkeys(filter(None, map(team_of, all_names())), "")
    return dict.fromkeys(all_names() if kind == "resident" else _FIXED.get(kind) or names_of(kind), "")
