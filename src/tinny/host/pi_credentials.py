"""Take the keys and logins out of Pi's files, and note where each may go."""

from __future__ import annotations

import base64
import json
import re
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from tinny.base import catalog
from tinny.base.files import read_text
from tinny.base.pi_auth import copilot_proxy, copilot_url, variables_in
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.credentials import credential_spans, is_plain, is_secret_name
from tinny.config.pi_values import (
    found_at,
    keys_in_query,
    split_scheme,
    strings,
    urls_in,
    whereabouts,
    without_user,
)
from tinny.host.pi import Key, Provider, key_prefix

if TYPE_CHECKING:
    from tinny.base.cache import Watch

Json = dict[str, Any]

_PLAIN_HEADERS = ("accept", "anthropic-beta", "anthropic-version", "content-type", "user-agent")
# What a login holds besides these, such as Google's signing key, stays on the host.
_PLAIN_LOGIN_FIELDS = ("accountId", "availableClassifierModelIds", "availableModelIds", "enterpriseUrl", "gateway")
_NEVER = 2**53 - 1
_OPENAI_CLAIM = "https://api.openai.com/auth"


def built_in_providers(watch: Watch) -> dict[str, Provider]:
    def urls(hosts: list[str]) -> tuple[str, ...]:
        return tuple(f"https://{host}" for host in hosts)

    def template(url: str) -> tuple[str, str, str]:
        before, variable, after = re.split(r"\$\{|\}", url)
        return before, variable, after

    watch(catalog.PROVIDERS_FILE)
    return {
        name: Provider(
            name,
            urls=urls(row.get("hosts", [])),
            key_variables=tuple(row.get("keys", ())),
            url_variables=tuple(map(template, row.get("urls", ()))),
            settings=tuple(row.get("settings", ())),
            login_urls=urls(row.get("login", [])),
        )
        for name, row in catalog.providers().items()
    }


class Credentials:
    """`files` are the box's copies, in which each of `keys` has left its name between two NULs."""

    def __init__(self, folder: str, files: dict[str, Json], watch: Watch) -> None:
        self._folder, self.files = folder, deepcopy(files)
        self._auth, self._models, self._mcp = files["auth.json"], files["models.json"], files["mcp.json"]
        self.providers = built_in_providers(watch)
        self.keys: dict[str, Key] = {}
        self.servers: list[str] = []
        self.notices: list[str] = []
        for name, provider in list((providers := self._entries("models.json", "providers")).items()):
            if _has_key_in_path(provider, wary=False):  # an account's id in a path looks random too
                del providers[name]
                self.files["auth.json"].pop(name, None)
                self.notices.append(
                    f"Pi's provider {name} is left out, since its URL holds a key: move that to `apiKey`"
                )
            else:
                self._take_from_provider(name, provider)
        logins = self._entries("auth.json")
        for name, stored in logins.items():
            logins[name] = self._login(name, stored) if stored.get("type") == "oauth" else self._api_key(name, stored)
        servers = self._entries("mcp.json", "mcpServers")
        for name, server in list(servers.items()):
            words = " ".join(text for _, text in strings([server.get("command"), server.get("args")]))
            if credential_spans(words, wary=True) or _has_key_in_path(server, wary=True):
                del servers[name]
                fix = "move the key to its `headers`, or to its `env` with `--secret NAME=HOST`"
                self.notices.append(f"Pi's MCP server {name} is left out, since its command or URL holds a key: {fix}")
            else:
                self._take_from_server(name, server)

    def use_saved_key(self, provider: str, path: str) -> None:
        """One of `tinny.host.pi_saved_keys`, in place of what Pi holds."""
        if provider in self.providers:
            key = self._key(("auth.json", provider, "saved"), "value", provider)
            key = key.replace(what=f"the saved key of {provider}", source=("file", path))
            mark = self._mark(key.replace(before=key_prefix(read_text(path) or "")))
            kept = {name: value for name, value in self.files["auth.json"].get(provider, {}).items() if name == "env"}
            self.files["auth.json"][provider] = {"type": "api_key", "key": mark, **kept}

    def _entries(self, file: str, table: str | None = None) -> dict[str, Json]:
        entries: dict[str, Json] = self.files[file].get(table, {}) if table else self.files[file]
        wrong = [n for n in entries if not isinstance(entries[n], dict)] if isinstance(entries, dict) else [table]
        if wrong:
            message = f"cannot read {self._folder}/{file}: {wrong[0]!r} must be an object"
            raise Problem("settings_invalid", message, fix="correct the file", status=BAD_INPUT)
        return entries

    def _provider(self, name: str) -> Provider:
        return self.providers.setdefault(name, Provider(name))

    def _also_at(self, name: str, *urls: str) -> None:
        provider = self._provider(name)
        self.providers[name] = provider.replace(own_urls=(*provider.own_urls, *map(_origin, urls)))

    def _take_from_provider(self, name: str, provider: Json) -> None:
        if provider.get("baseUrl"):
            self.providers[name] = self._provider(name).replace(urls=())
        self._also_at(name, *urls_in(provider))
        for place, text in list(strings(provider)):
            where = ("models.json", "providers", name, *place)
            if place[-1] == "baseUrl":
                _put(provider, place, self._url(where, text))
            elif text and (place[-1] == "apiKey" or _is_private_header(place, text)):
                _put(provider, place, self._value(where, text, provider=name))

    def _api_key(self, name: str, stored: Json) -> Json:
        provider, copy = self._provider(name), dict[str, Any](type=stored.get("type"))
        if isinstance(key := stored.get("key"), str) and key:
            copy["key"] = self._value(("auth.json", name, "key"), key, provider=name)
        own = self._own_variables(name)
        for before, variable, after in provider.url_variables:
            if own.get(variable):
                self.providers[name] = provider.replace(urls=(), url_variables=())
                self._also_at(name, before + own[variable] + after)
                break
        used = {v for _, text in strings([key, found_at(self._models, "providers", name)]) for v in variables_in(text)}
        for variable, text in own.items():
            if variable in provider.key_variables:
                text = self._mark(self._key(("auth.json", name, "env", variable), "literal", provider=name))
            elif variable in used:
                continue
            elif variable not in provider.settings and not is_plain(variable, text):
                fix = f"export it, and name its host with `--secret {variable}=HOST`"
                self.notices.append(f"{variable} of {name} in Pi's auth.json is withheld: {fix}")
                continue
            copy.setdefault("env", {})[variable] = text
        return copy

    def _own_variables(self, provider: str | None) -> dict[str, str]:
        return {place[0]: text for place, text in strings(found_at(self._auth, provider or "", "env")) if place}

    def _login(self, name: str, stored: Json) -> Json:
        """A login that Pi never needs to refresh, with a token of the shape that it expects."""
        token = str(stored.get("access"))
        before, after = key_prefix(token), ""
        if account := _openai_account(token):
            parts = ({"alg": "none"}, {_OPENAI_CLAIM: {"chatgpt_account_id": account}})
            before = "".join(base64.b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)
        elif name == "github-copilot" and (url := copilot_url(token, stored)):
            after = f";{proxy}" if (proxy := copilot_proxy(token)) else ""
            self._also_at(name, url)
        key = self._key(("auth.json", name, "access"), "login", provider=name).replace(before=before, after=after)
        plain = {field: stored[field] for field in _PLAIN_LOGIN_FIELDS if field in stored}
        return {"type": "oauth", "access": self._mark(key), "refresh": "", "expires": _NEVER, **plain}

    def _take_from_server(self, name: str, server: Json) -> None:
        url = server["url"] if isinstance(server.get("url"), str) else None
        if url and server.get("enabled") is not False:
            self.servers.append(_origin(url))
            if isinstance(provider := found_at(server, "auth", "provider"), str):
                self._also_at(provider, url)
        for place, text in list(strings(server)):
            where = ("mcp.json", "mcpServers", name, *place)
            if place == ("url",):
                server["url"] = self._url(where, text)
            elif place[0] == "headers" and (variables_in(text) or not is_plain(place[-1], text)):
                _put(server, place, self._value(where, text, url=url))
            elif place[0] == "env" and not is_plain(place[-1], "path" if _is_home_path(text) else text):
                _put(server, place, self._value(where, text, name=place[-1]))
            elif place[0] not in ("env", "headers", "toolExposure") and is_secret_name(place[-1]):
                _put(server, place, self._value(where, text))

    def _value(
        self,
        where: tuple[str, ...],
        text: str,
        provider: str | None = None,
        url: str | None = None,
        name: str | None = None,
    ) -> str:
        """Take out a value that Pi would resolve: a literal, a reference to variables, or a command."""
        scheme, rest = split_scheme(text)
        own = self._own_variables(provider)
        variables = tuple(variable for variable in variables_in(text) if not own.get(variable))
        before = "sk-" if provider == "openai" and text.startswith("!") else key_prefix(rest)
        key = self._key(where, "value", provider, url).replace(variables=variables, before=before)
        return scheme + self._mark(key.replace(name=name) if name and name.isidentifier() and name.isascii() else key)

    def _url(self, where: tuple[str, ...], url: str) -> str:
        url = without_user(url)  # Pi cannot use such a URL either
        for number, (start, end) in reversed(list(enumerate(keys_in_query(url)))):
            url = url[:start] + self._mark(self._key(where, f"url {number}", url=url)) + url[end:]
        return url

    def _key(self, where: tuple[str, ...], kind: str, provider: str | None = None, url: str | None = None) -> Key:
        file, *place = where
        owner = place[0 if file == "auth.json" else 1]
        entry = (
            found_at(self._mcp, "mcpServers", owner)
            if file == "mcp.json"
            else found_at(self._models, "providers", owner)
        )
        field = {"apiKey": "key", "access": "login"}.get(place[-1], place[-1])
        name = re.sub(r"[^A-Z0-9]+", "_", f"PI_{owner}_{field}".upper())
        source = ("pi", self._folder, kind, whereabouts(entry), file, *place)
        return Key(name, f"the {field} of {owner} in Pi's {file}", source, provider, url and _origin(url))

    def _mark(self, key: Key) -> str:
        name, number = key.name, 1
        while name in self.keys:
            name = f"{key.name}_{(number := number + 1)}"
        self.keys[name] = key.replace(name=name)
        return f"\0{name}\0"


def _put(entry: Json, place: tuple[str, ...], text: str) -> None:
    parent = found_at(entry, *place[:-1])
    parent[int(place[-1]) if isinstance(parent, list) else place[-1]] = text


def _origin(url: str) -> str:
    scheme, separator, rest = without_user(url).partition("://")
    return scheme + separator + re.split(r"[/?#]", rest)[0] if separator else ""


def _is_private_header(place: tuple[str, ...], text: str) -> bool:
    is_plain = place[-1].lower() in _PLAIN_HEADERS and not text.startswith("!") and not variables_in(text)
    return place[-2:-1] == ("headers",) and not is_plain


def _has_key_in_path(entry: Json, *, wary: bool) -> bool:
    """The gate puts keys into headers and queries only."""
    return any(credential_spans(without_user(url).partition("?")[0], wary=wary) for url in urls_in(entry))


def _is_home_path(text: str) -> bool:
    return text.startswith(("$HOME", "${HOME}"))


def _openai_account(token: str) -> object:
    try:
        _, claims, _ = token.split(".")
        return found_at(json.loads(base64.urlsafe_b64decode(claims + "==")), _OPENAI_CLAIM, "chatgpt_account_id")
    except ValueError:
        return None
