"""Keep the listed settings of one package manager, with placeholders where the credentials were."""

from __future__ import annotations

import base64
import os
import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from tinny.base.digest import digest
from tinny.config.endpoint import Endpoint, endpoint_of
from tinny.config.path_tokens import with_placeholders, without_tokens
from tinny.host.packages import Index, PackageKey

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.config.package_formats import Tree
    from tinny.host.package_settings import Reader

_PLACES = ("extra", "main", "links", "downloads", "file")  # the first that matches a key counts
_CREDENTIALS = ("secret", "secret64", "login", "login64")
# What comes before a URL is cargo's `sparse+` or the name that uv gives an index.
_URL = re.compile(r"(?i)(?P<lead>[\w-]+=|sparse\+)?(?P<scheme>https?://)(?:(?P<login>[^/]*)@)?(?P<rest>[^@/]+(?:/.*)?)")
_REFERENCE = re.compile(r"\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}|\$([A-Za-z_]\w*)")
_PRIVATE_NAME = re.compile(r"(?i)auth|cred|key|pass|secret|token")
_ADDRESS_IN_KEY = re.compile(r"(//[^/]+)(/.*)")
_TOKEN_IN_URL = re.compile(r"\?|^[^/]+/t/[^/]+")  # a query, or conda's /t/TOKEN


class Findings:
    """What all the filters have found. The dicts of None are sets that keep their order."""

    def __init__(self) -> None:
        self.indexes: dict[tuple[str, str], Index] = {}
        self.mirrored: dict[str, None] = {}
        self.keys: dict[tuple[str, ...], PackageKey] = {}
        self.values: dict[tuple[str, ...], str] = {}
        self.notices: dict[str, None] = {}
        self.exposed: dict[str, None] = {}
        self.authorities: dict[str, None] = {}
        self.named: dict[str, None] = {}

    def key(self, tool: str, place: str, endpoint: Endpoint, value: str, user: str | None, login: str = "") -> str:
        """Note a credential and give its placeholder. With no `user` it is a token."""
        source = ("package", tool, place, str(endpoint))
        placeholder = f"tinny-placeholder-{digest(repr(source), 12)}"
        login = login or ("Bearer {}" if user is None else f"Basic {user}:{{}}")
        name = f"{tool}'s credential for {endpoint}"
        self.keys[source] = PackageKey(name, placeholder, source, endpoint, login.replace("{}", placeholder))
        self.values[source] = value
        return placeholder

    def address(self, tool: str, endpoint: Endpoint, rest: str) -> str:
        """Note the tokens in `rest`, a URL from its host on, and give it with their placeholders."""
        host = rest.partition("/")[0]
        path, tokens = with_placeholders(rest.removeprefix(host))
        for start, token in tokens.items():
            source, name = ("package", tool, start, str(endpoint)), f"the token in {tool}'s address at {endpoint}"
            self.keys[source] = PackageKey(name, start[-len(token) :], source, endpoint, "", start)
            self.values[source] = token
        if not tokens and (shown := without_tokens(path)) != path:
            self.exposed[f"what may be a token in {tool}'s address {endpoint}{shown}"] = None
        return host + path


class Filter:
    def __init__(self, tool: str, rules: dict[str, Any], host: Reader, findings: Findings) -> None:
        self._tool, self._rules, self._host, self._found = tool, rules, host, findings
        self._owners: dict[object, Endpoint] = {}  # the indexes, by each thing that a credential can refer to

    def apply(self, variables: dict[str, str], tree: Tree) -> tuple[dict[str, str], Tree]:
        tree = _with_safe_keys(tree)
        # Twice, since a credential may come before its index.
        results = [(self._keep(variables, (), {}), self._keep(tree, ("",), {})) for _ in range(2)]
        return results[1][0] or {}, results[1][1] or {}

    def _keep(self, value: Any, path: tuple[str, ...], table: Tree) -> Any:
        """What is left of `value`, which lies in `table`, or None. The path of a variable is its name alone."""
        if isinstance(value, dict):
            kept = {key: self._keep(item, (*path, str(key)), value) for key, item in value.items()}
            kept = {key: item for key, item in kept.items() if item is not None}
            return None if "url" in value and "url" not in kept else kept or None
        if isinstance(value, list):
            return [kept for item in value if (kept := self._keep(item, path, table)) is not None] or None
        kind = self._kind(path)
        if kind == "plain":
            return None if isinstance(value, str) and re.search("://[^/]*@", value) else value
        if kind is None or not isinstance(value, str):
            return None
        value, private = self._expand(value) if len(path) > 1 else (value, [])
        if kind == "authority":
            if (file := _from_home(value)).startswith("/") and file.isprintable():
                self._found.authorities[file] = None
            return None
        if kind in _CREDENTIALS:
            return self._credential(kind, value, path, table)
        parts = re.split(r"(\s+|[,|](?=\w+://|direct\b|off\b))", value.strip())
        words = [self._place(kind, word, path, table, private) for word in parts[::2]]
        joined = "".join(gap + word for gap, word in zip(["", *parts[1::2]], words, strict=True) if word)
        return joined.lstrip(",|").strip() or None

    def _kind(self, path: tuple[str, ...]) -> str | None:
        spellings = [[_plain(part) for part in path]]
        if len(path) == 1:
            spellings.append([_plain(path[0][len(self._rules["prefix"]) :])])
        for kind in ("plain", "authority", *_CREDENTIALS, *_PLACES):
            for rule in self._rules.get(kind, ()):
                steps = [rule] if rule.startswith("/") else rule.split("/")
                if any(len(s) >= len(steps) and all(map(fnmatchcase, s[-len(steps) :], steps)) for s in spellings):
                    return kind
        return None

    def _expand(self, value: str) -> tuple[str, list[str]]:
        """Also the values put in that must not be left in the result."""
        private = []

        def replacement(match: re.Match[str]) -> str:
            name = match[1] or match[3]
            if match[3] and self._rules["format"] not in ("toml", "yaml"):
                return match[0]
            self._found.named[name] = None
            text = self._host.environ.get(name) or match[2] or ""
            private.extend([text] if text and _PRIVATE_NAME.search(name) else [])
            return text

        return _REFERENCE.sub(replacement, value) if self._rules.get("expands") else value, private

    def _place(self, kind: str, word: str, path: tuple[str, ...], table: Tree, private: list[str]) -> str | None:
        """One URL, path or name in a setting."""
        marks = self._rules.get("main_if", {})
        if word and (kind == "main" or any(table.get(key) in values for key, values in marks.items())):
            self._found.mirrored[self._rules.get("stands_for", self._tool)] = None
        if word.startswith(("/", "~/", "file:/")):
            is_url = word.startswith("file:")
            local = unquote(re.sub("^file:(//(localhost)?)?", "", word)) if is_url else _from_home(word)
            shared = self._host.share(local, self._tool)
            return shared and (f"file://{quote(shared)}" if is_url else shared)
        url = _URL.fullmatch(word)
        endpoint = url and endpoint_of(url["scheme"] + url["rest"])
        rest = url["rest"] if url else word
        if _TOKEN_IN_URL.search(rest) or any(text in rest for text in private) or (not endpoint and "@" in word):
            reason = "its address may hold a credential that the gate cannot put in"
            self._found.notices[f"{self._tool} in the box does not get `{path[-1]}`: {reason}"] = None
            return None
        if not url or not endpoint:
            return word
        rest = self._found.address(self._tool, endpoint, rest)
        lead, bare = url["lead"] or "", url["scheme"] + rest
        protocol = {"links": "links", "downloads": "", "file": ""}.get(kind, self._rules["protocol"])
        why = f"{self._tool} setting {path[-1]}"
        self._found.indexes.setdefault((self._tool, bare), Index(self._tool, bare, endpoint, why, protocol))
        if kind in ("main", "extra"):
            beside = id(table) if kind == "main" or ":" not in path[-1] else None
            authority = f"//{rest.partition('/')[0].lower()}"
            for owner in (beside, authority, f"//{endpoint}", _plain(lead[:-1]), *_names(path, table)):
                self._owners[owner] = endpoint
        return lead + url["scheme"] + self._login(url["login"] or "", rest, endpoint) + rest

    def _login(self, login: str, rest: str, endpoint: Endpoint) -> str:
        user, colon, password = login.partition(":")
        if not (user or password) or self._is_public(endpoint):
            return ""
        if password and password != "x-oauth-basic":
            return f"{user}:{self._found.key(self._tool, rest, endpoint, unquote(password), unquote(user))}@"
        token = self._found.key(self._tool, rest, endpoint, unquote(user), None, f"Basic {{}}:{password}")
        return f"{token}{colon}{password}@"

    def _credential(self, kind: str, value: str, path: tuple[str, ...], table: Tree) -> str | None:
        """Only an index that the user's own settings name gets its credential."""
        addresses = [match[0].lower() for part in path if (match := re.search(r"//[^/]+?(?=/|:\D|$)", part))]
        names = _names(path, table)
        owners: Sequence[object] = addresses or names or [id(table)]
        endpoint = next((self._owners[owner] for owner in owners if owner in self._owners), None)
        if not value or endpoint is None or self._is_public(endpoint):
            return None
        encoded = kind.endswith("64") or (kind == "login" and ":" not in value)
        try:
            value = base64.b64decode(value + "==").decode() if encoded else value
        except ValueError:
            return None
        user, lead = None, ""
        if kind.startswith("login"):
            user, _, value = value.partition(":")
            lead = f"{user}:"
        elif path[-1].lower().endswith("password"):
            sibling = re.sub("(?i)(?<=:)_password$|password$", "username", path[-1]).lower()
            user = next((str(item) for key, item in table.items() if str(key).lower() == sibling), "")
        login = "{}" if self._rules["protocol"] == "cargo" else ""
        text = lead + self._found.key(self._tool, "/".join((*path, *names)), endpoint, value, user, login)
        return base64.b64encode(text.encode()).decode() if encoded else text

    def _is_public(self, endpoint: Endpoint) -> bool:
        """A token for a public registry is good for nothing but publishing."""
        return self._host.is_public(endpoint, self._rules.get("public", []))


def _with_safe_keys(tree: Tree) -> Tree:
    """npm and Yarn put an index's address into the keys of its settings."""
    return {
        _ADDRESS_IN_KEY.sub(lambda address: address[1] + with_placeholders(address[2])[0], str(key)): (
            _with_safe_keys(item) if isinstance(item, dict) else item
        )
        for key, item in tree.items()
    }


def _from_home(path: str) -> str:
    return os.path.expanduser("~") + path[1:] if path.startswith("~/") else path


def _plain(key: str) -> str:
    return key.lower().replace("_", "-")


def _names(path: tuple[str, ...], table: Tree) -> list[str]:
    """What the index that a setting belongs to is called."""
    if len(path) == 1:
        return re.findall(r"^\w+-(?:index|registries)-(.+)-\w+$", _plain(path[0]))
    own = [table[key] for key in ("name", "id") if isinstance(table.get(key), str)]
    return [_plain(name) for name in (*own, *(path[-2:-1] if path[-3:-2] == ("registries",) else ()))]
