"""Decide where each of an agent's keys may be sent."""

from __future__ import annotations

from tinny.config.agent import Key
from tinny.config.endpoint import Endpoint, endpoint_of
from tinny.plan.secrets import placeholder_for
from tinny.plan.spec import MODELS, Allowed, Grant, Secret, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from tinny.config.agent import Server
    from tinny.host.agent import AgentFacts
    from tinny.plan.facts import Facts


def keys_grant(facts: Facts, found: AgentFacts, taken: set[str]) -> Grant:
    """`taken` are the names that something else binds."""
    options, keys = facts.options, {key.name: key for key in found.definition.keys}
    # As in the agents themselves, their settings win over the variables that they were started with.
    values = {**facts.environ, **{name: value for copy in found.copies for name, value in copy.variables}}
    values |= {name: value for name, value in options.env if value is not None}
    servers = [server for copy in found.copies for server in copy.servers]
    routes = _Routes(keys, servers, values)
    used = (name for server in servers for name in server.variables)
    sources: dict[str, tuple[str, ...]] = {name: ("env", name) for name in (*keys, *used) if facts.environ.get(name)}
    # A provider that reads a variable must not be sent a key that was stored for the vendor under the same name.
    read = {name for server in servers if server.model for name in server.variables}
    sources |= {name: source for copy in found.copies for name, source in copy.keys if name not in read}

    grant = routes.grant()
    taken = taken | {name for name, _ in (*options.env, *options.secrets)}
    for name, source in sources.items():
        if name not in taken:
            grant += _bind(found.name, name, source, routes.of_variable(name), is_variable=True)
    for server in servers:
        for name, source in server.keys:
            grant += _bind(
                found.name, name, source, dict.fromkeys(routes.of_server(server), server.model), is_variable=False
            )
    return grant


def plain_keys_grant(facts: Facts, keys: tuple[Key, ...], taken: set[str]) -> Grant:
    """Keys in variables, for a box in which no agent's settings say where they go."""
    given = {name: facts.environ.get(name, "") if value is None else value for name, value in facts.options.env}
    routes = _Routes({key.name: key for key in keys}, [], given)
    grant, taken = routes.grant(), taken | {*given, *(name for name, _ in facts.options.secrets)}
    for name in (key.name for key in keys if key.name not in taken):
        grant += _bind("", name, ("env", name), routes.of_variable(name), is_variable=True)
    return grant


def fill_blanks(text: str, values: Mapping[str, str], quote: Callable[[str], str] = str) -> str | None:
    """Fill each NAME, NAME:-DEFAULT and NAME#N (its last N characters) between two NULs. None if one has no value."""
    parts = text.split("\0")
    for at in range(1, len(parts), 2):
        blank, _, default = parts[at].partition(":-")
        name, _, length = blank.partition("#")
        if not (value := values.get(name) or default):
            return None
        parts[at] = quote(value[-int(length or 0) :])
    return "".join(parts)


def _bind(agent: str, name: str, source: tuple[str, ...], hosts: dict[Endpoint, bool], *, is_variable: bool) -> Grant:
    """`hosts` says of each whether it serves a model."""
    if not hosts:
        fix = f"name one with `--secret {name}=HOST`" if is_variable else "put it in a variable and use `--secret`"
        return Grant(notices=(f"{name} is withheld, since its host is not known; {fix}",))
    # Another agent in the box may have stored a different key under the same name.
    placeholder = placeholder_for(name if source == ("env", name) else f"{agent} {name}")
    secrets = (
        Secret(name, placeholder, source, tuple(host for host in hosts if hosts[host] == model), model)
        for model in dict.fromkeys(hosts.values())
    )
    return Grant(
        secrets=tuple(secrets), variables=(Variable(name, placeholder, "a placeholder"),) if is_variable else ()
    )


class _Routes:
    """The hosts that the user's variables and settings lead to."""

    def __init__(self, keys: dict[str, Key], servers: list[Server], values: dict[str, str]) -> None:
        self._keys, self._servers, self._values = keys, servers, values

    def grant(self) -> Grant:
        """Allow them, and pass on the variables that name them."""
        names = [name for key in self._keys.values() for name in key.url_variables]
        urls = {name: self._values[name] for name in names if self._values.get(name)}
        allowed = [Allowed(host, name, MODELS) for name, url in urls.items() if (host := endpoint_of(url))]
        for server in self._servers:
            if server.url:
                why = f"your {'model provider' if server.model else 'MCP server'} {server.name}"
                allowed += [Allowed(host, why, MODELS if server.model else "") for host in self.of_server(server)]
                blanks = (blank.partition(":-")[0] for blank in server.url.split("\0")[1::2])
                urls |= {name: self._values[name] for name in blanks if self._values.get(name)}
        bare = {name: _without_login(url) for name, url in urls.items()}
        return Grant(
            allowed=tuple(allowed),
            variables=tuple(Variable(name, url, "a base URL") for name, url in bare.items()),
            notices=tuple(f"the login or query in {name} is withheld" for name in urls if bare[name] != urls[name]),
        )

    def of_server(self, server: Server) -> tuple[Endpoint, ...]:
        """One with no URL has that of its namesake in another file, or else its vendor's."""
        alike = [other for other in self._servers if server.model and other.model and other.name == server.name]
        if url := server.url or next((other.url for other in reversed(alike) if other.url), None):
            return _hosts_of(fill_blanks(url, self._values))
        vendors = (key for key in self._keys.values() if server.model and server.name in key.providers)
        return next(map(self._of_key, vendors), ())

    def of_variable(self, name: str) -> dict[Endpoint, bool]:
        key = self._keys.get(name, Key(name))
        users = [
            server
            for server in self._servers
            if name in (*server.variables, *server.stored)
            or (server.model and server.url and server.name in key.providers)
        ]
        hosts = {host: server.model for server in users for host in self.of_server(server)}
        if not any(server.model and server.chosen for server in users):
            hosts |= dict.fromkeys(self._of_key(key), True)
        return hosts

    def _of_key(self, key: Key) -> tuple[Endpoint, ...]:
        url = next(filter(None, map(self._values.get, key.url_variables)), None)
        return _hosts_of(url) if url else key.hosts


def _hosts_of(url: str | None) -> tuple[Endpoint, ...]:
    return (host,) if url and (host := endpoint_of(url)) else ()


def _without_login(url: str) -> str:
    scheme, is_url, rest = url.partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{path}" if is_url else url
