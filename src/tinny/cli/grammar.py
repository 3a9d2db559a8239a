"""What a command looks like, and how its words are read. `argparse` would add 8 ms to every start."""

from __future__ import annotations

import os

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import did_you_mean, has_terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Option(Record):
    name: str  # without its dashes
    help: str
    value: str | None = None  # what help calls its value; None for a flag
    short: str | None = None
    repeats: bool = False

    @property
    def usage(self) -> str:
        return f"{f'-{self.short}, ' if self.short else ''}--{self.name} {self.value or ''}".rstrip()


class Command(Record):
    name: str  # one word, or a group and a word; none for bare `tinny`
    summary: str
    handler: str  # "module:function" below tinny.cli; it takes a Call and returns the exit status, or None for 0
    arguments: tuple[str, ...] = ()  # NAME, [NAME], NAME... or [NAME...]
    options: tuple[Option, ...] = ()
    forwards: bool = False  # options end at the first other word, and the rest is somebody else's
    data: bool = False  # prints JSON when piped
    destructive: bool = False
    only_json: bool = False  # prints JSON on a terminal too
    headless: str | None = None  # set if it needs a terminal: what a program uses instead

    @property
    def usage(self) -> str:
        return " ".join(["tinny", *self.name.split(), *(["[options]"] if self.options else []), *self.arguments])


class Call(Record):
    command: Command
    words: tuple[str, ...]
    values: dict[str, list[str]]  # by option name; a flag has one empty value
    json: bool = False

    def has(self, name: str) -> bool:
        return name in self.values

    def value(self, name: str) -> str | None:
        return self.values[name][-1] if name in self.values else None


HELP = Option("help", "Show this help", short="h")


def parse(command: Command, words: Sequence[str], *, anywhere: Sequence[str] = ()) -> Call:
    """Options named in `anywhere` are ours even among forwarded words, up to `--`."""
    known = {f"--{option.name}": option for option in command.options}
    known |= {f"-{option.short}": option for option in command.options if option.short}
    own_help = not command.forwards or command.arguments[0][0] != "["  # an agent has a --help of its own
    known |= {"--help": HELP, "-h": HELP} if own_help else {}
    values: dict[str, list[str]] = {}
    plain: list[str] = []
    rest = iter(words)
    for word in rest:
        name, has_value, value = word.partition("=") if word.startswith("--") else (word, "", "")
        option = known.get(name)
        forwarding = command.forwards and bool(plain)
        if word == "--" and (not forwarding or anywhere):
            plain += rest
        elif option and (not forwarding or option.name in anywhere):
            if option.value is None and has_value:
                raise usage_problem(command, f"{name} takes no value")
            if option.value is not None and not has_value:
                if (following := next(rest, None)) is None:
                    raise usage_problem(command, f"{name} needs a value: {name} {option.value}")
                value = following
            values.setdefault(option.name, []).append(value)
        elif word.startswith("-") and word != "-" and not forwarding and own_help:
            raise usage_problem(command, f"unknown option {name}{did_you_mean(name, list(known))}")
        else:
            plain.append(word)
    if "help" not in values:
        _check_count(command, plain)
    return Call(command, tuple(plain), values)


def _check_count(command: Command, plain: list[str]) -> None:
    required = [name for name in command.arguments if not name.startswith("[")]
    if len(plain) < len(required):
        raise usage_problem(command, f"{required[len(plain)].removesuffix('...')} is missing")
    if len(plain) > len(command.arguments) and not any("..." in name for name in command.arguments):
        raise usage_problem(command, f"unexpected argument {plain[len(command.arguments)]!r}")


def need_terminal(command: Command) -> None:
    if not (has_terminal() and os.isatty(1)):
        message = f"`{f'tinny {command.name}'.strip()}` needs a terminal"
        raise Problem("interactive_only", message, fix=f"use {command.headless}")


def usage_problem(command: Command, message: str) -> Problem:
    fix = f"use `{command.usage}`; see `{f'tinny help {command.name}'.strip()}`"
    return Problem("usage", message, fix=fix, status=BAD_INPUT)
