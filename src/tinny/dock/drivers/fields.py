"""Read the fields of an agent's message. One that is missing or of another type is empty."""

from __future__ import annotations

from tinny.config.settings import value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]


def text_at(value: object, *keys: str) -> str:
    found = value_at(value, keys)
    return found if isinstance(found, str) else ""


def table_at(value: object, *keys: str) -> Json:
    found = value_at(value, keys)
    return found if isinstance(found, dict) else {}


def list_at(value: object, *keys: str) -> list[Any]:
    found = value_at(value, keys)
    return found if isinstance(found, list) else []


def tables_at(value: object, *keys: str) -> list[Json]:
    return [item for item in list_at(value, *keys) if isinstance(item, dict)]
