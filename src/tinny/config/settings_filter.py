"""Make the copy of an agent's settings file that a box gets: the same, less every credential."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tinny.base.digest import digest
from tinny.base.files import read_text
from tinny.base.settings import check_characters
from tinny.config.agent import Agent, Copy, Server, Service, SettingsFile, is_listed
from tinny.config.credentials import credential_spans, is_plain, is_secret_name
from tinny.config.settings import changes_of, value_at

WITHHELD = "withheld"
_GONE = object()
_BLOCK = re.compile(r"env|environment|set|query_params|.*headers", re.I)  # tables of variables or headers
_VARIABLE = re.compile(r"\$\{(\w+)(:-[^{}]*)?\}|\{env:(\w+)\}")
_BARE_VARIABLE = re.compile(r"\$([A-Z_][A-Z0-9_]*)")  # as a whole credential only
_FILE = re.compile(r"\{file:([^{}]+)\}")
_SCHEME = re.compile(r"(?:bearer|basic|token|api-?key) +", re.I)
# The box has its own values for these.
_HOST_ONLY = re.compile(
    r"\w+_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|\w+_CA_BUNDLE|PATH|HOME|PWD|USER|LOGNAME|TMPDIR|XDG_\w+", re.I
)
_WAY_OUT = "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy NODE_USE_ENV_PROXY".split()

Place = tuple[str, ...]


@dataclass
class _Found:
    """A server whose table is being read."""

    service: Service
    place: Place
    remote: bool
    url: str | None = None
    variables: list[str] = field(default_factory=list)
    keys: list[tuple[str, Place]] = field(default_factory=list)


@dataclass
class SettingsFilter:
    agent: Agent
    file: SettingsFile
    origin: str  # its path on the host
    projects: tuple[str, ...]
    locate: Callable[[str], str | None]  # the real path of a file that it names, if that may be read

    def __post_init__(self) -> None:
        self._fence = os.urandom(12).hex()  # stands for NUL around blanks until the JSON is written
        self._variables: dict[str, str] = {}
        self._keys: dict[str, Place] = {}
        self._servers: list[Server] = []
        self._left_out: list[str] = []

    def copy(self, settings: dict[str, Any]) -> Copy:
        self._settings = settings
        table = self._table(settings, (), None)
        names = ", ".join(dict.fromkeys(self._left_out))
        notice = f"left out of {self.origin}, as possible credentials: {names}; see `--secret` and `--env`"
        return Copy(
            path=self.file.path,
            changes=self.file.around(table, [change.replace(self._fence, "\0") for change in changes_of(table)]),
            variables=tuple(self._variables.items()),
            keys=tuple(self._keys.items()),
            servers=tuple(self._servers),
            notices=(notice,) if names else (),
            is_users=bool(table),
        )

    def _is(self, place: Place, patterns: Iterable[str | None], *, or_near: bool = False) -> bool:
        """`or_near` also accepts a place above or below that of a pattern."""
        for pattern in patterns:
            if pattern is not None:
                keys = [self.projects if key == "{project}" else (key,) for key in pattern.split(".") if key]
                alike = all(want == ("*",) or key in want for want, key in zip(keys, place, strict=False))
                if alike and (or_near or len(keys) == len(place)):
                    return True
        return False

    def _value(self, value: Any, place: Place, server: _Found | None) -> Any:
        if self._is(place, self.file.drop):
            return _GONE
        if self.file.keep is not None and not self._is(place, self.file.keep, or_near=True):
            return _GONE
        if isinstance(value, dict):
            table = self._table(value, place, server)
            return table if table or not value else _GONE
        if isinstance(value, list):
            return self._list(value, place, server)
        if self._is(place[:-1], [self.file.env]):
            return self._own_variable(value, place)
        if type(value) is int and is_secret_name(place[-1]):
            return self._leave_out(place)
        return self._text(value, place, server) if isinstance(value, str) else value

    def _table(self, table: dict[str, Any], place: Place, server: _Found | None) -> dict[str, Any]:
        service = next((service for service in self.file.services if self._is(place, [service.at])), None)
        if service:
            if any(table.get(key) != value for key, value in service.only):
                return {}
            remote = service.model or isinstance(value_at(table, (service.url or "").split(".")), str)
            server = _Found(service, place, remote)
        values = {key: self._value(value, (*place, key), server) for key, value in table.items()}
        copy = {key: value for key, value in values.items() if value is not _GONE}
        if service and server:
            self._add_server(server, table, copy)
        return copy

    def _add_server(self, found: _Found, table: dict[str, Any], copy: dict[str, Any]) -> None:
        service, name = found.service, found.place[-1]
        if service.inherits and not found.remote and isinstance(names := copy.get(service.inherits, []), list):
            copy[service.inherits] = [*names, *(name for name in _WAY_OUT if name not in names)]
        if table.get("enabled") is False:
            return
        variables = tuple(name for name in found.variables if not _HOST_ONLY.fullmatch(name))
        stored = tuple(variable for place, variable in service.switches if table.get(place) is True)
        chosen = not service.chosen_by or value_at(self._settings, service.chosen_by.split(".")) == name
        self._servers.append(Server(name, found.url, service.model, chosen, variables, stored, tuple(found.keys)))

    def _list(self, items: list[Any], place: Place, server: _Found | None) -> list[Any]:
        copy = []
        for at, item in enumerate(items):
            before = items[at - 1] if at else None
            follows_flag = isinstance(before, str) and re.fullmatch(r"--[\w-]+", before) and is_secret_name(before)
            if follows_flag and isinstance(item, str) and not item.startswith("-") and not _VARIABLE.fullmatch(item):
                value = self._leave_out(place)
            else:
                # No key leads into a list, so nothing in one can be looked up again by the gate.
                value = self._value(item, place, server and _Found(server.service, server.place, remote=False))
            copy.append(value if value is not _GONE else WITHHELD if isinstance(item, str) else {})
        return copy

    def _own_variable(self, value: object, place: Place) -> object:
        """These become variables of the box, where the user's options win over them."""
        name, text = place[-1], str(value).lower() if isinstance(value, bool) else str(value)
        moves = any(name == variable for _, variable, _ in self.agent.moved_by)
        if value is None or moves or _HOST_ONLY.fullmatch(name) or not name.isidentifier() or "\0" in text:
            return _GONE
        check_characters({".".join(place): text}, self.origin)
        if text and any(name == key.name for key in self.agent.keys):
            self._keys[name] = self._source(text, place, 0, len(text))
        elif is_plain(name, text) or is_listed(name, self.agent.pass_env) or self._is_url_variable(name):
            self._variables[name] = self._redact(text, place, wary=False)
        else:
            self._leave_out(place)
        return _GONE

    def _is_url_variable(self, name: str) -> bool:
        return any(name in key.url_variables for key in self.agent.keys)

    def _text(self, text: str, place: Place, server: _Found | None) -> object:
        for pattern, variable in self.file.base_urls:
            if self._is(place, [pattern]):
                self._variables[variable] = self._redact(text, place, wary=False)
        inner = place[len(server.place) :] if server else ()
        if server and self._is(inner, server.service.variables):
            server.variables.append(text)
            return text if text.isidentifier() and not credential_spans(text, wary=False) else self._leave_out(place)
        if server and server.remote and self._is(inner, [server.service.url]):
            return self._url(text, place, server)
        in_block = len(place) > 1 and _BLOCK.fullmatch(place[-2])
        named = is_secret_name(place[-1]) or (server and self._is(inner, server.service.keys))
        filled = _VARIABLE.sub(lambda found: "/x" if _HOST_ONLY.fullmatch(found[1] or found[3]) else found[0], text)
        if text and (not is_plain(place[-1], filled) if in_block else named):
            # An OAuth client's secret goes to another host, in a request's body.
            return self._credential(text, place, None if "oauth" in inner else server)
        text = _FILE.sub(lambda found: self._inline(found[1], place, server), text)
        return self._redact(text, place, wary=server is not None and inner[-1:] in (("args",), ("command",)))

    def _credential(self, text: str, place: Place, server: _Found | None) -> object:
        start = scheme.end() if (scheme := _SCHEME.match(text)) else 0
        if variable := _VARIABLE.fullmatch(text, start):
            if server:
                server.variables.append(variable[1] or variable[3])
            return f"{text[:start]}${{{variable[1]}}}" if variable[2] else text  # a default may be a key
        if bare := _BARE_VARIABLE.fullmatch(text, start):
            if server:
                server.variables.append(bare[1])
            return text
        if not (server and server.remote) or text.startswith("$(", start):
            return self._leave_out(place)
        if file := _FILE.fullmatch(text, start):
            path = self.locate(file[1])
            return text[:start] + self._blank(place, ("file", path), server) if path else self._leave_out(place)
        if _VARIABLE.search(text):
            return self._leave_out(place)
        return text[:start] + self._blank(place, self._source(text, place, start, len(text)), server)

    def _url(self, text: str, place: Place, server: _Found) -> str:
        def blank(found: re.Match[str]) -> str:
            name = found[1] or found[3]
            if is_secret_name(name) or found.string[: found.start()].endswith("="):
                server.variables.append(name)
                return WITHHELD
            return f"\0{name}{found[2] or ''}\0"

        path_start = re.match(r"(?:\w+://)?[^/?]*", text).end()  # type: ignore[union-attr]
        spans = [span for span in credential_spans(text[:path_start], wary=False) if "@" in text[span[1] : path_start]]
        spans += [(path_start + a, path_start + b) for a, b in credential_spans(text[path_start:], wary=True)]
        copy = bare = text
        for start, end in reversed(spans):
            if start >= path_start and "?" not in text[:start]:  # the gate puts no key into a path
                self._leave_out(place)
                stand_in = WITHHELD
            else:
                stand_in = self._blank(place, self._source(text, place, start, end), server)
            copy = copy[:start] + stand_in + copy[end:]
            bare = bare[:start] + WITHHELD + bare[end:]
        server.url = _VARIABLE.sub(blank, bare.replace("\0", ""))
        return copy

    def _inline(self, name: str, place: Place, server: _Found | None) -> str:
        """A prompt in a file of its own. The box lacks the file, and the agent would refuse to start."""
        path = None if server else self.locate(name)
        if path is None:
            self._leave_out(place)
            return WITHHELD
        return (read_text(path) or "").strip()

    def _redact(self, text: str, place: Place, *, wary: bool) -> str:
        for start, end in reversed(credential_spans(text, wary=wary)):
            self._leave_out(place)
            text = text[:start] + WITHHELD + text[end:]
        return text

    def _leave_out(self, place: Place) -> object:
        self._left_out.append(".".join(place))
        return _GONE

    def _source(self, text: str, place: Place, start: int, end: int) -> Place:
        check_characters({".".join(place): text}, self.origin)
        return ("setting", self.origin, digest(text, 4), str(start), str(end), *place)

    def _blank(self, place: Place, source: Place, server: _Found) -> str:
        label = re.sub(r"[^A-Za-z0-9./_-]", "_", f"{self.file.path}/{'.'.join(place)}")
        name = f"{label}-{digest(repr((place, len(server.keys))), 2)}"
        server.keys.append((name, source))
        return self._fence + name + self._fence
