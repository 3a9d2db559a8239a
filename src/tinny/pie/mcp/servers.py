"""The MCP servers of one session, and which of their tools the model is offered."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from tinny.base.problem import Problem
from tinny.base.text import count
from tinny.pie.context.settings import Settings
from tinny.pie.hooks import Command, Hooks
from tinny.pie.mcp.config import Server, read_servers
from tinny.pie.mcp.connection import Connection, load_sdk
from tinny.pie.mcp.search import best_matches
from tinny.pie.mcp.tools import is_declarable, resource_tools, server_tool
from tinny.pie.messages import ToolDeclaration
from tinny.pie.options import Options
from tinny.pie.tools.protocol import Call, Tool, ToolResult, text_result

START_SECONDS = 0.3  # loading the SDK would compete with the first paint
PROMPT_WAIT_SECONDS = 10
SEARCH_LIMIT = 8


class Servers:
    def __init__(
        self, settings: Settings, options: Options, hooks: Hooks, had: Iterable[str], warn: Callable[[str], None]
    ) -> None:
        """`had` are the tools that the session has declared so far."""
        servers, errors = read_servers(settings)
        for error in errors:
            warn(error)
        self.connections = {server.name: Connection(server, settings.cwd, self._changed) for server in servers}
        self._options, self._warn, self._resize = options, warn, settings["images.autoResize"]
        self._loaded = set(had)
        self._listed = [entry for entry in options.tools or () if entry[0] not in "+-"]
        self._known: dict[str, tuple[Tool, str]] = {}  # with its exposure
        self._waited, self._hooks = False, hooks
        info = {"path": "builtin:mcp", "source": "builtin", "scope": "user", "origin": "top-level"}
        hooks.commands["mcp"] = Command("Show the MCP servers, or reconnect one", self._command, info)
        self._starting = asyncio.get_running_loop().call_later(START_SECONDS, self._start)

    def _start(self) -> None:
        for connection in self.connections.values():
            connection.start()

    async def close(self) -> None:
        self._starting.cancel()
        self._hooks.commands.pop("mcp", None)
        await asyncio.gather(*(connection.close() for connection in self.connections.values()))

    async def ready(self) -> None:
        """The first prompt waits, for a while, for the servers whose tools it has to declare."""
        if self._waited:
            return
        needed = [one for one in self.connections.values() if self._is_needed(one.server)]
        if needed:
            with contextlib.suppress(Problem):  # each connection reports it
                await load_sdk()  # not on the servers' time
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PROMPT_WAIT_SECONDS):
                await asyncio.gather(*(connection.settled() for connection in needed))
        self._waited = True
        for name in (one.server.name for one in needed if one.state == "connecting"):
            self._warn(f"the MCP server {name} is still connecting, so pie goes on without its tools for now")

    def _is_needed(self, server: Server) -> bool:
        if not server.is_enabled():
            return False
        prefix = server.prefix()
        named = (name.partition("*")[0] for name in (*self._loaded, *self._listed) if name.startswith("mcp__"))
        return "direct" in server.exposures() or any(a.startswith(prefix) or prefix.startswith(a) for a in named)

    def tools(self) -> dict[str, Tool]:
        """Those that can be declared now."""
        offered = {
            name: tool
            for name, (tool, exposure) in self._known.items()
            if name in self._loaded or _matches(name, self._listed) or (exposure == "direct" and not self._listed)
        }
        servers = [one.server for one in self.connections.values() if one.server.is_enabled()]
        if searched := [server for server in servers if "deferred" in server.exposures()]:
            offered["tool_search"] = self._search_tool(searched)
        return offered

    def _changed(self, connection: Connection) -> None:
        if connection.state == "failed":  # its tools stay, and a call connects again
            return self._warn(f"the MCP server {connection.server.name} failed: {connection.error}")
        self._known = {}
        for one in self.connections.values():
            names = one.server.tool_names([listed["name"] for listed in one.tools])
            for listed in one.tools:
                name, exposure = names[listed["name"]], one.server.exposure(listed["name"])
                if exposure == "hidden":
                    continue
                if is_declarable(listed["inputSchema"]) and name not in self._known:
                    self._known[name] = server_tool(one, listed, name, self._resize), exposure
                elif one is connection:
                    self._warn(f"{name} is left out: its name is taken, or providers refuse a parameter's name")
        holders = {n: c for n, c in self.connections.items() if c.has_resources and c.server.exposure() != "hidden"}
        widest = "direct" if any(one.server.exposure() == "direct" for one in holders.values()) else "deferred"
        for tool in resource_tools(holders, self._resize) if holders else ():
            self._known[tool.declaration["name"]] = tool, widest

    def _search_tool(self, servers: list[Server]) -> Tool:
        """Its description does not depend on what has connected, so that the provider's cache holds."""
        listing = "".join(f"\n- {one.name}: {one.fields.get('description', '')}".rstrip(": ") for one in servers)
        description = f"Find tools by what they do. The matches can be called from your next turn. Servers:{listing}"
        parameters = {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "Words for the task, or a server's or a tool's name"},
                "limit": {"type": "integer", "minimum": 1, "description": f"{SEARCH_LIMIT} if not given"},
            },
            "required": ["query"],
        }
        declaration: ToolDeclaration = {"name": "tool_search", "description": description, "parameters": parameters}
        return Tool(declaration, self._search, f"Find the tools of {', '.join(one.name for one in servers)}")

    async def _search(self, call: Call) -> ToolResult:
        await asyncio.gather(*(connection.settled() for connection in self.connections.values()))
        filtered = any(entry.startswith("mcp__") for entry in self._listed)
        barred = [*self._options.exclude_tools, *(entry[1:] for entry in self._options.tools or () if entry[0] == "-")]
        texts = {
            name: tool.declaration["description"]
            for name, (tool, _) in self._known.items()
            if not _matches(name, barred) and (not filtered or _matches(name, self._listed))
        }
        found = best_matches(call.arguments["query"], texts, call.arguments.get("limit", SEARCH_LIMIT))
        self._loaded.update(found)
        lines = ["These tools are ready:" if found else "No tool matches."]
        lines += [f"- {name}: {texts[name].splitlines()[0][:200]}" for name in found]
        for name, one in self.connections.items():
            if one.state == "failed":
                lines.append(f"The server {name} failed: {one.error}")
            elif one.instructions and any(tool.startswith(one.server.prefix()) for tool in found):
                lines.append(f"The server {name} says: {one.instructions[:2000]}")
        return text_result("\n".join(lines), {"loaded": found})

    async def _command(self, arguments: str) -> None:
        """`/mcp`, or `/mcp reconnect NAME`."""
        verb, _, name = arguments.strip().partition(" ")
        if verb == "reconnect" and name in self.connections and self.connections[name].server.is_enabled():
            await self.connections[name].restart()
        elif verb:
            return self._warn("write /mcp, or /mcp reconnect and the name of an enabled server")
        text = "\n".join(map(summary, self.connections.values())) or "No MCP servers are configured."
        if self._hooks.ui:
            self._hooks.ui.notify(text, "info")
        else:
            self._warn(text)


def summary(connection: Connection) -> str:
    server = connection.server
    state = (
        f"connected, {count(len(connection.tools), 'tool')}" if connection.state == "connected" else connection.state
    )
    return f"{server.name}: {state} ({server.exposure()}, {server.scope})" + (
        f"\n  {connection.error}" if connection.error else ""
    )


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
