"""Extensions' dialogs and notices, as requests to an RPC client."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence

from tinny.pie.extensions.ui import TIMEOUT, Level, Placement
from tinny.pie.json_values import present
from tinny.pie.messages import Json


class RpcUI:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._open: dict[str, asyncio.Future[Json]] = {}
        self._closed = False

    def answer(self, response: Json) -> None:
        """One that comes late, or names no dialog, is dropped."""
        if (waiting := self._open.get(str(response.get("id")))) and not waiting.done():
            waiting.set_result({} if response.get("cancelled") else response)

    def close(self) -> None:
        """Nobody is left to answer, so every dialog is dismissed."""
        self._closed = True
        for name in self._open:
            self.answer({"id": name})

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        return await self._text("select", title=title, options=options)

    async def confirm(self, title: str, message: str) -> bool:
        return (await self._ask("confirm", title=title, message=message)).get("confirmed") is True

    async def input(self, title: str, placeholder: str) -> str | None:
        return await self._text("input", title=title, placeholder=placeholder or None)

    async def editor(self, title: str, prefill: str) -> str | None:
        return await self._text("editor", title=title, prefill=prefill or None)

    def notify(self, message: str, level: Level) -> None:
        self._request("notify", message=message, notifyType=level)

    def set_status(self, key: str, text: str | None) -> None:
        self._request("setStatus", statusKey=key, statusText=text)

    def set_widget(self, key: str, lines: Sequence[str] | None, placement: Placement) -> None:
        below = None if placement == "aboveEditor" else placement
        self._request("setWidget", widgetKey=key, widgetLines=lines, widgetPlacement=below)

    def set_title(self, title: str) -> None:
        self._request("setTitle", title=title)

    def set_editor_text(self, text: str) -> None:
        self._request("set_editor_text", text=text)

    def get_editor_text(self) -> str:
        return ""

    def _request(self, method: str, **fields: object) -> str:
        name = os.urandom(16).hex()
        self._send({"type": "extension_ui_request", "id": name, "method": method, **present(**fields)})
        return name

    async def _ask(self, method: str, **fields: object) -> Json:
        if self._closed:
            return {}
        seconds = TIMEOUT.get()
        name = self._request(method, **fields, timeout=round(seconds * 1000) if seconds else None)
        self._open[name] = asyncio.get_running_loop().create_future()
        try:
            return await self._open[name]
        finally:
            del self._open[name]

    async def _text(self, method: str, **fields: object) -> str | None:
        value = (await self._ask(method, **fields)).get("value")
        return value if isinstance(value, str) else None
