"""Which thinking levels a model has."""

from __future__ import annotations

from typing import get_args

from tinny.pie.messages import ThinkingLevel
from tinny.pie.models.protocol import Model

LEVELS: tuple[ThinkingLevel, ...] = get_args(ThinkingLevel)


def levels_of(model: Model | None) -> list[ThinkingLevel]:
    if not model or not model["reasoning"]:
        return ["off"]
    words = {"xhigh": None, "max": None, **(model.get("thinkingLevelMap") or {})}
    return [level for level in LEVELS if words.get(level, level) is not None] or ["off"]


def nearest_level(model: Model | None, wanted: str) -> ThinkingLevel:
    """The lowest that the model has from `wanted` upwards, or else its highest."""
    offered = levels_of(model)
    start = LEVELS.index(wanted) if wanted in LEVELS else 0
    return next((level for level in LEVELS[start:] if level in offered), offered[-1])
