"""The JSON Schema of a function's parameters, from its annotations."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from tinny.pie.messages import Json
from tinny.pie.tools.protocol import Call

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def call_parameter(function: Callable[..., object]) -> str | None:
    """The one that is annotated `Call`: pie fills it, not the model."""
    return next((name for name, hint in get_type_hints(function).items() if hint is Call), None)


def parameters_of(function: Callable[..., object]) -> Json:
    hints, declared = get_type_hints(function, include_extras=True), inspect.signature(function).parameters
    asked = {name: hints.get(name, Any) for name in declared if hints.get(name) is not Call}
    required = [name for name in asked if declared[name].default is inspect.Parameter.empty]
    return _object(asked, required) | {"additionalProperties": False}


def _object(fields: Mapping[str, Any], required: Sequence[str]) -> Json:
    properties = {name: _schema(hint) for name, hint in fields.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


def _schema(hint: Any) -> Json:
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return _schema(inner[0]) | ({"description": inner[1]} if isinstance(inner[1], str) else {})
    if origin is Literal:
        return (_schema(type(inner[0])) if len(set(map(type, inner))) == 1 else {}) | {"enum": list(inner)}
    if origin in (Union, UnionType):
        return {"anyOf": list(map(_schema, inner))}
    if origin in (list, Sequence):
        return {"type": "array", "items": _schema(inner[0]) if inner else {}}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _schema(inner[1]) if inner else {}}
    if is_typeddict(hint):
        return _object(get_type_hints(hint), sorted(hint.__required_keys__))
    if hint is Any:
        return {}
    if hint not in _PLAIN:
        raise TypeError(f"a model cannot send a {hint}: use JSON's types, or give the tool `parameters`")
    return {"type": _PLAIN[hint]}
