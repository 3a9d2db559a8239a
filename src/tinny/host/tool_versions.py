"""Carry into a box the files that choose among a version manager's versions."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tinny.base.paths import home, parents
from tinny.host.tool_data import expand, start_of
from tinny.host.tool_reach import Reach


def carry_versions(manager: dict[str, Any], reach: Reach, environ: Mapping[str, str]) -> dict[str, str]:
    """Mount those around the project. Returns the content of those for the box's home, by their paths in it."""
    home_files, own_home = {}, home()
    for name in manager.get("version_files", ()):
        for folder in dict.fromkeys((*parents(reach.project)[:-1], own_home)):
            path = reach.watch(f"{folder}/{name}")
            route = reach.follow(path) if os.path.isfile(path) else None
            if route and not reach.is_writable(route.end):
                reach.mount(route.end, f"chooses a version for {manager['name']}")
                reach.keep(route)
                if folder == own_home and reach.has(route.end):
                    home_files[name] = os.fsdecode(start_of(route.end))
    if settings := manager.get("settings"):
        route = reach.follow(reach.watch(expand(settings["from"], environ)[0]))
        with suppress(ValueError):  # the manager itself reports a broken file
            read = tomllib.loads(start_of(route.end).decode("utf-8-sig")) if route else {}
            home_files[settings["to"]] = _versions_table(settings["table"], read.get(settings["table"]))
    return home_files


def _versions_table(name: str, table: object) -> str:
    """The versions alone, as TOML: a tool's options may hold keys."""
    items = table.items() if isinstance(table, dict) else ()
    return f"[{name}]\n" + "".join(f"{json.dumps(tool)} = {json.dumps(_version(value))}\n" for tool, value in items)


def _version(value: object) -> object:
    if isinstance(value, list):
        return list(map(_version, value))
    return str(value.get("version", "latest") if isinstance(value, dict) else value)
