"""Say where a JSON value lacks a shape.

A shape is a type, a tuple of types, a list with the shape of its items, or a table of shapes. In a table, `*` is any
name, and the names under `!` must be there.
"""

from collections.abc import Iterator
from typing import Any

_WORDS = {str: "a string", bool: "true or false", dict: "an object", list: "a list", int: "a number"}


def faults(value: Any, shape: Any, place: str = "") -> Iterator[str]:
    """Where `value` does not have that shape. Fields that pie does not know are no fault."""
    if isinstance(shape, list | dict):
        kinds: tuple[type, ...] = (type(shape),)
    else:
        kinds = shape if isinstance(shape, tuple) else (shape,)
    if type(value) not in kinds:
        yield f"{place[1:]} must be {_WORDS[kinds[0]]}"
    elif isinstance(shape, list):
        for number, item in enumerate(value):
            yield from faults(item, shape[0], f"{place}[{number}]")
    elif isinstance(shape, dict):
        yield from (f"{place}.{name} is missing"[1:] for name in shape.get("!", ()) if name not in value)
        for name, item in value.items():
            if name != "!" and (inner := shape.get(name, shape.get("*"))):
                yield from faults(item, inner, f"{place}.{name}")
