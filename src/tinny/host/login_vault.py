"""The one place of each refresh token. A box holds a ticket in its stead, which only a gate can redeem."""

from __future__ import annotations

import json
import os
import re
from dataclasses import asdict, dataclass
from typing import Any

from tinny.base.digest import digest
from tinny.base.files import list_folder, read_bytes, remove_file, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.settings import read_settings
from tinny.config.settings import value_at

_PREFIX = "tinny-login-"
_TICKET = re.compile(rf"{_PREFIX}[0-9a-f]{{32}}")


@dataclass
class Held:
    ticket: str
    url: str  # the only one that the token is sent to
    stores: list[str]  # only a box that has one of these may redeem the ticket
    token: str = ""
    host_place: list[str] | None = None  # or else the token stays in the host's own file: its path, and keys
    reply: dict[str, Any] | None = None  # to the last renewal, with the ticket in it
    replied_at: float = 0
    reply_mark: str = ""  # of the token that the reply brought

    def reveal(self) -> str:
        if self.host_place is None:
            return self.token
        token = value_at(read_settings(self.host_place[0]), self.host_place[1:])
        return token if isinstance(token, str) else ""

    def rotate(self, token: str) -> None:
        if self.host_place is None:
            self.token = token
        else:
            file, *keys = self.host_place
            table = read_settings(file) or {}
            put(table, keys, token)
            write_json(file, table)

    def save(self) -> None:
        write_atomic(_path(self.ticket), json.dumps(asdict(self)))


def is_ticket(value: object) -> bool:
    return isinstance(value, str) and bool(_TICKET.fullmatch(value))


def new_ticket() -> str:
    return _PREFIX + os.urandom(16).hex()


def ticket_for(token: str) -> str:
    """All who come with the same token get the same ticket, and so share one renewal."""
    return token if is_ticket(token) else _PREFIX + digest(token, 16)


def ticket_lock(ticket: str) -> Lock:
    """Held from reading a token until the next one is saved."""
    return Lock(state_path("locks", f"login-{digest(ticket, 1)}"))  # few files, whatever tickets a box makes up


def held_for(ticket: str) -> Held | None:
    data = read_bytes(_path(ticket))
    return Held(**json.loads(data)) if data else None


def forget(ticket: str) -> None:
    with ticket_lock(ticket):
        remove_file(_path(ticket))


def forget_all(store: str) -> None:
    for ticket in filter(is_ticket, list_folder(_path(""))):
        if (held := held_for(ticket)) and held.stores == [store]:
            forget(ticket)


def put(table: dict[str, Any], keys: list[str] | tuple[str, ...], value: object) -> None:
    """None removes the value, and the tables that this empties."""
    key = keys[0]
    if keys[1:]:
        inner = table[key] if isinstance(table.get(key), dict) else {}
        put(inner, keys[1:], value)
        value = inner or None
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def write_json(path: str, table: dict[str, Any]) -> None:
    write_atomic(path, json.dumps(table, indent=2) + "\n")


def _path(ticket: str) -> str:
    return state_path("logins-1", "tokens", ticket)
