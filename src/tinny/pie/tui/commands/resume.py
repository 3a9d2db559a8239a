"""`/resume`: find, rename, delete and open saved sessions."""

from __future__ import annotations

import asyncio
import os
import time

from tinny.base.paths import in_box
from tinny.base.problem import Problem
from tinny.base.text import count
from tinny.pie.agent.switching import switch_session
from tinny.pie.session.file import Session
from tinny.pie.session.finding import Listed
from tinny.pie.tui.commands.project import ask_trust
from tinny.pie.tui.commands.tree_rows import one_line
from tinny.pie.tui.screen import Item, Screen

_EVERYWHERE, _NAMED, _PATHS = "tui.input.tab", "app.session.toggleNamedFilter", "app.session.togglePath"
_RENAME, _DELETE = "app.session.rename", "app.session.delete"
_ACTIONS = {_EVERYWHERE: "all folders", _NAMED: "named", _PATHS: "paths", _RENAME: "rename", _DELETE: "delete"}


async def resume(screen: Screen, query: str) -> None:
    await pick_session(screen, query)


async def pick_session(screen: Screen, query: str = "") -> bool:
    """Whether one was opened."""
    agent, at = screen.agent, 0
    switches: set[str] = set()
    while True:
        everywhere = _EVERYWHERE in switches
        found = await asyncio.to_thread(list, agent.shelf.listing(everywhere=everywhere))
        items = [_row(each, switches, agent.session) for each in found if each.name or _NAMED not in switches]
        title = f"Resume a {'named ' * (_NAMED in switches)}session ({'all folders' if everywhere else 'this folder'})"
        if not (
            picked := await screen.pick(title, items, at=min(at, max(len(items) - 1, 0)), query=query, actions=_ACTIONS)
        ):
            return False
        query, at = picked.query, items.index(picked.item) if picked.item else 0
        if picked.action in (_EVERYWHERE, _NAMED, _PATHS):
            switches ^= {picked.action}
        elif picked.item and picked.action:
            try:
                await (_rename if picked.action == _RENAME else _delete)(screen, picked.item.value)
            except Problem as problem:
                screen.notify(f"{problem.message}; {problem.fix}", "error")
        elif picked.item:
            return await _open(screen, picked.item.value)


def _row(listed: Listed, switches: set[str], current: Session) -> Item:
    notes = [count(listed.message_count, "message"), _ago(time.time() - listed.modified)]
    notes += [listed.path] if _PATHS in switches else [listed.cwd] if _EVERYWHERE in switches else []
    color = "accent" if _is_open(listed, current) else "warning" if listed.name else "text"
    return Item(one_line(listed.name or listed.first_message) or "(no messages)", listed, " · ".join(notes), color)


def _ago(seconds: float) -> str:
    units = ((86400, "d"), (3600, "h"), (60, "min"))
    return next((f"{seconds // size:.0f} {unit} ago" for size, unit in units if seconds >= size), "now")


def _is_open(listed: Listed, current: Session) -> bool:
    return os.path.realpath(listed.path) == os.path.realpath(current.path or os.devnull)


async def _open(screen: Screen, listed: Listed) -> bool:
    agent = screen.agent
    try:
        if not await switch_session(agent, listed.path):
            screen.notify("Cancelled")
            return False
    except Problem as problem:
        if problem.code not in ("session_folder_gone", "session_in_use"):
            raise
        if not await screen.confirm("Continue a copy of it here?", problem.message):
            return False
        await agent.adopt(agent.shelf.fork_file(listed.path), "resume")
    screen.redraw()
    screen.notify("Resumed the session")
    await ask_trust(screen)
    return True


async def _rename(screen: Screen, listed: Listed) -> None:
    if not (name := (await screen.input("Name", text=listed.name or "") or "").strip()):
        return
    if _is_open(listed, screen.agent.session):
        screen.agent.rename(name)
    else:
        with Session.open(listed.path, listed.cwd) as session:
            session.set_name(name)


async def _delete(screen: Screen, listed: Listed) -> None:
    if in_box():
        raise Problem(
            "session_kept", "A box cannot delete the host's sessions", fix="use `tinny pie --no-box --resume`"
        )
    if _is_open(listed, screen.agent.session):
        raise Problem("session_open", "That is the open session", fix="leave it with /new first")
    if await screen.confirm("Delete this session for good?", one_line(listed.name or listed.first_message)):
        with Session.open(listed.path, listed.cwd):  # which fails if another pie has it
            os.unlink(listed.path)
