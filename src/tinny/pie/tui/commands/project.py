"""`/trust` and `/reload`: which of the project's files are loaded, and loading them again."""

from __future__ import annotations

import os

from tinny.base.problem import Problem
from tinny.pie.context.trust import FOR_THIS_RUN, decide_trust, needs_trust, save_trust
from tinny.pie.tui.screen import Item, Screen


async def ask_trust(screen: Screen) -> None:
    """If the folder has settings or code for pie, and nothing says yet whether to load them."""
    if screen.agent.options.approve is None and decide_trust(screen.agent.settings) is None:
        await _choose(screen, f"{screen.agent.session.cwd} has settings or extensions, which can run code. Load them?")
    elif not screen.agent.settings.trusted and needs_trust(screen.agent.session.cwd):
        screen.notify("This project's own settings and extensions are left out. /trust changes that", "warning")


async def trust(screen: Screen, _: str) -> None:
    settings = screen.agent.settings
    _require_idle(screen)
    await _choose(screen, f"{settings.cwd} is {'trusted' if settings.trusted else 'not trusted'} now")


async def _choose(screen: Screen, title: str) -> None:
    agent = screen.agent
    folder = os.path.realpath(agent.session.cwd)
    items = [
        Item("Trust", (folder, True)),
        Item("Trust the parent folder", (os.path.dirname(folder), True), os.path.dirname(folder)),
        Item("Trust until pie ends", (None, True)),
        Item("Do not trust", (folder, False)),
        Item("Do not trust until pie ends", (None, False)),
    ]
    picked = await screen.pick(title, items)
    if not (picked and picked.item):
        return
    place, trusted = picked.item.value
    if place:
        save_trust(folder, agent.settings.agent_dir, None)  # the nearest decision counts
        save_trust(place, agent.settings.agent_dir, trusted)
    FOR_THIS_RUN[folder] = trusted
    if trusted != agent.settings.trusted:
        await _load_again(screen)
    if trusted != agent.settings.trusted:
        screen.notify("Noted, but --approve or --no-approve decides for this run", "warning")
    else:
        screen.notify(f"This project's settings and extensions are {'loaded' if trusted else 'left out'}")


async def reload(screen: Screen, _: str) -> None:
    _require_idle(screen)
    await _load_again(screen)
    screen.notify("Reloaded settings, keys, themes, extensions, skills, templates and context files")
    await ask_trust(screen)


async def _load_again(screen: Screen) -> None:
    await screen.agent.reload()
    screen.redraw()


def _require_idle(screen: Screen) -> None:
    screen.agent.compactor.require_idle()
    if screen.agent.is_running:
        raise Problem("busy", "The agent is working", fix="wait for it, or press Escape")
