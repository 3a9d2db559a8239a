"""The messages of the Agent Client Protocol, version 1, which are JSON-RPC."""

from __future__ import annotations

from tinny.config.settings import value_at
from tinny.dock.drivers.fields import tables_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.dock.drivers.fields import Json

VERSION = 1
NO_METHOD, BAD_PARAMS, FAILED, NO_LOGIN, NOT_THERE = -32601, -32602, -32603, -32000, -32002


def request(method: str, params: Json, number: object = None) -> Json:
    """Without a number it is a notification."""
    return {"jsonrpc": "2.0", **({} if number is None else {"id": number}), "method": method, "params": params}


def reply(number: object, result: object) -> Json:
    return {"jsonrpc": "2.0", "id": number, "result": result}


def refusal(number: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message}}


def withheld(message: Json) -> Json:
    """The answer to a request for the host's files or terminals, or for anything else that is not offered."""
    return refusal(message["id"], NO_METHOD, "tinny does not carry this method into or out of a box")


def has_id(message: Json) -> bool:
    return type(message.get("id")) in (int, str)


def offers(value: object, *keys: str) -> bool:
    """A capability is true, or a table that may be empty."""
    found = value_at(value, keys)
    return found is True or isinstance(found, dict)


def has_mode(session: Json, mode: str | None) -> bool:
    return bool(mode) and any(each.get("id") == mode for each in tables_at(session, "modes", "availableModes"))


def login_fix(agent: str) -> str:
    return f"give {agent} a valid key, or log in once with `tinny {agent}`"
