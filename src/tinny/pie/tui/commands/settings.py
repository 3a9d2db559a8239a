"""`/settings`: the common ones, saved as they are changed."""

from __future__ import annotations

import json

from tinny.base.record import Record
from tinny.pie.models.thinking import LEVELS
from tinny.pie.tui.commands.tree_rows import FILTERS
from tinny.pie.tui.screen import Item, Screen


class _Setting(Record):
    name: str
    title: str
    values: tuple[object, ...]  # the first is the default


_ON, _OFF, _PACES = (True, False), (False, True), ("one-at-a-time", "all")
_SETTINGS = (
    _Setting("compaction.enabled", "Compact automatically", _ON),
    _Setting("retry.enabled", "Retry automatically", _ON),
    _Setting("hideThinkingBlock", "Hide thinking", _OFF),
    _Setting("defaultThinkingLevel", "Default thinking level", ("medium", *(one for one in LEVELS if one != "medium"))),
    _Setting("steeringMode", "Steering messages", _PACES),
    _Setting("followUpMode", "Follow-up messages", _PACES),
    _Setting("images.autoResize", "Shrink large images", _ON),
    _Setting("images.blockImages", "Block images", _OFF),
    _Setting("enableSkillCommands", "Skills as commands", _ON),
    _Setting("doubleEscapeAction", "Escape twice", ("tree", "fork", "none")),
    _Setting("treeFilterMode", "Filter of /tree", tuple(FILTERS)),
    _Setting("branchSummary.skipPrompt", "Never offer a branch summary", _OFF),
    _Setting("defaultProjectTrust", "Trust new projects", ("ask", "always", "never")),
    _Setting("quietStartup", "Quiet start", _OFF),
)


async def settings(screen: Screen, query: str) -> None:
    saved, at = screen.agent.settings, 0
    offered = [_Setting("theme", "Theme", tuple(screen.theme_names())), *_SETTINGS]
    while True:
        items = [Item(each.title, each, _shown(_current(screen, each))) for each in offered]
        picked = await screen.pick("Settings", items, at=at, query=query)
        if not (picked and picked.item):
            return
        setting, at, query = picked.item.value, items.index(picked.item), picked.query
        if (value := await _next(screen, setting)) is None:
            continue
        saved.save(setting.name, value)
        if setting.name == "theme":
            screen.initial_theme = None
        screen.redraw()
        if saved.get(setting.name) != value:
            screen.notify(f"Saved, but this project's settings set {setting.name} too, and win", "warning")


def _current(screen: Screen, setting: _Setting) -> object:
    if setting.name == "theme" and screen.initial_theme:
        return screen.initial_theme
    return screen.agent.settings.get(setting.name, setting.values[0])


async def _next(screen: Screen, setting: _Setting) -> object:
    current = _current(screen, setting)
    at = setting.values.index(current) if current in setting.values else 0
    if len(setting.values) == 2 and setting.name != "theme":
        return setting.values[1 - at]
    picked = await screen.pick(setting.title, [Item(_shown(value), value) for value in setting.values], at=at)
    return picked.item.value if picked and picked.item else None


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
