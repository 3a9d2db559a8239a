"""The shape of `models.json`, and what it says laid over the catalog."""

from __future__ import annotations

from collections.abc import Mapping

from tinny.pie.json_values import merged
from tinny.pie.messages import Json

_NUMBER = (int, float)
_PRICES = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), _NUMBER)
_OVERRIDE: Json = {
    **dict.fromkeys(("name", "api", "baseUrl", "type"), str),
    **dict.fromkeys(("compat", "samplingParams", "inputLimits", "promptCache"), dict),
    "reasoning": bool,
    "input": [str],
    "cost": {**_PRICES, "tiers": [{**_PRICES, "inputTokensAbove": _NUMBER, "!": ["inputTokensAbove"]}]},
    "contextWindow": _NUMBER,
    "maxTokens": _NUMBER,
    "headers": {"*": str},
    "thinkingLevelMap": {"*": (str, type(None))},
    "samplingParamsByThinkingLevel": {"*": dict},
}
_PROVIDER = {
    **dict.fromkeys(("name", "baseUrl", "apiKey", "api"), str),
    "headers": {"*": str},
    "compat": dict,
    "authHeader": bool,
    "models": [{**_OVERRIDE, "id": str, "!": ["id"]}],
    "modelOverrides": {"*": _OVERRIDE},
}
MODELS_FILE = {"providers": {"*": _PROVIDER}, "!": ["providers"]}
AUTH_FILE = {"*": {"type": str, "key": str, "access": str, "expires": _NUMBER, "env": {"*": str}}}
_UNSAID = {"reasoning": False, "input": ["text"], "contextWindow": 128000, "maxTokens": 16384}


def customised(provider: str, built_in: Mapping[str, Json], config: Json) -> dict[str, Json]:
    """The provider's chat models by id. Raises ValueError if `config` does not make a whole model."""
    shared: Json = {name: config[name] for name in ("baseUrl", "compat") if name in config}
    models = {name: merged(model, shared) for name, model in built_in.items()}
    for given in config.get("models", ()):
        if given.get("type", "chat") == "chat":
            models[given["id"]] = _defined(provider, given, config, models)
    for name, override in config.get("modelOverrides", {}).items():
        if name in models:
            models[name] = merged(models[name], _without(override, "headers", "id", "provider", "api", "baseUrl"))
    return models


def headers_for(model_id: str, config: Json) -> dict[str, str]:
    """As they are written. They may hold keys, so they are no part of the model, which clients are shown."""
    entries = [entry for entry in config.get("models", ()) if entry["id"] == model_id]
    layers = (config, *entries[-1:], config.get("modelOverrides", {}).get(model_id, {}))
    return {name.lower(): value for layer in layers for name, value in layer.get("headers", {}).items()}


def _defined(provider: str, given: Json, config: Json, others: Mapping[str, Json]) -> Json:
    model = merged({name: config[name] for name in ("api", "baseUrl", "compat") if name in config}, given)
    if not (model.get("api") and model.get("baseUrl")):
        alike = (
            other
            for api in (model.get("api"), "openai-completions")
            for other in others.values()
            if other["api"] == api
        )
        like = others.get(given["id"]) or next(alike, None) or next(iter(others.values()), {})
        for name in ("api", "baseUrl"):
            model[name] = model.get(name) or like.get(name)
            if not model[name]:
                raise ValueError(f"its model {given['id']} has no {name}")
    cost = dict.fromkeys(_PRICES, 0) | model.get("cost", {})
    model = {"name": given["id"], **_UNSAID, **_without(model, "headers", "type"), "provider": provider, "cost": cost}
    if min(model["contextWindow"], model["maxTokens"]) <= 0:
        raise ValueError(f"the contextWindow and maxTokens of its model {given['id']} must be above 0")
    return model


def _without(table: Json, *names: str) -> Json:
    return {name: value for name, value in table.items() if name not in names}
