"""Definitions as plain data: read from JSON, compared, and written as YAML."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from tinny.base.files import as_text
from tinny.config.yamlfile import MAX_BYTES, Field, parse_yaml

Document = dict[str, Any]


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        """Only double quotes keep every kind of line break as it is."""
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


_Representer.add_representer(str, _Representer.represent_text)


def parse_json(data: bytes, origin: str) -> Any:
    whole = Field(None, origin)
    if len(data) > MAX_BYTES:
        whole.refuse(f"it is larger than the limit of {MAX_BYTES >> 10} KiB", "make it smaller")

    def unique(pairs: list[tuple[str, Any]]) -> Document:
        seen: Document = {}
        for key, value in pairs:
            if key in seen:
                Field(None, origin, key).refuse("it is given twice", "remove one of them")
            seen[key] = value
        return seen

    try:
        return json.loads(as_text(data, origin), object_pairs_hook=unique)
    except RecursionError:
        whole.refuse("it is nested too deeply", "make it flatter")
    except ValueError as error:
        whole.refuse(f"it is not valid JSON: {error}", "give one JSON object, as `show` prints it")


def as_yaml(document: object, origin: str) -> tuple[str, Field]:
    """The text of a file for it, and that text as it will be read."""
    whole = Field(document, origin)
    if not isinstance(document, dict):
        whole.refuse("it must be an object", "give one JSON object, as `show` prints it")
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.Representer = _Representer
    writer.default_flow_style, writer.width = False, MAX_BYTES
    writer.representer.sort_base_mapping_type_on_output = False
    writer.indent(sequence=4, offset=2)
    try:
        writer.dump(json.loads(json.dumps(document, allow_nan=False)), text)
        size = len(text.getvalue().encode())
    except RecursionError:
        whole.refuse("it is nested too deeply", "make it flatter")
    except (TypeError, ValueError) as error:
        whole.refuse(str(error), "use only what JSON can hold")
    if size > MAX_BYTES:
        whole.refuse(f"it is larger than the limit of {MAX_BYTES >> 10} KiB", "make it smaller")
    return text.getvalue(), parse_yaml(text.getvalue(), origin)


def with_defaults(document: Document, defaults: Document) -> Document:
    filled = {key: value for key, value in document.items() if value is not None}
    for key, default in defaults.items():
        filled[key] = (
            with_defaults(filled.get(key, {}), default) if isinstance(default, dict) else filled.get(key, default)
        )
    return filled


def differences(before: Document, after: Document, prefix: str = "") -> Iterator[Document]:
    """Objects are compared field by field, and lists as a whole."""
    for key in sorted({*before, *after}):
        path, old, new = prefix + key, before.get(key), after.get(key)
        if key not in before:
            yield {"path": path, "kind": "added", "after": new}
        elif key not in after:
            yield {"path": path, "kind": "removed", "before": old}
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from differences(old, new, f"{path}.")
        elif old != new:
            yield {"path": path, "kind": "changed", "before": old, "after": new}
