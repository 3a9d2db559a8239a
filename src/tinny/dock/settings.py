"""Check what `spawn` and `set` are given, before anything is started or changed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tinny.base.files import as_text
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.text import size_text

THINKING = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
Path = str | os.PathLike[str]
_MAX_HEADER = 1 << 16


def agent_settings(
    model: str | None,
    thinking: str | None,
    system_prompt: str | None,
    tools: Sequence[str] | None,
    flags: Sequence[str] | None,
) -> dict[str, Any]:
    """The manifest's fields for those that are given."""
    if model is not None and not re.fullmatch(r"[^\s\0-][^\0\n]*", model):
        raise _bad(f"invalid model: {model!r}", "write provider/id, as `tinny dock models` lists it")
    if thinking is not None and thinking not in THINKING:
        raise _bad(f"invalid thinking level: {thinking!r}", f"choose one of {', '.join(THINKING)}")
    if system_prompt is not None and not system_prompt.strip():
        raise _bad("the system prompt is blank", "write one, or leave it out")
    fields = {
        "model": model,
        "thinking": thinking,
        "system_prompt": system_prompt,
        "tools": None if tools is None else _tools(tools),
        "flags": None if flags is None else _flags(flags),
    }
    return {name: value for name, value in fields.items() if value is not None}


def box_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """Box options as JSON, which mean the same wherever the resident is woken from."""
    from tinny.config.options import parse_options
    from tinny.host.project import real_folder

    given = {name: value for name, value in options.items() if value is not None}
    parsed = parse_options(dict(given), real_folder(".") if given else "/")
    kept: dict[str, Any] = json.loads(json.dumps(given, default=_plain))
    if parsed.mounts:
        kept["mount"] = [_mount(each.source, each.target, each.writable) for each in parsed.mounts]
    settled = {"config": parsed.config, "unprotected": list(parsed.unprotected)}
    return kept | {name: value for name, value in settled.items() if value}


def text_in(path: Path, limit: int) -> str:
    """A file or pipe that the user named, with its line ends made plain."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        message = f"cannot read {path}: {str(error.strerror).lower()}"
        raise Problem("file_missing", message, fix="check the path", status=NOT_FOUND) from None
    if len(data) > limit:
        raise _bad(f"{path} is larger than the limit of {size_text(limit)}", "make it smaller")
    if not (text := as_text(data, os.fspath(path))).strip():
        raise _bad(f"{path} is blank", "write something in it")
    return text.replace("\r\n", "\n")


def session_file(path: Path) -> str:
    if not os.path.isfile(path):
        fix = "name a .jsonl file from Pi's sessions folder"
        raise Problem("file_missing", f"cannot read {path}: no such file", fix=fix, status=NOT_FOUND)
    with open(real := os.path.realpath(path), "rb") as file:
        try:
            header = json.loads(file.read(_MAX_HEADER).lstrip().partition(b"\n")[0])
        except (ValueError, RecursionError):
            header = None
    if not isinstance(header, dict) or header.get("type") != "session":
        raise _bad(f"{path} is not a session of Pi or pie", "name a .jsonl file from Pi's sessions folder")
    return real


def _tools(tools: Sequence[str]) -> tuple[str, ...]:
    names = [name.strip() for name in (tools.split(",") if isinstance(tools, str) else tools)]
    for name in names:
        if not re.fullmatch(r"[^\s\0,*+-][^\s\0,*]*", name):
            raise _bad(f"invalid tool name: {name!r}", "list exact names, such as read,grep")
    return tuple(dict.fromkeys(names))


def _flags(flags: Sequence[str]) -> tuple[str, ...]:
    for flag in (flags := [flags] if isinstance(flags, str) else flags):
        if not re.fullmatch(r"[^\s\0=-][^\s\0=]*(=[^\0]*)?", flag):
            raise _bad(f"invalid extension flag: {flag!r}", "write key or key=value, with no dashes before it")
    return tuple(flags)


def _mount(source: str, target: str, writable: bool) -> str:
    place = "" if target == source else f":{target}"
    return f"{source.replace('$', '$$')}{place}:{'rw' if writable else 'ro'}"


def _plain(value: Any) -> object:
    if hasattr(value, "__fspath__"):
        return os.fspath(value)
    return dict(value) if isinstance(value, Mapping) else list(value)


def _bad(message: str, fix: str) -> Problem:
    return Problem("bad_option", message, fix=fix, status=BAD_INPUT)
