"""Build, merge and write plain JSON values."""

import json

from tinny.pie.messages import Json

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def present(**fields: object) -> Json:
    """Without those that are None, as JavaScript leaves out what is undefined."""
    return {name: value for name, value in fields.items() if value is not None}


def merged(under: Json, over: Json) -> Json:
    """An object that both have is merged in turn. Anything else is replaced."""
    result = under | over
    for name, value in over.items():
        if isinstance(value, dict) and isinstance(under.get(name), dict):
            result[name] = merged(under[name], value)
    return result
