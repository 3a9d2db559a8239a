"""The table of `--list-models`."""

from __future__ import annotations

from collections.abc import Sequence

from tinny.base.text import printable, token_count
from tinny.pie.models.patterns import in_order
from tinny.pie.models.protocol import Model


def model_table(models: Sequence[Model], search: str = "") -> str:
    """The letters of each word of `search` must occur in a model's provider and id, in their order."""
    if not models:
        return "No models available. Set a provider's key variable, or add a provider to models.json."
    words = search.lower().replace("/", " ").split()
    found = [m for m in models if all(_occurs(word, f"{m['provider']} {m['id']}".lower()) for word in words)]
    if not found:
        return printable(f'No models matching "{search}"')
    found.sort(key=lambda model: (in_order(model["provider"]), in_order(model["id"])))
    rows = [("provider", "model", "context", "max-out", "thinking", "images"), *map(_row, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)) for row in rows)


def _occurs(word: str, text: str) -> bool:
    rest = iter(text)
    return all(letter in rest for letter in word)


def _row(model: Model) -> tuple[str, ...]:
    answers = ("yes" if can else "no" for can in (model["reasoning"], "image" in model["input"]))
    sizes = map(token_count, (model["contextWindow"], model["maxTokens"]))
    return printable(model["provider"]), printable(model["id"]), *sizes, *answers
