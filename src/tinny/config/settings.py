"""Look into another program's settings, and list them as changes."""

import json
from collections.abc import Iterable
from typing import Any


def value_at(value: Any, keys: Iterable[str]) -> Any:
    """What `keys` lead to, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def changes_of(table: dict[str, Any], place: tuple[str, ...] = ()) -> list[str]:
    """Each value that is no table, with the keys that lead to it, as JSON for `tinny.guest.merge`."""
    changes = []
    for key, value in table.items():
        if isinstance(value, dict) and value:
            changes += changes_of(value, (*place, str(key)))
        else:
            changes.append(json.dumps([[*place, str(key)], value], default=str))
    return changes
