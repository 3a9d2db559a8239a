"""`/copy` and `/share`."""

from __future__ import annotations

import asyncio
import os
import tempfile

from tinny.base.desktop import SHARE_WARNING, copy_text, find_gh, make_gist
from tinny.base.paths import in_box
from tinny.pie.messages import text_of
from tinny.pie.session.export import export_html
from tinny.pie.session.finding import forkable
from tinny.pie.session.page import page
from tinny.pie.tui.commands.host import ask_host
from tinny.pie.tui.screen import Screen


async def copy(screen: Screen, _: str) -> None:
    replies = (text_of(each["content"]) for each in reversed(screen.agent.messages) if each["role"] == "assistant")
    await copy_out(screen, next(filter(str.strip, replies), ""))


async def copy_out(screen: Screen, text: str) -> None:
    if not text:
        screen.notify("There is nothing to copy")
    else:
        screen.notify(
            (await ask_host(screen, "copy", text) or "Not copied") if in_box() else copy_text(text, 1, os.environ)
        )


async def share(screen: Screen, _: str) -> None:
    if not forkable(screen.agent.session):
        return screen.notify("There is nothing to share yet")
    address = await (ask_host(screen, "share", page(screen.agent.session)) if in_box() else _share_from_here(screen))
    return screen.notify(f"Shared as a secret gist: {address}" if address else "Not shared")


async def _share_from_here(screen: Screen) -> str | None:
    find_gh(os.environ)
    answers = ("Cancel", "Upload")
    if await screen.select(f"Upload the whole session as a secret gist? {SHARE_WARNING}", answers) != answers[1]:
        return None
    screen.notify("Uploading...")
    with tempfile.TemporaryDirectory() as folder:
        path = export_html(screen.agent.session, f"{folder}/session.html")
        return await asyncio.to_thread(make_gist, path, os.environ)
