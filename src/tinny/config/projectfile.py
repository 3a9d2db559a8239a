"""The format of `.agent-sandbox.toml`: agents-sandbox's keys, and the other box options under `[box]`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tinny.base.files import as_text
from tinny.base.problem import Problem
from tinny.base.settings import parse_toml
from tinny.base.text import did_you_mean, printable
from tinny.config import values
from tinny.config.options import BoxOptions, MountOption
from tinny.config.values import bad_value

VERSION = 1
MAX_MOUNTS = 100

_TABLES = {
    "project": ("state_scope",),
    "security": ("git_write", "network"),
    "box": tuple(name for name in values.READERS if name not in ("network", "mount", "config", "draft")),
}
_TOP = ("version", *_TABLES, "mounts")
_MOUNT: dict[str, Callable[[object], str]] = {
    "source": values.read_text,
    "target": values.read_target,
    "mode": lambda value: values.read_choice(value, "ro", "rw"),
}
_FILE_ONLY: dict[str, Callable[[object], object]] = {
    "state_scope": lambda value: values.read_choice(value, "worktree", "repository"),
    "git_write": values.read_switch,
}
_PLACES = {
    **{key: f"under [{table}]" for table, keys in _TABLES.items() for key in keys},
    **dict.fromkeys(_MOUNT, "under [[mounts]]"),
    "version": "at the top, above every table",
}


def parse_project_file(content: bytes, path: str) -> BoxOptions:
    """The sources of its mounts are not yet expanded."""
    text = as_text(content, path)
    try:
        return values.from_folder(_read(_load(text)), os.path.dirname(path))
    except Problem as problem:
        raise values.in_file(path, problem) from None


def _load(text: str) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except RecursionError:
        raise bad_value("its values are nested too deeply", "write each as a plain value or list") from None
    except ValueError as error:
        raise bad_value(f"it is not valid TOML: {error}", 'correct that line; text goes in "quotes"') from None


def _read(document: dict[str, Any]) -> BoxOptions:
    version = document.get("version", VERSION)
    if type(version) is not int or version != VERSION:
        raise bad_value(
            f"version: this tinny reads only version {VERSION}", f"write version = {VERSION}, without quotes"
        )
    _refuse_unknown(document, _TOP, "")
    fields: dict[str, Any] = {}
    for name, keys in _TABLES.items():
        if not isinstance(table := document.get(name, {}), dict):
            raise bad_value(f"{name}: it must be a table", f"write [{name}] on a line of its own, above its keys")
        _refuse_unknown(table, keys, f"{name}.")
        for key, value in table.items():
            with _key(f"{name}.{key}"):
                field, read = (key, _FILE_ONLY[key](value)) if key in _FILE_ONLY else values.read_option(key, value)
            fields[field] = read
    mounts = document.get("mounts", [])
    if not isinstance(mounts, list) or not all(isinstance(mount, dict) for mount in mounts):
        raise bad_value("mounts: it must be a list of tables", "begin each mount with [[mounts]], in double brackets")
    if len(mounts) > MAX_MOUNTS:
        raise bad_value(f"mounts: there are more than {MAX_MOUNTS}", "mount a folder that holds several of them")
    fields["mounts"] = tuple(_read_mount(mount, f"mounts[{number}].") for number, mount in enumerate(mounts, 1))
    return values.refuse_conflicts(BoxOptions(**fields))


def _read_mount(table: dict[str, Any], prefix: str) -> MountOption:
    _refuse_unknown(table, tuple(_MOUNT), prefix)
    if "source" not in table:
        raise bad_value(f"{prefix}source: it is missing", 'add source = "PATH"')
    read = {}
    for key, value in table.items():
        with _key(prefix + key):
            read[key] = _MOUNT[key](value)
    return MountOption(read["source"], read.get("target", ""), read.get("mode") == "rw")


def _refuse_unknown(table: dict[str, Any], known: tuple[str, ...], prefix: str) -> None:
    for key in table:
        if key in known:
            continue
        unknown = f"{prefix}{printable(key[:80])}: there is no such key"
        if key in _PLACES:
            raise bad_value(f"{unknown} here", f"put it {_PLACES[key]}")
        raise bad_value(unknown + did_you_mean(key[:80].lower(), known), f"use one of {', '.join(known)}")


@contextmanager
def _key(name: str) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise values.within(name, problem) from None
