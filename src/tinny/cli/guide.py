"""`tinny agent-guide`: the table of commands and the schemas, for a program that drives tinny."""

from __future__ import annotations

import json
from collections.abc import Iterator

import tinny
from tinny.api.agents import agent_names
from tinny.base import problem
from tinny.base.paths import package_path
from tinny.cli.grammar import Call, Command, Option
from tinny.cli.output import print_json, print_table
from tinny.cli.sections import sections
from tinny.cli.table import BOX_OPTIONS
from tinny.config.document import Document
from tinny.config.yamlfile import read_yaml

_ABOUT = "tinny runs AI coding agents, or any command, in a box that sees only its projects and allowed hosts."
_EXIT_CODES = (
    (0, "SUCCESS", "It worked"),
    (problem.GENERAL, "GENERAL", "Any other failure"),
    (problem.BAD_INPUT, "VALIDATION", "Bad input; nothing was written"),
    (problem.NOT_FOUND, "NOT_FOUND", "Nothing has that name"),
    (problem.UNCONFIRMED, "CONFIRMATION_REQUIRED", "It would destroy something, and --force was not given"),
)
_CONTRACT = (
    "Results go to stdout and all else to stderr. Commands that print data print JSON when piped or given --json.",
    'An error is then one line on stderr: {"error": {"code", "message", "remediation"}}. Branch on its code.',
    "Nothing prompts without a terminal. A command that needs one fails with the code interactive_only.",
    "Each `show` prints what its `apply` takes on stdin. `apply` replaces the whole definition, comments included.",
    "Run these on the host. In a box, where TINNY=1, those about access fail with the code inside_box.",
    "`dock` prints text unless given --json, and its errors exit 1. `tinny dock skill` is its own guide.",
    "--max-cost, --max-tokens and --max-time end a run with the status 124, and keep its work.",
    "`run` and agents exit with the status of what they ran. Their options end at the first other word, or at --.",
)
_ADVICE = (
    "If you act for a person, say in plain words what will change. Use these commands, not the files or the wizard.",
    "Try --dry-run first. Pass --force only once they have agreed to that very loss.",
    "Ask before you widen a box with hosts, mounts, the SSH agent or `trust`.",
    "Never write a key's value anywhere. `detect-host` names the keys; refer to one as ${NAME} in host.env.",
)
# Each task: the command, its words after the name, and what it reads on stdin.
_TASKS = {
    "create a workspace": ("apply", ["NAME"], "an object that fits this command's schema"),
    "read a workspace": ("show", ["NAME"], None),
    "change a workspace": ("apply", ["NAME"], "what `show` printed, edited"),
    "run in a workspace": ("run", ["-w", "NAME", "--", "COMMAND..."], None),
    "run in this project, with no workspace": ("run", ["--", "COMMAND..."], None),
    "see what a box would get": ("explain", ["-w", "NAME"], None),
    "see which hosts were blocked": ("audit", ["--blocked"], None),
    "open a host": ("allow", ["HOST"], None),
    "see what listens in running boxes": ("ports", [], None),
    "see what the last run changed": ("diff", ["--stat", "--json"], None),
    "put that back": ("undo", ["--force"], None),
    "work on a copy of the project": ("run", ["--draft", "NAME", "--", "COMMAND..."], None),
    "merge that copy": ("land", ["NAME", "--force"], None),
    "keep an agent running in the background": ("dock spawn", ["--name", "NAME"], None),
    "hand it work and get the result": ("dock send", ["NAME", "--wait", "TEXT"], None),
    "give an agent a login of its own": ("agent-profile add", ["NAME", "--agent", "AGENT"], None),
    "find why no box starts": ("doctor", [], None),
    "stop a workspace": ("stop", ["NAME", "--force"], None),
    "delete a workspace": ("delete", ["NAME", "--force"], None),
}


def guide(call: Call) -> None:
    if call.has("json"):
        return print_json(_as_data())
    print(f"{_ABOUT}\n`tinny agent-guide --json` prints this guide as data.\n")
    print(*(f"- {line}" for line in (*_CONTRACT, *_ADVICE)), sep="\n")
    print("\n## Exit codes")
    print_table(_EXIT_CODES)
    print("\n## Tasks")
    for task, (name, words, stdin) in _TASKS.items():
        print(f"To {task}: tinny {name} {' '.join(words)}{f' < {stdin}' if stdin else ''}")
    for title, commands in sections().items():
        print(f"\n## {title}")
        for command in commands:
            print(f"{command.usage}\n  {command.summary}.{_remarks(command)}")
            boxed = set(BOX_OPTIONS) <= set(command.options)
            own = [option for option in command.options if not (boxed and option in BOX_OPTIONS)]
            rows = [(option.usage, option.help) for option in own]
            print_table([*rows, ("box options", "See below")] if boxed else rows, indent="    ")
    print(f"\n## Agents\n{', '.join(agent_names())}\n\n## Box options")
    print_table((option.usage, option.help) for option in BOX_OPTIONS)
    for name, schema in _schemas().items():
        print(f"\n## What `tinny {name}` takes")
        print(*_fields(schema), f"Example: {json.dumps(schema['examples'][0])}", sep="\n")


def _remarks(command: Command) -> str:
    terminal = f" Needs a terminal: use {command.headless}." if command.headless else ""
    return terminal + (" Destructive." if command.destructive else "")


def _fields(schema: Document, prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        notes = [" or ".join(map(str, field.get("enum", [field["type"]])))]
        notes += ["required"] if name in schema.get("required", ()) else []
        notes += [f"default {json.dumps(field['default'])}"] if "default" in field else []
        yield f"{prefix}{name} ({', '.join(notes)}) {field.get('description', '')}".rstrip()
        yield from _fields(field, f"{prefix}{name}.")
        yield from _fields(field.get("items", {}), f"{prefix}{name}[].")


def _schemas() -> Document:
    root = read_yaml(package_path("config", "data", "schemas.yaml"))
    return dict(root.value if root else {})


def _as_data() -> Document:
    schemas = _schemas()
    commands = [(title, command) for title, members in sections().items() for command in members]
    return {
        "name": "tinny",
        "version": tinny.__version__,
        "description": _ABOUT,
        "contract": _CONTRACT,
        "advice": _ADVICE,
        "exitCodes": [{"code": code, "name": name, "meaning": meaning} for code, name, meaning in _EXIT_CODES],
        "tasks": {
            task: {"command": name, "argv": ["tinny", *name.split(), *words], "stdin": stdin}
            for task, (name, words, stdin) in _TASKS.items()
        },
        "commands": [_command(c, title) | {"stdinSchema": schemas.get(c.name)} for title, c in commands],
        "interactiveOnly": [{"command": c.name, "alternative": c.headless} for _, c in commands if c.headless],
        "agents": agent_names(),
    }


def _command(command: Command, section: str) -> Document:
    has_json = any(option.name == "json" for option in command.options)
    json_when = "always" if command.only_json else "piped" if command.data else "asked" if has_json else "never"
    return {
        "name": command.name,
        "section": section,
        "summary": command.summary,
        "usage": command.usage,
        "arguments": command.arguments,
        "flags": list(map(_flag, command.options)),
        "json": json_when,
        "destructive": command.destructive,
        "interactive": bool(command.headless),
    }


def _flag(option: Option) -> Document:
    short = option.short and f"-{option.short}"
    about = {"value": option.value, "repeats": option.repeats, "description": option.help}
    return {"name": f"--{option.name}", "short": short, **about}
