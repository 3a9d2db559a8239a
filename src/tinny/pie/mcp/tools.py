"""A server's tools and resources as pie's tools."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tinny.pie.mcp.connection import Connection, Progress
from tinny.pie.messages import Json, text_block
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult

if TYPE_CHECKING:
    from mcp import Client


def server_tool(connection: Connection, listed: Json, name: str, resize: bool) -> Tool:
    details = {"server": connection.server.name, "tool": listed["name"]}

    async def run(call: Call) -> ToolResult:
        async def request(client: Client, alive: Progress) -> object:
            async def progress(progress: float, total: float | None, message: str | None) -> None:
                await alive(progress, total, message)
                text = message or f"Progress {progress:g}" + (f"/{total:g}" if total else "")
                call.update({"content": [text_block(text)], "details": details})

            return await client.call_tool(listed["name"], call.arguments, progress_callback=progress)

        return _result(await connection.ask(request), details, resize)

    description = listed.get("description", "").strip() or listed.get("title") or listed["name"]
    parameters = {"type": "object", "properties": {}} | listed["inputSchema"]
    return Tool({"name": name, "description": description, "parameters": parameters}, run)


def is_declarable(schema: object) -> bool:
    """Some providers refuse a whole request over one parameter with an unusual name."""
    if isinstance(schema, list):
        return all(map(is_declarable, schema))
    if not isinstance(schema, dict):
        return True
    names = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    rest = [value for key, value in schema.items() if key not in ("properties", "default", "examples", "const", "enum")]
    return all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in names) and is_declarable(
        [*names.values(), *rest]
    )


def resource_tools(connections: Mapping[str, Connection], resize: bool) -> list[Tool]:
    def chosen(call: Call) -> Connection:
        if call.arguments["server"] not in connections:
            raise ToolError(f"The servers with resources are {', '.join(connections)}")
        return connections[call.arguments["server"]]

    def listing(method: str, field: str) -> Any:
        async def run(call: Call) -> ToolResult:
            pages, cursor = [], call.arguments.get("cursor")
            for one in [chosen(call)] if call.arguments.get("server") else connections.values():
                page = await one.ask(lambda client, _: getattr(client, method)(cursor=cursor))
                items = [{key: item[key] for key in item.keys() - {"icons", "_meta"}} for item in page[field]]
                more = {"nextCursor": page["nextCursor"]} if "nextCursor" in page else {}
                pages.append({"server": one.server.name, field: items, **more})
            return _result({"content": [text_block(json.dumps(pages, ensure_ascii=False, sort_keys=True))]}, {}, resize)

        return run

    async def read(call: Call) -> ToolResult:
        answer = await chosen(call).ask(lambda client, _: client.read_resource(call.arguments["uri"]))
        return _result({"content": [{"type": "resource", "resource": one} for one in answer["contents"]]}, {}, resize)

    def tool(name: str, description: str, run: Any, second: str) -> Tool:
        properties = {key: {"type": "string"} for key in ("server", second)}
        parameters = {
            "type": "object",
            "properties": properties,
            "required": list(properties) if second == "uri" else [],
        }
        return Tool({"name": name, "description": description, "parameters": parameters}, run)

    paging = "of every MCP server, or of `server`. For more, give that server and its nextCursor as `cursor`."
    templates = listing("list_resource_templates", "resourceTemplates")
    return [
        tool("list_mcp_resources", f"List the resources {paging}", listing("list_resources", "resources"), "cursor"),
        tool("list_mcp_resource_templates", f"List the URI templates {paging}", templates, "cursor"),
        tool("read_mcp_resource", "Read a resource of an MCP server.", read, "uri"),
    ]


def _result(answer: Json, details: Json, resize: bool) -> ToolResult:
    from tinny.pie.mcp.results import tool_result

    return tool_result(answer, details, resize)
