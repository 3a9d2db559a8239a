"""From a box, ask tinny on the host for something. It asks the user itself; see `tinny.keeper.errands`."""

from __future__ import annotations

import asyncio
import os
import select
import termios
import tty

from tinny.base.errands import MAX_BYTES, Sieve, frame
from tinny.base.problem import Problem
from tinny.base.text import size_text
from tinny.pie.tui.screen import Screen

_HELLO_SECONDS = 5


async def ask_host(screen: Screen, word: str, text: str = "") -> str | None:
    """None if the user declined."""
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise Problem("too_large", f"That is over the limit of {size_text(MAX_BYTES)}", fix="use /export")
    async with screen.lend_terminal():
        verdict, reply = await asyncio.to_thread(_exchange, frame(word, text))
    if verdict != "ok" and reply:
        message, _, fix = reply.rpartition("; ")
        raise Problem("host_refused", message, fix=fix)
    return reply if verdict == "ok" else None


def _exchange(request: bytes) -> tuple[str, str]:
    modes = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        if _ask(frame("hello"), _HELLO_SECONDS) and (answer := _ask(request, None)):
            return answer
    finally:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    fix = "start pie with `tinny pie`, with no tmux or the like inside the box"
    raise Problem("host_unreachable", "tinny on the host does not answer", fix=fix)


def _ask(request: bytes, seconds: float | None) -> tuple[str, str] | None:
    with open(1, "wb", closefd=False) as terminal:
        terminal.write(request)
    sieve = Sieve()
    while not (answer := sieve.take()) and select.select([0], [], [], seconds)[0] and (data := os.read(0, 4096)):
        sieve.feed(data)
    return answer
