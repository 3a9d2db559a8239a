"""Add an item to a list in a YAML file, and keep every other byte."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events

from tinny.base.problem import Problem
from tinny.config.yamlfile import parse_yaml

_PLAIN = r"/[\w./+@~-]*"


def append_item(text: str, key: str, item: str, origin: str) -> str:
    """`key` is a field at the top of the document. The result is read back, so a wrong edit is never returned."""
    root = parse_yaml(text, origin)
    wanted = root.value | {key: [*root[key].each(lambda field: field.value), item]}
    scalar = item if re.fullmatch(_PLAIN, item) else _quoted(item)
    if edit := _insertion(text, list(_events_of(text, key)), scalar):
        at, addition = edit
        try:
            if parse_yaml(edited := text[:at] + addition + text[at:], origin).value == wanted:
                return edited
        except Problem:
            pass
    root[key].refuse("it cannot be extended as it is written", f"add {item} by hand, or write it as a plain list")


def _quoted(item: str) -> str:
    escaped = json.dumps(item, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped)


def _events_of(text: str, key: str) -> Iterator[Any]:
    """Those of the value of a top-level field."""
    depth, nodes, is_wanted = 0, 0, False
    for event in YAML(typ="safe", pure=True).parse(text):
        if depth == 1 and isinstance(event, events.NodeEvent) and (nodes := nodes + 1) % 2:
            if is_wanted:
                return
            is_wanted = getattr(event, "value", None) == key
        elif is_wanted and (depth > 1 or isinstance(event, events.NodeEvent)):
            yield event
        depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)


def _insertion(text: str, sequence: list[Any], scalar: str) -> tuple[int, str] | None:
    if not sequence or not isinstance(sequence[0], events.SequenceStartEvent):
        return None
    start, last = sequence[0], sequence[-2]
    end = last.end_mark.index
    if start.flow_style and last is start:
        return end, scalar
    newline = "\r\n" if "\r\n" in text else "\n"
    lead = text[text.rfind("\n", 0, last.start_mark.index) + 1 : last.start_mark.index]
    line_end = end + len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])
    if not start.flow_style:
        dash = re.match(r" *- +", lead)
        return (line_end, f"{newline}{dash[0]}{scalar}") if dash else None
    if lead.isspace() and re.fullmatch(r" *, *(#.*)?", text[end:line_end]):  # one a line, each with its comma
        return line_end, f"{newline}{lead}{scalar},"
    return end, f", {scalar}"
