"""What a model costs: by the user's models.json on the host, or else by the catalog. The box has no say."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from tinny.base.cache import stamp
from tinny.base.catalog import default_models, models_of
from tinny.base.problem import Problem
from tinny.base.settings import read_settings
from tinny.config.endpoint import endpoint_of
from tinny.gate.model_hosts import providers_by_host
from tinny.host.pi import AGENT_FOLDER, absolute
from tinny.host.writable import beyond_boxes

Model = Mapping[str, Any]  # in Pi's shape

USERS = "pricedByUser"
_MAKERS = ("anthropic", "openai", "google")  # asked first, at a host that the catalog does not know
_RATES = ("input", "output", "cacheRead", "cacheWrite")
_SUFFIX = re.compile(r"(?:[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest))?(?:\[1m\]|:nitro|:floor)?$")
_models_of = models_of.__wrapped__  # a keeper lives long, and must not hold the whole catalog


class Prices:
    def __init__(self, environ: Mapping[str, str]) -> None:
        folder = environ.get("PI_CODING_AGENT_DIR") or f"~/{AGENT_FOLDER}"
        self._path = f"{absolute(folder, '/')}/models.json" if folder[0] in "/~" else ""  # else it is in the project
        self._read: tuple[object, dict[str, Any]] = None, {}

    def find(self, host: str, port: int, name: str) -> Model | None:
        """None if the model has no price."""
        known = providers_by_host().get(host, [])
        here, elsewhere = [], []
        for provider, settings in self._users().items():
            for id_, own in _entries(settings):
                endpoint = endpoint_of(str(own.get("baseUrl") or settings.get("baseUrl")))
                if id_ in (name, _SUFFIX.sub("", name)) and isinstance(own.get("cost"), dict):
                    listed = models_of(provider).get(id_, {})
                    model = {**listed, **own, USERS: True, "cost": listed.get("cost", {}) | own["cost"]}
                    if endpoint.covers(host, port) if endpoint else provider in known:
                        here.append(model)
                    elif not (endpoint or known):  # the user's own server must not lend its price to another
                        elsewhere.append(model)
        if users := [model for model in (*here, *elsewhere) if _is_price(model["cost"])]:
            return _with_cache_rates(users[0], zero_is_free=True)
        return _listed(tuple(known), name)

    def may_have(self, name: str) -> bool:
        """False if `find` has no price for this model at any host."""
        entries = (entry for settings in self._users().values() for entry in _entries(settings))
        names = name, _SUFFIX.sub("", name)
        return any(id_ in names and "cost" in own for id_, own in entries) or bool(_listed((), name))

    def _users(self) -> dict[str, Any]:
        if not beyond_boxes(self._path):
            return {}
        if (now := stamp(self._path)) != self._read[0]:
            try:
                self._read = now, as_table((read_settings(self._path) or {}).get("providers"))
            except Problem:
                self._read = now, {}  # its models then have no price, and a cost cap says so
        return {name: as_table(settings) for name, settings in self._read[1].items()}


@functools.lru_cache(maxsize=64)
def _listed(providers: tuple[str, ...], name: str) -> Model | None:
    """In the catalog, by these providers if they have it."""
    catalogs = map(_models_of, dict.fromkeys((*providers, *_MAKERS, *default_models())))
    found = (models.get(id_) for models in catalogs for id_ in (name, _SUFFIX.sub("", name)))
    # The catalog has zeros both for what is free and for what has no price by the token.
    usable = (m for m in found if m and _is_price(m["cost"]) and (m["cost"]["input"] or m["id"].endswith("free")))
    return next((_with_cache_rates(each, zero_is_free=False) for each in usable), None)


def _entries(provider: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield from ((id_, as_table(own)) for id_, own in as_table(provider.get("modelOverrides")).items())
    models = provider.get("models")
    yield from ((str(own.get("id")), own) for own in map(as_table, models if isinstance(models, list) else ()))


def as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _with_cache_rates(model: Model, *, zero_is_free: bool) -> Model:
    """Cached tokens for which no rate is given cost as much as others."""

    def filled(rates: dict[str, Any]) -> dict[str, Any]:
        given = {kind for kind in rates if zero_is_free or rates[kind]}
        return rates | {kind: rates["input"] for kind in ("cacheRead", "cacheWrite") if kind not in given}

    cost = filled(model["cost"])
    return {**model, "cost": cost | {"tiers": [filled(cost | tier) for tier in cost.get("tiers", ())]}}


def _is_price(cost: dict[str, Any]) -> bool:
    tiers = cost.get("tiers", [])
    if not isinstance(tiers, list):
        return False
    numbers = [cost.get("input"), cost.get("output"), *(as_table(tier).get("inputTokensAbove") for tier in tiers)]
    numbers += [as_table(rates).get(kind, 0) for rates in (cost, *tiers) for kind in _RATES]
    return all(isinstance(number, int | float) and 0 <= number < math.inf for number in numbers)
