"""An MCP server on the official SDK: on stdio, or, given a key, on HTTP at the port that it prints."""

import asyncio
import os
import socket
import subprocess
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from starlette.responses import Response

server = MCPServer("lab", instructions="Mind the units.", log_level="ERROR")


@server.tool(name="add-up")
def add(a: int, b: int) -> int:
    """Sum two numbers."""
    return a + b


@server.tool()
def variable(name: str, times: int = 1) -> str:
    """Read the environment."""
    return os.environ[name] * times


@server.tool()
async def nap(ticks: int, report: bool, context: Context) -> str:
    """Take a while."""
    for tick in range(ticks):
        await asyncio.sleep(0.5)
        if report:
            await context.report_progress(tick)
    return "rested"


@server.tool()
def spawn() -> int:
    """Leave a process behind."""
    return subprocess.Popen(["sleep", "100"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).pid


@server.tool()
def crash() -> None:
    """Exit at once."""
    os._exit(1)


@server.resource("note://first")
def note() -> str:
    return "a note"


def serve_http(key, certificate=None):
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        refused = scope["type"] == "http" and (b"authorization", f"Bearer {key}".encode()) not in scope["headers"]
        await (Response(status_code=401) if refused else app)(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error", ssl_certfile=certificate)).run([listener])


if __name__ == "__main__":
    serve_http(*sys.argv[1:]) if sys.argv[1:] else server.run()
