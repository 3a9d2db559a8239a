"""The providers that tinny knows, and their models' limits and prices. scripts/catalog writes data/models."""

from __future__ import annotations

import json
from functools import cache
from typing import Any, TypedDict

from tinny.base.paths import package_path

PROVIDERS_FILE = package_path("base", "data", "providers.json")


class ProviderFacts(TypedDict, total=False):
    hosts: list[str]  # where requests go, unless models.json gives a baseUrl
    keys: list[str]  # variables that hold its key; the first that is set counts
    urls: list[str]  # addresses made from a variable; the first whose variable is set replaces `hosts`
    settings: list[str]  # other variables that it reads, which are no secret
    login: list[str]  # the hosts where Pi's `/login` signs in


class Tier(TypedDict):
    """A faster way to be served, at Anthropic or OpenAI, for which the catalog has no price."""

    field: str  # of the request that asks for it
    values: list[str]
    models: str  # a regular expression, found in their ids
    factor: float  # on the model's price


@cache
def tiers() -> list[Tier]:
    """The first that fits counts."""
    return list(_read(package_path("base", "data", "tiers.json")))


@cache
def providers() -> dict[str, ProviderFacts]:
    return dict(_read(PROVIDERS_FILE))


@cache
def default_models() -> dict[str, str]:
    """For each provider that has models, the id of the one to start with. Earlier providers are preferred."""
    return dict(_read(package_path("base", "data", "models", "_defaults.json")))


@cache
def models_of(provider: str) -> dict[str, dict[str, Any]]:
    """Its chat models by id, in Pi's shape. They are shared, so change nothing in them."""
    if provider not in default_models():
        return {}
    table = _read(package_path("base", "data", "models", f"{provider}.json"))
    rows = (dict(zip(table["columns"], row, strict=True)) for row in table["models"])
    models = (table["kinds"][row.pop("kind")] | row for row in rows)
    return {model["id"]: model for model in models}


def _read(path: str) -> Any:
    with open(path, "rb") as file:
        return json.load(file)
