"""One server's life: it connects in the background, fails alone, and connects again when it is next needed."""

from __future__ import annotations

import asyncio
import importlib
import os
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from tinny.base.paths import in_box
from tinny.base.problem import Problem
from tinny.pie.mcp.config import Server
from tinny.pie.messages import Json
from tinny.pie.tools.protocol import ToolError

if TYPE_CHECKING:
    from mcp import Client

MAX_PAGES = 100
BOX_LIBRARIES = f"~/.local/lib/pie/python3.{sys.version_info.minor}"  # in a box, pie sees no site-packages
CLOSE_SECONDS = 6  # the SDK gives a server 2 to exit, and 2 more after SIGTERM
_CONNECTION_CLOSED = -32000
Progress = Callable[[float, float | None, str | None], Awaitable[None]]


class Connection:
    def __init__(self, server: Server, cwd: str, changed: Callable[[Connection], None] = lambda _: None) -> None:
        self.server, self._cwd, self._changed = server, cwd, changed
        self.state = "connecting" if server.is_enabled() else "disabled"  # or connected, or failed
        self.error, self.instructions, self.has_resources = "", "", False
        self.tools: list[Json] = []
        self._client: Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._settled, self._stale = asyncio.Event(), asyncio.Event()
        self._heard = b""

    def start(self) -> None:
        if self._task is None and self.state == "connecting":
            self._task = asyncio.create_task(self._live())

    async def settled(self) -> None:
        """Until it is connected or has failed."""
        self.start()
        if self._task:
            await self._settled.wait()

    async def close(self) -> None:
        task, self._task = self._task, None
        while task and not task.done():
            task.cancel()
            await asyncio.wait([task], timeout=CLOSE_SECONDS)

    async def restart(self) -> None:
        if self.state != "connecting":
            self.state, self.error = "connecting", ""
            self._settled.clear()
            old, self._task = self._task, None
            self._task = asyncio.create_task(self._live(old))
        await self.settled()

    async def ask(self, request: Callable[[Client, Progress], Awaitable[Any]]) -> Json:
        """It is never sent twice, since the server may have acted on it. Progress restarts the clock."""
        await (self.restart() if self.state == "failed" else self.settled())
        name, seconds = self.server.name, self.server.seconds()
        if not self._client:
            raise ToolError(f"The MCP server {name} is not connected: {self.error}")

        async def progress(*_: object) -> None:
            if not clock.expired():
                clock.reschedule(asyncio.get_running_loop().time() + seconds)

        try:
            async with asyncio.timeout(seconds) as clock:
                return _plain(await request(self._client, progress))
        except TimeoutError:
            raise ToolError(f"The MCP server {name} did not answer within {seconds:g} seconds") from None
        except Exception as error:
            if getattr(error, "code", None) == _CONNECTION_CLOSED and "closed" in str(error).lower():
                self._fail(error)
                raise ToolError(f"The MCP server {name} is gone: {self.error}") from None
            raise ToolError(f"The MCP server {name} answered with an error: {error}") from None

    async def _live(self, earlier: asyncio.Task[None] | None = None) -> None:
        """All in one task, as the SDK's contexts need."""
        try:
            if earlier:
                earlier.cancel()
                await asyncio.wait([earlier])
            self._heard = b""
            sdk = await load_sdk()
            async with (
                asyncio.timeout(self.server.seconds()) as clock,
                sdk.connect(self.server, self._cwd, self._hear, self._stale.set) as client,
            ):
                self.instructions = client.instructions or ""
                self.has_resources = client.server_capabilities.resources is not None
                while True:
                    self._stale.clear()
                    self.tools = await _tools_of(client)
                    clock.reschedule(None)
                    self._client, self.state = client, "connected"
                    self._changed(self)
                    self._settled.set()
                    await self._stale.wait()
        except Exception as error:
            if asyncio.current_task() is self._task:
                self._fail(error)
        finally:
            self._client = None

    def _hear(self, data: bytes) -> None:
        self._heard = (self._heard + data)[-2000:]

    def _fail(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        reason = str(error) or type(error).__name__
        if isinstance(error, Problem):
            reason = f"{error.message}\n  fix: {error.fix}"
        elif isinstance(error, TimeoutError):
            reason = f"no answer within {self.server.seconds():g} seconds"
        heard = dict.fromkeys(self._heard.decode(errors="replace").strip().splitlines()[-5:])
        was_failed, self.state, self.error = self.state == "failed", "failed", "\n  ".join([reason, *heard])
        self._settled.set()
        if not was_failed:
            self._changed(self)


async def load_sdk() -> Any:
    if in_box() and (own := os.path.expanduser(BOX_LIBRARIES)) not in sys.path:
        sys.path.append(own)
    try:
        return await asyncio.to_thread(importlib.import_module, "tinny.pie.mcp.client")
    except ImportError as error:
        fix = "install the Python package mcp where tinny is installed"
        if in_box():
            fix = "start `tinny pie` anew on the host container profile, or run this once in the box: "
            fix += f"python3 -m pip install --target {BOX_LIBRARIES} 'mcp>=2.4,<3'"
        raise Problem("mcp_missing", f"the MCP SDK cannot be loaded ({error})", fix=fix) from None


async def _tools_of(client: Client) -> list[Json]:
    tools: list[Json] = []
    cursor = None
    for _ in range(MAX_PAGES if client.server_capabilities.tools is not None else 0):
        page = await client.list_tools(cursor=cursor)
        tools += map(_plain, page.tools)
        if not (cursor := page.next_cursor):
            break
    return tools


def _plain(model: Any) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))
