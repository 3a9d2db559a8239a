"""Check a record that was read from a file against the types of its fields."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from tinny.base.record import Record

    R = TypeVar("R", bound=Record)


def is_number(value: object) -> bool:
    """Not NaN, and not too large to reckon with."""
    return isinstance(value, int | float) and abs(value) <= sys.float_info.max


_FITS: dict[str, Callable[[object], bool]] = {
    "None": lambda value: value is None,
    "bool": lambda value: isinstance(value, bool),
    "int": is_number,
    "float": is_number,
    "str": lambda value: isinstance(value, str),
    "tuple[str, ...]": lambda value: isinstance(value, tuple) and all(isinstance(each, str) for each in value),
    "dict[str, Any]": lambda value: isinstance(value, dict),
}


def well_typed(record: R) -> R:
    """Or a TypeError. Its module has to keep annotations as text."""
    for name, written in type(record).__annotations__.items():
        if not any(_FITS[kind](getattr(record, name)) for kind in written.split(" | ")):
            raise TypeError(f"{name} is not {written}")
    return record
