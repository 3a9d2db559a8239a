"""Read the user's Markdown files, and the YAML fields at the top of one."""

import os
import re

from tinny.base.cache import cached_each
from tinny.base.files import read_text
from tinny.base.problem import Problem

MAX_BYTES, MAX_FIELDS = 8 << 20, 64 << 10
Fields = dict[str, str | bool]


def read_markdown(path: str) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path, MAX_BYTES) or "")


def unused(problem: Problem) -> str:
    """The warning for a file that cannot be read."""
    return f"{problem.message}, so it is not used (fix: {problem.fix})"


def split_fields(text: str) -> tuple[str, str]:
    """The YAML and the body."""
    end = text.find("\n---", 3) if text.startswith("---") else -1
    return ("", text) if end < 0 else (text[4 : end + 1], text[end + 4 :].strip())


def fields_of(paths: list[str]) -> dict[str, Fields | str]:
    """For each file, its fields or what is wrong with it. They are remembered, since loading YAML is slow."""
    try:
        return cached_each(os.path.commonpath(paths) + "#fields", paths, _fields) if paths else {}
    except OSError:  # the cache is read-only
        return {path: _fields(path) for path in paths}


def _fields(path: str) -> Fields | str:
    try:
        source, _ = split_fields(read_markdown(path))
    except Problem as problem:
        return unused(problem)
    if not source.strip():
        return {}
    if len(source) > MAX_FIELDS:
        return f"{path} starts with more than the limit of {MAX_FIELDS >> 10} KiB of YAML"
    from ruamel.yaml import YAML

    try:
        fields = YAML(typ="safe", pure=True).load(source)
    except Exception as error:  # its constructors let many kinds out
        return f"{path} starts with invalid YAML: " + re.sub(r"\s+", " ", str(error))
    items = fields.items() if isinstance(fields, dict) else ()
    return {str(name): value for name, value in items if isinstance(value, str | bool)}


def text_field(fields: Fields, name: str) -> str:
    return value if isinstance(value := fields.get(name), str) else ""
