"""Which models exist, and which of them there is a key for. A provider's models are loaded when first asked for."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from tinny.base import catalog
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.settings import check_characters, read_settings
from tinny.base.text import say
from tinny.pie.json_faults import faults
from tinny.pie.messages import Json
from tinny.pie.models.access import Keyring
from tinny.pie.models.custom import AUTH_FILE, MODELS_FILE, customised
from tinny.pie.models.patterns import Choice, candidates, full_name, scope, split_level, split_provider
from tinny.pie.models.protocol import Access, Model

_UNSPOKEN = ("pi-messages", "google-interactions")  # APIs of the catalog that pie does not speak
_SEE_LIST = "see `pie --list-models`"


class Registry:
    """What is wrong in `models.json` or `auth.json` is told to `warn`, and left out."""

    def __init__(self, agent_dir: str, warn: Callable[[str], None] = say) -> None:
        self._warn, folder = warn, os.path.abspath(agent_dir)
        self._configs: dict[str, Json] = (self._read(f"{folder}/models.json", MODELS_FILE) or {}).get("providers", {})
        self._own = self._configs
        self._keyring = Keyring(folder, lambda path: self._read(path, AUTH_FILE))
        self._loaded: dict[str, dict[str, Model]] = {}
        for provider in self._configs:  # so that their faults are told at once
            self._of(provider)

    def extend(self, providers: Mapping[str, Json]) -> None:
        """Lay extensions' providers over those of `models.json`, in place of the last ones."""
        self._configs = self._own | {name: self._own.get(name, {}) | config for name, config in providers.items()}
        self._loaded.clear()

    def providers(self) -> list[str]:
        return list(dict.fromkeys((*sorted(catalog.default_models()), *self._configs)))

    def all(self) -> list[Model]:
        return [model for provider in self.providers() for model in self._of(provider).values()]

    def available(self) -> list[Model]:
        """Those with a key."""
        self._keyring.look_again()
        return [model for provider in self.providers() for model in self._available(provider)]

    def find(self, provider: str, model_id: str) -> Model | None:
        return self._of(provider).get(model_id)

    def has_key(self, provider: str) -> bool:
        return self._keyring.has_key(provider, self._configs.get(provider, {}))

    def set_key(self, provider: str, key: str) -> None:
        """For `--api-key`: it comes before all others, and is never stored."""
        self._keyring.given[provider] = key

    async def access(self, model: Model) -> Access:
        """Ask before each request. Raises Problem if there is no key."""
        return await self._keyring.access(model, self._configs.get(model["provider"], {}))

    def resolve(self, pattern: str, provider: str | None = None, *, key_given: bool = False) -> Choice:
        """The model of `--model` and `--provider`. With `key_given`, other keys do not decide between providers."""
        names = self.providers()
        if provider and not (names := [name for name in names if name.lower() == provider.lower()][:1]):
            raise Problem("model_unknown", f"there is no provider {provider!r}", fix=_SEE_LIST, status=BAD_INPUT)
        named, rest = split_provider(pattern.strip(), names)
        with_key = set() if key_given else set(filter(self.has_key, names))
        # The usual case needs only one provider's models.
        found = candidates(pattern, list(self._of(named).values()), with_key.__contains__) if named in with_key else []
        found = found or candidates(pattern, [m for n in names for m in self._of(n).values()], with_key.__contains__)
        if len({choice.model["provider"] for choice in found}) > 1:
            message = f"the model {pattern!r} is ambiguous: {', '.join(sorted(full_name(c.model) for c in found))}"
            raise Problem("model_ambiguous", message, fix="name it as PROVIDER/ID", status=BAD_INPUT)
        if found:
            return found[0]
        owner = names[0] if provider else named
        if not (owner and rest and (models := list(self._of(owner).values()))):
            raise Problem("model_unknown", f"the model {pattern!r} was not found", fix=_SEE_LIST, status=BAD_INPUT)
        model_id, level = split_level(rest)
        like = _usual(models)
        model: Model = {**like, "id": model_id, "name": model_id}
        model["reasoning"] |= level not in (None, "off")
        return Choice(
            model, level, f"{owner} has no known model {model_id!r}: it gets the limits and prices of {like['id']}"
        )

    def scope(self, patterns: Sequence[str]) -> list[Choice]:
        """The models of `--models` or the setting `enabledModels`."""
        return scope(patterns, self.available(), self._warn) if patterns else []

    def default(self, settings: Mapping[str, Any]) -> Model | None:
        """The one that the settings name if there is a key, or else the usual model of a provider that has one."""
        provider, model_id = str(settings.get("defaultProvider")), str(settings.get("defaultModel"))
        if self.has_key(provider) and (model := self.find(provider, model_id)):
            return model
        offered = filter(None, map(self._available, (*catalog.default_models(), *self._configs)))
        return next(map(_usual, offered), None)

    def _available(self, provider: str) -> list[Model]:
        if not self.has_key(provider):
            return []
        offered = self._keyring.offers(provider)
        return [model for model in self._of(provider).values() if offered is None or model["id"] in offered]

    def _of(self, provider: str) -> dict[str, Model]:
        if provider not in self._loaded:
            models = {name: m for name, m in catalog.models_of(provider).items() if m["api"] not in _UNSPOKEN}
            try:
                models = customised(provider, models, self._configs[provider]) if provider in self._configs else models
            except ValueError as error:
                self._warn(f"the provider {provider} in models.json is not used: {error}")
                models = {}  # its built-in models would take a proxy's key to the vendor
            self._loaded[provider] = cast("dict[str, Model]", models)
        return self._loaded[provider]

    def _read(self, path: str, shape: Json) -> Json | None:
        try:
            content = read_settings(path)
            check_characters(content, path)
        except Problem as problem:
            self._warn(f"{problem.message}; going on without it")
            return None
        if content and (fault := next(faults(content, shape), None)):
            self._warn(f"cannot read {path}: {fault}; going on without it")
            return None
        return content


def _usual(models: Sequence[Model]) -> Model:
    usual = catalog.default_models().get(models[0]["provider"])
    return next((model for model in models if model["id"] == usual), models[0])
