"""Which models a text such as `sonnet`, `openai/gpt-5:high` or `claude-*` stands for."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from tinny.base.record import Record
from tinny.pie.messages import ThinkingLevel
from tinny.pie.models.protocol import Model
from tinny.pie.models.thinking import LEVELS


class Choice(Record):
    model: Model
    thinking: ThinkingLevel | None = None  # if the pattern named a level
    warning: str | None = None


def full_name(model: Model) -> str:
    return f"{model['provider']}/{model['id']}"


def split_level(text: str) -> tuple[str, ThinkingLevel | None]:
    rest, colon, last = text.rpartition(":")
    return next(((rest, level) for level in LEVELS if colon and level == last), (text, None))


def split_provider(text: str, providers: Sequence[str]) -> tuple[str | None, str]:
    for provider in sorted(providers, key=len, reverse=True):
        if text.lower().startswith(f"{provider.lower()}/") and (rest := text[len(provider) + 1 :].strip()):
            return provider, rest
    return None, text


def candidates(text: str, models: Sequence[Model], usable: Callable[[str], bool]) -> list[Choice]:
    """One if the text is clear, and one for each provider if it is not. An id may itself end in `:high`."""
    if found := _matching(text.strip(), models, usable):
        return [Choice(model) for model in found]
    rest, level = split_level(text.strip())
    return [Choice(model, level) for model in _matching(rest, models, usable)] if level else []


def scope(patterns: Sequence[str], models: Sequence[Model], warn: Callable[[str], None]) -> list[Choice]:
    """The models of `--models`, in the order of the patterns."""
    chosen: dict[str, Choice] = {}
    for pattern in patterns:
        if set(pattern) & set("*?["):
            glob, level = split_level(pattern)
            found = [Choice(m, level) for m in models if _fits(glob, full_name(m)) or _fits(glob, m["id"])]
        else:
            found = candidates(pattern, models, lambda _: True)
            rest, _, last = pattern.rpartition(":")
            if not found and (found := candidates(rest, models, lambda _: True)):
                warn(f"{last!r} in {pattern!r} is no thinking level; use one of {', '.join(LEVELS)}")
        if not found:
            warn(f"no model matches {pattern!r}")
        for choice in found:
            chosen.setdefault(full_name(choice.model), choice)
    return list(chosen.values())


def in_order(name: str) -> str:
    """A sort key that orders ids as Pi does: letter case is ignored, and punctuation comes before digits."""
    return name.lower().translate(_PUNCTUATION)


_PUNCTUATION = {ord(mark): rank for rank, mark in enumerate("_-,:.@/+~")}


def _fits(glob: str, name: str) -> bool:
    from fnmatch import fnmatchcase

    parts, names = glob.lower().split("/"), name.lower().split("/")
    if "**" in parts:
        return fnmatchcase(name.lower(), glob.lower())
    return parts == names or (len(parts) == len(names) and all(map(fnmatchcase, names, parts)))


def _matching(text: str, models: Sequence[Model], usable: Callable[[str], bool]) -> list[Model]:
    if not text:
        return []
    same = [model for model in models if model["id"].lower() == text.lower()]
    provider, rest = split_provider(text, list({model["provider"] for model in models}))
    own = [model for model in models if model["provider"] == provider]
    exact = [m for m in own if m["id"].lower() == rest.lower()] or [m for m in same if m["provider"] == provider]
    named = exact[:1] or _best(_containing(rest, own))
    if named and usable(named[0]["provider"]):
        return named
    # `openai/gpt-5` is also the id of a model at a router, for which there may be a key.
    if found := [model for model in same if usable(model["provider"])] or named or same:
        return found
    near = _containing(text, models)
    return _best([model for model in near if usable(model["provider"])] or near)


def _containing(text: str, models: Sequence[Model]) -> list[Model]:
    return [model for model in models if text.lower() in model["id"].lower() or text.lower() in model["name"].lower()]


def _best(models: Sequence[Model]) -> list[Model]:
    """Those with the latest id, of which one without a date is preferred."""
    ids = (model["id"] for model in models)
    best = max(ids, key=lambda name: (not re.search(r"-\d{8}$", name), in_order(name)), default=None)
    return [model for model in models if model["id"] == best]
