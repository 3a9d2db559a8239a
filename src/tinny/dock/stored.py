"""Records as JSON files."""

from __future__ import annotations

import json
import os

from tinny.base.field_types import well_typed
from tinny.base.files import write_atomic
from tinny.base.problem import Problem
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    R = TypeVar("R", bound=Record)


def read_record(kind: type[R], path: str) -> R | None:
    """None if there is no such file. Lists become tuples."""
    try:
        with open(path, "rb") as file:
            fields = json.load(file).items()
        return well_typed(kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields}))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Problem("resident_damaged", f"{path} is damaged", fix="repair or remove it") from None


def write_record(record: Record, path: str, *, durable: bool = True) -> None:
    """A durable record outlasts a power cut once this returns."""
    write_atomic(path, json.dumps(record.as_dict()), durable=durable)
    if durable:
        sync_folder(os.path.dirname(path))


def sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
