"""`pie mcp add`, `remove` and `list`."""

import argparse
import asyncio
import json
import sys
from collections.abc import Sequence

from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.text import printable, say
from tinny.pie.context.jsonfile import change_object
from tinny.pie.context.settings import Settings
from tinny.pie.mcp.config import EXPOSURES, fault_in, read_servers
from tinny.pie.mcp.connection import Connection
from tinny.pie.mcp.servers import summary
from tinny.pie.messages import Json
from tinny.pie.subcommands import add_command, add_local, settings_for


def run(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("pie mcp")
    commands = parser.add_subparsers(required=True)
    add = add_local(add_command(commands, "add", _add, "Add or replace a server: --url URL, or -- COMMAND..."))
    remove = add_local(add_command(commands, "remove", _remove, "Take a server out of mcp.json"))
    for command in add, remove:
        command.add_argument("server")
    for option in "--url", "--cwd", "--description":
        add.add_argument(option)
    for option in "--env", "--header":
        add.add_argument(option, action="append", default=[], metavar="NAME=VALUE")
    add.add_argument("--bearer-token-env-var", metavar="NAME")
    add.add_argument("--exposure", choices=EXPOSURES)
    listing = add_command(commands, "list", _list, "Connect to each server, and show its tools or its error")
    listing.add_argument("--json", action="store_true")
    end = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[1:end])
    given.command = words[end + 1 :]
    return int(given.act(given, settings_for(given)))


def _file(given: argparse.Namespace, settings: Settings) -> str:
    return f"{settings.project_dir if given.local else settings.agent_dir}/mcp.json"


def _add(given: argparse.Namespace, settings: Settings) -> int:
    headers = _pairs(given.header)
    if given.bearer_token_env_var:
        headers["Authorization"] = f"Bearer ${{{given.bearer_token_env_var}}}"
    http = {"url": given.url, "headers": headers}
    stdio = {
        "command": "".join(given.command[:1]),
        "args": given.command[1:],
        "env": _pairs(given.env),
        "cwd": given.cwd,
    }
    fields = http | stdio | {"exposure": given.exposure, "description": given.description}
    fields = {name: value for name, value in fields.items() if value}
    mixed = any(http.values()) and any(stdio.values()) and "it has options of both a url and a command"
    if fault := mixed or fault_in(given.server, fields):
        raise Problem("usage", f"{given.server} is not added: {fault}", fix="see pie mcp add -h", status=BAD_INPUT)
    change_object(path := _file(given, settings), lambda file: _servers(file, path).update({given.server: fields}))
    print(f"Added {given.server} to {path}")
    return 0


def _remove(given: argparse.Namespace, settings: Settings) -> int:
    def change(file: Json) -> None:
        if _servers(file, path).pop(given.server, None) is None:
            raise Problem("mcp_unknown", f"{path} has no {given.server}", fix="see pie mcp list", status=NOT_FOUND)

    change_object(path := _file(given, settings), change)
    print(f"Removed {printable(given.server)} from {path}")
    return 0


def _servers(file: Json, path: str) -> Json:
    if not isinstance(servers := file.setdefault("mcpServers", {}), dict):
        raise Problem("bad_json", f"mcpServers in {path} is not an object", fix="correct it", status=BAD_INPUT)
    return servers


def _pairs(entries: list[str]) -> dict[str, str]:
    if not all("=" in entry[1:] for entry in entries):
        raise Problem("usage", "an --env or --header has no value", fix="write NAME=VALUE", status=BAD_INPUT)
    return dict(entry.split("=", 1) for entry in entries)


def _list(given: argparse.Namespace, settings: Settings) -> int:
    servers, errors = read_servers(settings)
    connections = [Connection(server, settings.cwd) for server in servers]
    asyncio.run(_visit(connections))
    if given.json:
        json.dump({"servers": list(map(_report, connections)), "errors": errors}, sys.stdout, indent=2)
        print()
    else:
        lines = [line for connection in connections for line in _lines(connection)]
        print("\n".join(map(printable, lines)) or "No MCP servers are configured.")
        for error in errors:
            say(error)
    return int(bool(errors) or any(connection.state == "failed" for connection in connections))


async def _visit(connections: list[Connection]) -> None:
    try:
        await asyncio.gather(*(connection.settled() for connection in connections))
    finally:
        await asyncio.gather(*(connection.close() for connection in connections))


def _report(connection: Connection) -> Json:
    server = connection.server
    report = {"name": server.name, "scope": server.scope, "source": server.file, "enabled": server.is_enabled()}
    report |= {"exposure": server.exposure(), "state": connection.state, "tools": [t["name"] for t in connection.tools]}
    return report | ({"error": connection.error} if connection.error else {})


def _lines(connection: Connection) -> list[str]:
    server = connection.server
    names = server.tool_names([tool["name"] for tool in connection.tools])
    marks = {tool: f" [{server.exposure(tool)}]" * (server.exposure(tool) != server.exposure()) for tool in names}
    return [*summary(connection).split("\n"), *(f"  {name}{marks[tool]}" for tool, name in names.items())]
