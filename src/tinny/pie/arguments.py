"""Pi's command line, as a table."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import did_you_mean
from tinny.pie.messages import ThinkingLevel
from tinny.pie.options import Options, split_at_commas

if TYPE_CHECKING:
    from tinny.pie.hooks import Flag

# Names, value, help. A value that ends in `...` can be repeated, LIST is split at commas, and [X] is optional.
FLAGS = (
    ("--print -p", "", "Answer the prompts, print the last answer and exit"),
    ("--mode", "text|json|rpc", "Print the answer, print every event, or take commands on stdin"),
    ("--export", "FILE", "Write a session as HTML, to the path that follows if there is one"),
    ("--provider", "NAME", "Look for --model at this provider only"),
    ("--model", "PATTERN", "The model: [provider/]id[:thinking], or a part of its name"),
    ("--models", "LIST", "The models to start with and cycle through"),
    ("--api-key", "KEY", "A key for that model's provider, which is not saved"),
    ("--thinking", "|".join(get_args(ThinkingLevel)), "How hard the model thinks"),
    ("--list-models", "[SEARCH]", "List the models that you have a key for"),
    ("--continue -c", "", "Continue this folder's latest session"),
    ("--resume -r", "", "Pick a session on the terminal"),
    ("--session", "PATH_OR_ID", "Continue this session"),
    ("--session-id", "ID", "Continue this folder's session with this id, or create it"),
    ("--fork", "PATH_OR_ID", "Continue a copy of this session"),
    ("--session-dir", "FOLDER", "Where sessions are kept"),
    ("--no-session", "", "Save nothing"),
    ("--name -n", "NAME", "Name the session"),
    ("--tools -t", "LIST", "Only these tools, or +name and -name to change the default ones"),
    ("--exclude-tools -xt", "LIST", "Never these tools"),
    ("--no-builtin-tools -nbt", "", "Start with no built-in tool"),
    ("--no-tools -nt", "", "Start with no tool"),
    ("--system-prompt", "TEXT_OR_FILE", "Replace the system prompt"),
    ("--append-system-prompt", "TEXT_OR_FILE...", "Add to the system prompt"),
    ("--extension -e", "SOURCE...", "Load an extension, a folder or a package (npm:, git:) for this run"),
    ("--no-extensions -ne", "", "Load only the extensions named by --extension"),
    ("--skill", "PATH...", "Load a skill, or a folder of them"),
    ("--no-skills -ns", "", "Load only the skills named by --skill"),
    ("--prompt-template", "PATH...", "Load a prompt template, or a folder of them"),
    ("--no-prompt-templates -np", "", "Load only the templates named by --prompt-template"),
    ("--theme", "PATH...", "Load a theme, or a folder of them"),
    ("--no-themes", "", "Load only the themes named by --theme"),
    ("--use-theme", "NAME", "The theme for this run"),
    ("--no-mcp", "", "Connect to no MCP server"),
    ("--offline", "", "Install no missing package"),
    ("--no-context-files -nc", "", "Read no AGENTS.md or CLAUDE.md"),
    ("--approve -a", "", "Trust the project's .pi folder for this run"),
    ("--no-approve -na", "", "Ignore the project's .pi folder for this run"),
    ("--agent-dir", "FOLDER", "Use this in place of ~/.pi/agent"),
    ("--help -h", "", "Show this"),
    ("--version -v", "", "Show the version"),
    # These change nothing that pie does, and are accepted so that Pi's command lines run.
    ("--verbose", "", ""),
    ("--tui-mode", "fullscreen|regular", ""),
)
_BY_NAME = {name: (names.split()[0], value) for names, value, _ in FLAGS for name in names.split()}
_CLASHES = {
    "--fork": ("--session", "--continue", "--resume", "--no-session"),
    "--session-id": ("--session", "--continue", "--resume"),
}


class Arguments(Record):
    options: Options
    flags: dict[str, Any]  # every flag that was given, by its long name
    prompts: list[str]
    files: list[str]
    words: Sequence[str] = ()

    def knowing(self, added: Mapping[str, Flag]) -> Arguments:
        """Once extensions are loaded: the word after a flag of theirs that takes no value is a prompt."""
        switches = [name for name, flag in added.items() if not flag.takes_value]
        return parse(self.words, switches) if self.options.extension_flags else self


def parse(words: Sequence[str], switches: Collection[str] = ()) -> Arguments:
    flags: dict[str, Any] = {}
    plain: list[str] = []
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        if word == "--":
            plain += reversed(rest)
            break
        if not word.startswith("-") or word.startswith("---"):  # a prompt may open with front matter
            plain.append(word)
        elif word.startswith("--") and not is_builtin_flag(word.partition("=")[0]):
            name, equals, value = word[2:].partition("=")
            theirs = flags.setdefault("--extension-flags", {})
            if equals:
                theirs[name] = value
            else:
                theirs[name] = rest.pop() if name not in switches and _value_follows(rest) else True
        else:
            _take_flag(word, rest, flags)
    files = [word[1:] for word in plain if word.startswith("@")]
    prompts = [word for word in plain if not word.startswith("@")]
    _check(flags, bool(plain))
    fields = {name[2:].replace("-", "_").replace("continue", "continue_"): value for name, value in flags.items()}
    options = Options(**{name: value for name, value in fields.items() if name in Options._fields})
    return Arguments(options, flags, prompts, files, words)


def is_builtin_flag(name: str) -> bool:
    return name in _BY_NAME


def check_extension_flags(given: Mapping[str, str | bool], added: Mapping[str, Flag]) -> None:
    for name, value in given.items():
        if name not in added:
            raise _unknown(f"--{name}", [f"--{other}" for other in added])
        if added[name].takes_value and value is True:
            raise _usage(f"--{name} needs a value", f"write --{name} VALUE")


def _unknown(given: str, others: Sequence[str] = ()) -> Problem:
    return _usage(f"unknown option {given}{did_you_mean(given, [*_BY_NAME, *others])}", "see pie --help")


def _value_follows(rest: list[str]) -> bool:
    return bool(rest) and not rest[-1].startswith(("-", "@"))


def _take_flag(word: str, rest: list[str], flags: dict[str, Any]) -> None:
    given, equals, attached = word.partition("=")
    if given not in _BY_NAME:
        raise _unknown(given)
    name, kind = _BY_NAME[given]
    if not kind:
        if equals:
            raise _usage(f"{given} takes no value", f"write {given} alone")
        if name == "--no-approve":
            flags["--approve"] = False
        else:
            flags[name] = True
        return
    if equals:
        rest.append(attached)
    elif kind.startswith("[") and not _value_follows(rest):
        rest.append("")
    if not rest:
        raise _usage(f"{given} needs a value", f"write {given} {kind}")
    value = rest.pop()
    if "|" in kind and value not in kind.split("|"):
        raise _usage(f"{given} cannot be {value!r}", f"choose one of {kind.replace('|', ', ')}")
    if kind.endswith("..."):
        flags.setdefault(name, []).append(value)
    else:
        flags[name] = split_at_commas(value) if kind == "LIST" else value


def _check(flags: dict[str, Any], has_input: bool) -> None:
    for name, others in _CLASHES.items():
        for other in others:
            if name in flags and other in flags:
                raise _usage(f"{name} cannot be combined with {other}", "leave one of them out")
    if "--provider" in flags and "--model" not in flags:
        raise _usage("--provider needs --model", "add --model PATTERN")
    if "--api-key" in flags and not flags.keys() & {"--model", "--models"}:
        raise _usage("--api-key needs a model", "add --model or --models")
    if not flags.get("--name", "unnamed").strip():
        raise _usage("--name is empty", "give a name, or leave the option out")
    if flags.get("--mode") == "rpc" and has_input:
        raise _usage("RPC mode takes no prompt or @file as an argument", "send a `prompt` command on stdin")


def _usage(message: str, fix: str) -> Problem:
    return Problem("usage", message, fix=fix, status=BAD_INPUT)


def help_text(added: Mapping[str, Flag] = {}) -> str:
    lines = ["Usage: pie [OPTION...] [--] [@FILE...] [PROMPT...]", "       pie install|remove|update|list|mcp --help"]
    lines += ["", "A coding agent that works as Pi does.", ""]
    theirs = [(f"--{name}", "VALUE" * flag.takes_value, flag.description or " ") for name, flag in added.items()]
    for names, value, purpose in (*FLAGS, *theirs):
        if purpose:
            lines.append(f"  {', '.join(names.split()) + ' ' + value:42} {purpose}")
    return "\n".join(lines)
