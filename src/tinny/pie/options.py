"""How an agent is set up, by flags or by the SDK."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.pie.messages import ThinkingLevel

_WITH_COMMAS = ("models", "tools", "exclude_tools")
_REPEATED = ("append_system_prompt", "skill", "prompt_template", "extension")


class Options(Record):
    """Each field is the flag of the same name."""

    cwd: str = "."
    agent_dir: str | None = None
    approve: bool | None = None
    provider: str | None = None
    model: str | None = None
    models: Sequence[str] = ()
    api_key: str | None = None
    thinking: ThinkingLevel | None = None
    continue_: bool = False
    session: str | None = None
    session_id: str | None = None
    fork: str | None = None
    session_dir: str | None = None
    no_session: bool = False
    name: str | None = None
    tools: Sequence[str] | None = None
    exclude_tools: Sequence[str] = ()
    no_builtin_tools: bool = False
    no_tools: bool = False
    system_prompt: str | None = None
    append_system_prompt: Sequence[str] = ()
    skill: Sequence[str] = ()
    no_skills: bool = False
    prompt_template: Sequence[str] = ()
    no_prompt_templates: bool = False
    no_context_files: bool = False
    extension: Sequence[str] = ()
    no_extensions: bool = False
    no_mcp: bool = False
    offline: bool = False
    extension_flags: Mapping[str, str | bool] = {}  # those that pie itself does not know, without their dashes


def split_at_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def checked(options: Options) -> Options:
    """Python would take a string for a list of its letters, so one is read as its flag's value is."""
    fields = {name: _path_as_text(value) for name, value in options.as_dict().items()}
    for name in (*_WITH_COMMAS, *_REPEATED):
        if isinstance(value := fields[name], str):
            fields[name] = split_at_commas(value) if name in _WITH_COMMAS else [value]
        elif value:
            fields[name] = list(map(_path_as_text, value))
    if options.thinking and options.thinking not in (levels := get_args(ThinkingLevel)):
        fix = f"choose one of {', '.join(levels)}"
        raise Problem("usage", f"there is no thinking level {options.thinking}", fix=fix, status=BAD_INPUT)
    if not os.path.isdir(options.cwd or "."):
        message = f"there is no folder {os.path.abspath(options.cwd)}"
        raise Problem("folder_gone", message, fix="give one that exists as `cwd`", status=NOT_FOUND)
    return options.replace(**fields)


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value
