"""What an extension can show and ask, on the terminal or through an RPC client."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Sequence
from contextvars import ContextVar
from typing import Literal, Protocol, TypeVar

from tinny.base.text import say
from tinny.pie.hooks import Hooks

T = TypeVar("T")
Level = Literal["info", "warning", "error"]
Placement = Literal["aboveEditor", "belowEditor"]
TIMEOUT: ContextVar[float | None] = ContextVar("timeout", default=None)  # of the open dialog, for a UI to show


class UI(Protocol):
    """What a mode offers. A dismissed dialog gives None or False, and cancelling one takes it away."""

    async def select(self, title: str, options: Sequence[str], /) -> str | None: ...
    async def confirm(self, title: str, message: str, /) -> bool: ...
    async def input(self, title: str, placeholder: str, /) -> str | None: ...
    async def editor(self, title: str, prefill: str, /) -> str | None: ...
    def notify(self, message: str, level: Level, /) -> None: ...
    def set_status(self, key: str, text: str | None, /) -> None: ...
    def set_widget(self, key: str, lines: Sequence[str] | None, placement: Placement, /) -> None: ...
    def set_title(self, title: str, /) -> None: ...
    def set_editor_text(self, text: str, /) -> None: ...
    def get_editor_text(self) -> str: ...


class Dialogs:
    """The mode's `UI` with timeouts, in seconds. Where there is none, every dialog is dismissed at once."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks

    async def select(self, title: str, options: Sequence[str], *, timeout: float | None = None) -> str | None:
        ui = self._hooks.ui
        return await _within(timeout, ui.select(title, list(options))) if ui else None

    async def confirm(self, title: str, message: str = "", *, timeout: float | None = None) -> bool:
        ui = self._hooks.ui
        return bool(ui and await _within(timeout, ui.confirm(title, message)))

    async def input(self, title: str, placeholder: str = "", *, timeout: float | None = None) -> str | None:
        ui = self._hooks.ui
        return await _within(timeout, ui.input(title, placeholder)) if ui else None

    async def editor(self, title: str, prefill: str = "") -> str | None:
        ui = self._hooks.ui
        return await _within(None, ui.editor(title, prefill)) if ui else None

    def notify(self, message: str, level: Level = "info") -> None:
        if ui := self._hooks.ui:
            ui.notify(message, level)
        elif level != "info":
            say(message)

    def set_status(self, key: str, text: str | None) -> None:
        if ui := self._hooks.ui:
            ui.set_status(key, text)

    def set_widget(self, key: str, lines: Sequence[str] | None, placement: Placement = "aboveEditor") -> None:
        if ui := self._hooks.ui:
            ui.set_widget(key, None if lines is None else list(lines), placement)

    def set_title(self, title: str) -> None:
        if ui := self._hooks.ui:
            ui.set_title(title)

    def set_editor_text(self, text: str) -> None:
        if ui := self._hooks.ui:
            ui.set_editor_text(text)

    def get_editor_text(self) -> str:
        return self._hooks.ui.get_editor_text() if self._hooks.ui else ""


async def _within(seconds: float | None, dialog: Awaitable[T]) -> T | None:
    token = TIMEOUT.set(seconds)
    try:
        async with asyncio.timeout(seconds or None):
            return await dialog
    except TimeoutError:
        return None
    finally:
        TIMEOUT.reset(token)
