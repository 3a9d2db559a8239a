"""`/model` and `/thinking`."""

from __future__ import annotations

from tinny.base.problem import BAD_INPUT, Problem
from tinny.pie.models.patterns import full_name, split_level
from tinny.pie.models.protocol import Model
from tinny.pie.tui.screen import Item, Screen

_LEVELS = {
    "off": "No thinking",
    "minimal": "As little as the model allows",
    "low": "A little, for simple tasks",
    "medium": "For most tasks",
    "high": "For hard tasks",
    "xhigh": "Slow and costly",
    "max": "As much as the model allows",
}


async def model(screen: Screen, words: str) -> None:
    choice, settings = screen.agent.choice, screen.agent.settings
    if not (models := choice.registry.available()):
        raise Problem("no_model", "No model is available", fix="use /login")
    wanted, level = split_level(words)
    if named := [each for each in models if words.lower() in _names(each)]:
        level = None  # the id itself ends in what looks like one
    else:
        named = [each for each in models if wanted.lower() in _names(each)]
    save = False
    if len(named) != 1:
        usual, scoped = (settings.get("defaultProvider"), settings.get("defaultModel")), [c.model for c in choice.scope]
        models.sort(key=lambda each: (each != choice.model, each not in scoped))
        items = [_row(each, each == choice.model, (each["provider"], each["id"]) == usual) for each in models]
        picked = await screen.pick("Model", items, query=wanted, actions={"app.models.save": "set as default"})
        if not (picked and picked.item):
            return
        named, save = [picked.item.value], bool(picked.action)
    chosen = choice.switch_to(named[0]["provider"], named[0]["id"])
    if level:
        choice.set_thinking(level)
    if save:
        settings.save("defaultProvider", chosen["provider"])
        settings.save("defaultModel", chosen["id"])
    screen.notify(f"{'Default model' if save else 'Model'}: {full_name(chosen)}")


def _names(model: Model) -> tuple[str, str]:
    return model["id"].lower(), full_name(model).lower()


def _row(model: Model, is_current: bool, is_default: bool) -> Item:
    notes = [f"{model['contextWindow'] // 1000}k", *["default"] * is_default, *["current"] * is_current]
    return Item(full_name(model), model, " · ".join(notes), "accent" if is_current else "text")


async def thinking(screen: Screen, words: str) -> None:
    choice = screen.agent.choice
    levels, level, save = choice.levels(), words.lower(), False
    if not level:
        items = [Item(each, each, _LEVELS[each]) for each in levels]
        actions = {"app.thinking.save": "set as default"}
        picked = await screen.pick("Thinking level", items, at=levels.index(choice.thinking), actions=actions)
        if not (picked and picked.item):
            return
        level, save = picked.item.value, bool(picked.action)
    elif level not in levels:
        message = f"This model has no thinking level {words!r}"
        raise Problem("level_unknown", message, fix=f"use {', '.join(levels)}", status=BAD_INPUT)
    choice.set_thinking(level)
    if save:
        screen.agent.settings.save("defaultThinkingLevel", level)
    screen.notify(f"{'Default thinking level' if save else 'Thinking level'}: {level}")
