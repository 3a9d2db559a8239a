"""Read JSON from a box or a server, where anything may come."""

import json
from typing import Any


def json_or_none(data: bytes | bytearray | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def json_object(data: bytes | bytearray | str) -> dict[str, Any] | None:
    return value if isinstance(value := json_or_none(data), dict) else None
