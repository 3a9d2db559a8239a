"""Open a session with one server, through the official SDK."""

import asyncio
import contextlib
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation, ToolListChangedNotification

from tinny import __version__
from tinny.base.problem import Problem
from tinny.pie.mcp.config import Server, is_http
from tinny.pie.models.access import value_of
from tinny.pie.tools.paths import resolve

# The server's process group is killed when pie's end of a FIFO closes: so also if pie is killed, and also what a
# server leaves behind when it exits.
_TETHER = 'exec 3<"$1"; shift; (trap "" TERM; read _ <&3; kill -KILL 0) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-'

for _name in "mcp", "client":  # with no handler, their tracebacks would land on the screen
    logging.getLogger(_name).addHandler(logging.NullHandler())


@contextlib.asynccontextmanager
async def connect(
    server: Server, cwd: str, hear: Callable[[bytes], None], tools_changed: Callable[[], None]
) -> AsyncIterator[Client]:
    """`hear` gets what may explain a failure."""

    async def on_message(message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            tools_changed()

    async with (
        _http(server, hear) if is_http(server.fields) else _stdio(server, cwd, hear) as transport,
        Client(
            transport,
            client_info=Implementation(name="pie", version=__version__),
            message_handler=on_message,
            cache=None,
            validate_tool_results=False,
        ) as client,
    ):
        yield client


async def _values(server: Server, field: str) -> dict[str, str]:
    written = server.fields.get(field, {})
    return {name: await value_of(written[name], os.environ, f"{name} in its {field}") for name in written}


@contextlib.asynccontextmanager
async def _http(server: Server, hear: Callable[[bytes], None]) -> AsyncIterator[Any]:
    async def note(response: httpx2.Response) -> None:
        if response.status_code in (401, 403) and response.request.method == "POST":
            hint = "is its host allowed, and its key right?" if response.status_code == 403 else "put a key in headers"
            hear(f"HTTP {response.status_code}: {hint}\n".encode())

    headers = await _values(server, "headers")
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):  # the library's own error would show the key
            raise Problem("bad_header", f"its header {name} has an unusual character", fix="correct it")
    headers = {name: value.strip() for name, value in headers.items()}
    async with httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [note]}) as http:
        yield streamable_http_client(server.fields["url"], http_client=http)


@contextlib.asynccontextmanager
async def _stdio(server: Server, cwd: str, hear: Callable[[bytes], None]) -> AsyncIterator[Any]:
    fields, loop = server.fields, asyncio.get_running_loop()
    argv = [os.path.expanduser(w) if w.startswith("~/") else w for w in (fields["command"], *fields.get("args", ()))]
    env = os.environ | await _values(server, "env")
    with contextlib.ExitStack() as stack:
        fifo = stack.enter_context(tempfile.TemporaryDirectory(prefix="pie-mcp-")) + "/tether"
        os.mkfifo(fifo, 0o600)
        stack.callback(os.close, os.open(fifo, os.O_RDWR))
        reading, writing = os.pipe()
        stack.callback(os.close, reading)
        errors = stack.enter_context(open(writing, "w"))
        loop.add_reader(reading, lambda: hear(os.read(reading, 1 << 16)))
        stack.callback(loop.remove_reader, reading)
        folder = resolve(fields.get("cwd", "."), cwd)
        program = StdioServerParameters(command="/bin/sh", args=["-c", _TETHER, "sh", fifo, *argv], env=env, cwd=folder)
        yield stdio_client(program, errors)
