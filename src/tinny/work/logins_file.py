"""Settle one login file between a box's home and its store. The box's file is hostile."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from tinny.base.digest import digest
from tinny.base.files import read_bytes, read_text, write_atomic
from tinny.base.problem import Problem
from tinny.base.settings import read_settings
from tinny.config.agent import Login
from tinny.config.settings import value_at
from tinny.host import login_vault as vault
from tinny.host.login_vault import Held, is_ticket, put, write_json
from tinny.plan.spec import LoginStore
from tinny.work.logins import ENDING, RUNNING
from tinny.work.logins_home import folder_in

MAX_LOGINS = 100  # in one file
# Tokens, ids, scopes and dates. Not a URL, a path, a `!command`, a `$VARIABLE` or a `{file:...}`.
_PLAIN = re.compile(r"(?!.*://)(?:\w[\w.:@|+=/~-]{0,16383})?", re.A)
_NAME = re.compile(r"\w[\w.-]{0,99}", re.A)

Keys = tuple[str, ...]
Entry = dict[Keys, Any]  # one login's values, by their keys from the top of the file
Which = tuple[Keys, tuple[str, ...]]  # a login's table, and the places in it that are kept


class LoginFile:
    def __init__(self, store: LoginStore, path: str, owner: str, home: str) -> None:
        self._store, self._path, self._owner, self._home = store, path, owner, home
        # The host's API keys are the gate's to hold.
        self._logins = [each for each in store.logins if each.path == path and (each.refresh or not store.is_hosts)]

    def settle(self, agreed: dict[Which, Entry], *, deliver: bool, moment: str) -> dict[Which, Entry]:
        """Returns what both now have. Without `deliver`, the box's file is only read."""
        folder, name = os.path.split(self._path)
        may_log_out = moment in (RUNNING, ENDING) and deliver and not self._store.is_hosts
        with folder_in(self._home, folder, create=deliver) as place:
            if place is None:
                return agreed
            box = _read_hostile(place, name)
            owners = read_settings(self._owner) or {}
            agreed, as_read = dict(agreed), json.dumps(box)
            for login in self._logins:
                for at in _tables(login, owners, box):
                    which = (at, login.keep)
                    ours, theirs = self._owners_entry(login, at, owners), _entry(login, at, box)
                    is_other_kind = value_at(box, at) and not _is_kind(login, at, box)
                    if is_other_kind or (theirs and not self._may_leave(login, at, theirs)):
                        continue  # the box's own affair
                    if theirs and login.refresh and not self._held(login, at, theirs):
                        theirs = None  # it is left from another profile, or has ended
                    elif _box_wins(login, at, theirs, ours, agreed.get(which), may_log_out):
                        if theirs is None and moment == RUNNING:
                            continue  # logged out here, unless the file is only being rewritten: the end will tell
                        self._take(login, at, theirs, ours)
                        agreed[which] = theirs or {}
                        continue
                    if deliver:
                        if _entry(login, at, box) != ours:
                            _replace(box, at, _entry(login, at, box), ours)
                        agreed[which] = ours or {}
            if json.dumps(box) != as_read:
                _write_hostile(place, name, box)
        return agreed

    def _may_leave(self, login: Login, at: Keys, entry: Entry) -> bool:
        """Never a real refresh token, which would then have two holders."""
        if login.refresh and not is_ticket(_refresh(login, at, entry)):
            return False
        return all(_is_plain(value) and "tinny-placeholder-" not in str(value) for value in entry.values())

    def _held(self, login: Login, at: Keys, entry: Entry) -> Held | None:
        held = vault.held_for(_refresh(login, at, entry))
        return held if held and self._store.folder in held.stores and held.url == login.token_url else None

    def _owners_entry(self, login: Login, at: Keys, table: dict[str, Any]) -> Entry | None:
        if not (entry := _entry(login, at, table)) or not login.refresh:
            return entry
        if not self._store.is_hosts:
            return entry if self._held(login, at, entry) else None
        keys = _keys(at, login.refresh)
        note = f"{self._store.folder}/ticket-{digest(repr((self._owner, keys)))}"
        if not ((ticket := read_text(note)) and vault.held_for(ticket)):
            ticket = vault.new_ticket()
            Held(ticket, login.token_url or "", [self._store.folder], host_place=[self._owner, *keys]).save()
            write_atomic(note, ticket)
        return entry | {keys: ticket}

    def _take(self, login: Login, at: Keys, entry: Entry | None, before: Entry | None) -> None:
        if not (entry and login.refresh):
            self._write_owner(login, at, entry)
            if before and login.refresh:
                vault.forget(_refresh(login, at, before))
            return
        with vault.ticket_lock(_refresh(login, at, entry)):
            if held := self._held(login, at, entry):
                held.stores, keys = [self._store.folder], _keys(at, login.refresh)
                if not self._store.is_hosts:
                    self._write_owner(login, at, entry)
                elif token := held.reveal():
                    self._write_owner(login, at, entry | {keys: token})
                    held.token, held.host_place = "", [self._owner, *keys]
                held.save()

    def _write_owner(self, login: Login, at: Keys, entry: Entry | None) -> None:
        table = read_settings(self._owner) or {}  # afresh, since the host's agent writes it too
        _replace(table, (), _entry(login, at, table), entry)
        write_json(self._owner, table)


def _box_wins(
    login: Login, at: Keys, box: Entry | None, owner: Entry | None, agreed: Entry | None, ending: bool
) -> bool:
    """A change that only the box made does, and so does a new login. Logging out counts when the box ends."""
    agreed = agreed or None
    if box in (agreed, owner):
        return False
    if box is None or not login.refresh:
        return (ending and owner == agreed) if box is None else True
    return owner == agreed or all(_refresh(login, at, box) != _refresh(login, at, e) for e in (owner, agreed) if e)


def _tables(login: Login, *files: dict[str, Any]) -> Iterator[Keys]:
    if login.at != "*":
        yield _keys((), login.at)
        return
    names = dict.fromkeys(name for file in files for name in file if _NAME.fullmatch(name))
    yield from ((name,) for name in list(names)[:MAX_LOGINS])


def _keys(at: Keys, place: str) -> Keys:
    return (*at, *filter(None, place.split(".")))


def _refresh(login: Login, at: Keys, entry: Entry) -> Any:
    return entry[_keys(at, login.refresh or "")]


def _is_kind(login: Login, at: Keys, table: dict[str, Any]) -> bool:
    return all(value_at(table, _keys(at, place)) == value for place, value in login.only)


def _entry(login: Login, at: Keys, table: dict[str, Any]) -> Entry | None:
    if not _is_kind(login, at, table):
        return None
    needed = (login.refresh,) if login.refresh else login.keep
    if not any(value_at(table, _keys(at, place)) for place in needed):
        return None
    places = (_keys(at, place) for place in (*dict(login.only), *login.keep, *needed))
    return {keys: value for keys in places if (value := value_at(table, keys)) is not None}


def _replace(table: dict[str, Any], clear: Keys, old: Entry | None, new: Entry | None) -> None:
    """`clear` is a table whose other values belonged to the old login."""
    for keys in (clear,) if clear else old or ():
        put(table, keys, None)
    for keys, value in (new or {}).items():
        put(table, keys, value)


def _is_plain(value: object) -> bool:
    if isinstance(value, list):
        return len(value) <= MAX_LOGINS and all(isinstance(item, str) and _is_plain(item) for item in value)
    if isinstance(value, str):
        return bool(_PLAIN.fullmatch(value))
    return isinstance(value, int | float) and abs(value) < 1 << 63


def _read_hostile(folder: int, name: str) -> dict[str, Any]:
    try:
        table = json.loads(read_bytes(name, follow=False, folder=folder) or "{}")
        json.dumps(table, indent=0)  # it may be too deep to write back
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict):
        raise Problem("login_invalid", "it holds no JSON table", fix="remove the file")
    return table


def _write_hostile(folder: int, name: str, table: dict[str, Any]) -> None:
    if not table:
        return os.unlink(name, dir_fd=folder)
    temporary = f"{name}.{os.urandom(6).hex()}.tmp"
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "w") as file:
        json.dump(table, file)
    os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
