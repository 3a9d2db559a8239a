"""The terminal itself, through prompt_toolkit: it paints frames and reports keys, pastes and the mouse."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Callable
from typing import Any, Protocol

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import Layout, UIContent, UIControl
from prompt_toolkit.layout import Window as Pane
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.renderer import print_formatted_text
from prompt_toolkit.styles import Style

from tinny.pie.tui.colors import Rgb
from tinny.pie.tui.editor import CURSOR
from tinny.pie.tui.presses import EXTENDED_OFF, EXTENDED_ON, name_of
from tinny.pie.tui.text import Line, plain

FRAME_SECONDS = 0.04  # between frames that no key asked for
# With the mouse: its buttons, the wheel and dragging.
_ON, _OFF = EXTENDED_ON + "\x1b[?1002h\x1b[?1006h", EXTENDED_OFF + "\x1b[?1002l\x1b[?1006l"
_KEEP_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
_MOUSE = re.compile(r"\x1b\[<(\d+);(\d+);(\d+)([mM])")
_GROUND = re.compile(r"\x1b\]11;rgb:" + "/".join([r"([0-9a-fA-F]{1,4})"] * 3))


class Listener(Protocol):
    def press(self, key: str) -> None: ...
    def paste(self, text: str) -> None: ...
    def mouse(self, button: int, column: int, row: int, released: bool) -> None: ...
    def background(self, color: Rgb) -> None: ...
    def crashed(self, error: BaseException) -> None: ...


class _Frames(UIControl):
    def __init__(self, frame: Callable[[int, int], list[Line]]) -> None:
        self._frame = frame

    def is_focusable(self) -> bool:
        return True

    def create_content(self, width: int, height: int) -> UIContent:
        lines: list[Any] = self._frame(width, height)[-height:]
        marked = (row for row in reversed(range(len(lines))) if (CURSOR, "") in lines[row])
        cursor = next((Point(len(plain(lines[y][: lines[y].index((CURSOR, ""))])), y) for y in marked), None)
        return UIContent(lines.__getitem__, len(lines), cursor, show_cursor=cursor is not None)


class Window:
    def __init__(self, frame: Callable[[int, int], list[Line]]) -> None:
        self._keys = KeyBindings()
        true_color = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        self._app: Application[None] = Application(
            Layout(Pane(_Frames(frame))),
            key_bindings=self._keys,
            full_screen=True,
            color_depth=ColorDepth.from_env() or (ColorDepth.TRUE_COLOR if true_color else None),
            include_default_pygments_style=False,
            max_render_postpone_time=0,
        )
        self._app.ttimeoutlen = 0.03  # after which an escape is the Escape key
        self._timer: asyncio.TimerHandle | None = None
        self._modes = False
        self._painted = asyncio.Event()
        self.send(_KEEP_TITLE)
        self._app.after_render += self._after_frame

    async def run(self, listener: Listener) -> None:
        def receive(event: KeyPressEvent) -> None:
            press = event.key_sequence[0]
            if press.key == Keys.BracketedPaste:
                listener.paste(press.data)
            elif mouse := _MOUSE.fullmatch(press.data):
                listener.mouse(int(mouse[1]), int(mouse[2]) - 1, int(mouse[3]) - 1, mouse[4] == "m")
            elif ground := _GROUND.match(key := name_of(press, event.key_processor.input_queue)):
                listener.background(tuple(int(part, 16) / (16 ** len(part) - 1) for part in ground.groups()))
            else:
                listener.press(key)

        self._keys.add(Keys.Any, eager=True, save_before=lambda _: False)(receive)
        asyncio.get_running_loop().set_exception_handler(
            lambda _, context: listener.crashed(context.get("exception") or RuntimeError(context["message"]))
        )
        try:
            await self._app.run_async(lambda: self.send("\x1b]11;?\x07"), False, handle_sigint=False)
        finally:
            asyncio.get_running_loop().set_exception_handler(None)

    def _after_frame(self, _: object) -> None:
        self._set_modes(not self._app.is_done)
        self._painted.set()

    def _set_modes(self, on: bool) -> None:
        """Only on the alternate screen, since a terminal keeps key modes for each screen."""
        if on != self._modes:
            self._modes = on
            self.send(_ON if on else _OFF)

    def close(self) -> None:
        if self._app.is_running and not self._app.is_done:
            self._set_modes(False)
            self.send(_RESTORE_TITLE)
            self._app.exit()

    def send(self, sequence: str) -> None:
        self._app.output.write_raw(sequence)
        self._app.output.flush()

    def set_style(self, rules: dict[str, str]) -> None:
        self._app.style = Style.from_dict(rules)

    def refresh(self, seconds: float = FRAME_SECONDS) -> None:
        """Paint within this time."""
        loop = asyncio.get_running_loop()
        if self._timer and self._timer.when() > loop.time() + seconds:
            self._timer.cancel()
            self._timer = None
        self._timer = self._timer or loop.call_later(seconds, self._paint)

    def _paint(self) -> None:
        self._timer = None
        self._app.invalidate()

    async def painted(self) -> None:
        self._painted.clear()
        self._app.invalidate()
        await self._painted.wait()

    @contextlib.asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """The terminal as it was, for something else to use."""
        self._set_modes(False)
        async with in_terminal():
            yield

    def print(self, lines: list[Line]) -> None:
        """Once it is closed."""
        text = FormattedText([piece for line in lines for piece in (*line, ("", "\n"))])
        print_formatted_text(self._app.output, text, self._app.style or Style([]), color_depth=self._app.color_depth)
