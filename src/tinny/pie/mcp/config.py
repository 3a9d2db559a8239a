"""Read Pi's `mcp.json`: the user's, then a trusted project's. A bad entry is reported and left out."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.pie.context.jsonfile import read_object
from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json

EXPOSURES = ("codemode", "codemode-deferred", "deferred", "direct", "hidden")
_OVERRIDES = ("enabled", "exposure", "toolExposure")
_MAX_NAME = 64  # of a tool, at most providers


class Server(Record):
    name: str
    scope: str
    file: str
    fields: Json

    def seconds(self) -> float:
        return float(self.fields.get("timeout", 60))

    def is_enabled(self) -> bool:
        return bool(self.fields.get("enabled", True))

    def prefix(self) -> str:
        return f"mcp__{self.name.replace('-', '_')}__"

    def exposures(self) -> set[str]:
        """All that its tools can have."""
        return {self.exposure(), *map(_plain, self.fields.get("toolExposure", {}).values())}

    def exposure(self, tool: str | None = None) -> str:
        """direct, deferred or hidden. A name wins over the patterns, and of those the first."""
        rules = self.fields.get("toolExposure", {}) if tool else {}
        matching = (rules[rule] for rule in rules if fnmatchcase(tool or "", re.sub(r"([?[])", r"[\1]", rule)))
        return _plain(rules.get(tool) or next(matching, self.fields.get("exposure", "deferred")))

    def tool_names(self, tools: Sequence[str]) -> dict[str, str]:
        """Pi's, so that sessions and `--tools` carry over. One that is too long or not unique ends in a hash."""
        from collections import Counter
        from hashlib import sha256

        names = {tool: self.prefix() + re.sub(r"\W", "_", tool, flags=re.ASCII) for tool in tools}
        uses = Counter(names.values())
        for tool, name in names.items():
            if len(name) > _MAX_NAME or uses[name] > 1:
                digest = sha256(f"{self.name}\0{tool}".encode()).hexdigest()[:8]
                names[tool] = f"{name[: _MAX_NAME - 9]}_{digest}"
        return names


def _plain(exposure: str) -> str:
    return "deferred" if exposure.startswith("codemode") else exposure  # pie has no code mode


def read_servers(settings: Settings) -> tuple[list[Server], list[str]]:
    """The servers, and what is wrong with the files."""
    servers: dict[str, Server] = {}
    errors = []
    for scope, folder in zip(("global", "project"), settings.folders(), strict=False):
        try:
            entries = read_object(file := f"{folder}/mcp.json").get("mcpServers", {})
        except Problem as problem:
            errors.append(problem.message)
            continue
        if not isinstance(entries, dict):
            errors.append(f"{file}: mcpServers must be an object")
            continue
        for name, fields in entries.items():
            server = Server(name, scope, file, fields)
            known = servers.get(server.prefix())
            if known and isinstance(fields, dict) and not fields.keys() & {"command", "url", "type"}:
                server = known.replace(fields=known.fields | {key: fields[key] for key in _OVERRIDES if key in fields})
            if known and known.name != name:
                errors.append(f"{file}: {name} is not used: its tools would be named like those of {known.name}")
            elif fault := fault_in(name, server.fields):
                errors.append(f"{file}: {name} is not used: {fault}")
            else:
                servers[server.prefix()] = server
    return list(servers.values()), errors


def fault_in(name: str, fields: object) -> str | None:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        return "a name has only letters, digits, _ and -"
    if not isinstance(fields, dict):
        return "it must be an object"
    kind = fields.get("type", "http" if "url" in fields else "stdio")
    if kind not in ("stdio", "http", "streamable-http"):
        return "its type must be stdio or http; a server with /sse often has /mcp too"
    target = fields.get("command" if kind == "stdio" else "url")
    if not (isinstance(target, str) and target and (kind == "stdio" or re.match(r"(?i)https?://[^/]", target))):
        return "it needs a command, or a url that starts with https:// or http://"
    timeout, arguments, rules = fields.get("timeout", 60), fields.get("args", []), fields.get("toolExposure", {})
    checks = {
        "args must be a list of strings": isinstance(arguments, list) and all(isinstance(a, str) for a in arguments),
        "env and headers must map names to strings": all(_is_texts(fields.get(key, {})) for key in ("env", "headers")),
        "cwd and description must be strings": all(isinstance(fields.get(k, ""), str) for k in ("cwd", "description")),
        "enabled must be true or false": isinstance(fields.get("enabled", True), bool),
        "timeout must be a number of seconds over 0": type(timeout) in (int, float) and 0 < timeout < 2**31,
        "protocol must be auto or 2026-07-28": fields.get("protocol", "auto") in ("auto", "2026-07-28"),
        "an exposure must be direct, deferred, codemode or hidden": _is_texts(rules)
        and all(one in EXPOSURES for one in (fields.get("exposure", "direct"), *rules.values())),
        "pie does not send a provider's key to a server; put a key in headers": "auth" not in fields,
    }
    return next((fault for fault, holds in checks.items() if not holds), None)


def is_http(fields: Mapping[str, object]) -> bool:
    return "url" in fields and fields.get("type") != "stdio"


def _is_texts(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
