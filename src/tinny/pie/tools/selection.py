"""Decide which tools a model is offered, from the `defaultTools` setting and the flags."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from tinny.base.problem import BAD_INPUT, Problem

DEFAULT = ("read", "bash", "edit", "write")
BUILTIN = (*DEFAULT, "grep", "find", "ls")


def select_tools(
    available: Iterable[str],
    settings: Mapping[str, Any],
    *,
    tools: Sequence[str] | None = None,
    exclude_tools: Sequence[str] = (),
    no_tools: bool = False,
    no_builtin_tools: bool = False,
) -> list[str]:
    """The names of the active tools. Those that are not built in are active unless a flag says otherwise."""
    names = list(available)
    signed = [entry for entry in tools or () if entry.startswith(("+", "-"))]
    if signed and (len(signed) < len(tools or ()) or "*" in "".join(signed)):
        fix = "list either names and patterns, or only +name and -name"
        raise Problem("bad_tools", "--tools mixes two kinds of entry", fix=fix, status=BAD_INPUT)
    if tools is not None and not signed:
        chosen = [name for pattern in tools for name in names if fnmatchcase(name, pattern)]
        if "tool_search" in chosen and not any(entry.startswith("mcp__") for entry in tools):
            chosen += [name for name in names if name.startswith("mcp__") or "_mcp_resource" in name]  # its finds
    else:
        listed = settings.get("defaultTools", DEFAULT)
        plain = [entry for entry in listed if not entry.startswith(("+", "-"))]
        usual = [] if no_builtin_tools else _changed(plain if plain or not listed else DEFAULT, listed)
        chosen = _changed([] if no_tools else usual + [name for name in names if name not in BUILTIN], signed)
    return [
        name
        for name in dict.fromkeys(chosen)
        if name in names and not any(fnmatchcase(name, pattern) for pattern in exclude_tools)
    ]


def _changed(start: Sequence[str], entries: Sequence[str]) -> list[str]:
    names = list(start)
    for entry in entries:
        if entry.startswith("+"):
            names.append(entry[1:])
        elif entry.startswith("-"):
            names = [name for name in names if name != entry[1:]]
    return names
