"""The model and the thinking level in use, and changes to them, which the session records."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.text import did_you_mean
from tinny.pie.context.settings import Settings
from tinny.pie.hooks import Hooks
from tinny.pie.messages import Json, ThinkingLevel
from tinny.pie.models.access import no_key
from tinny.pie.models.patterns import Choice, full_name
from tinny.pie.models.protocol import Model
from tinny.pie.models.registry import Registry
from tinny.pie.models.thinking import levels_of, nearest_level
from tinny.pie.options import Options
from tinny.pie.session.file import Session

if TYPE_CHECKING:
    from tinny.pie.events import Emit


class ModelChoice:
    def __init__(
        self,
        options: Options,
        settings: Settings,
        session: Session,
        emit: Emit,
        warn: Callable[[str], None],
        hooks: Hooks,
    ) -> None:
        self._settings, self._session, self._emit, self._warn = settings, session, emit, warn
        self.registry, self._hooks = Registry(settings.agent_dir, warn), hooks
        self.registry.extend(hooks.providers)
        self.scope = self.registry.scope(options.models or settings.get("enabledModels", ()))
        context, first = session.context(), self._first(options)
        self.model = first.model if first else None
        if self.model and options.api_key:
            self.registry.set_key(self.model["provider"], options.api_key)
        wanted: str | None = options.thinking or (first.thinking if first else None)
        if not wanted and context.messages:
            wanted = context.thinking
        self.thinking = nearest_level(self.model, wanted or self._usual_level("medium"))
        if self.model and not context.messages:
            self._record_model(self.model)
        if not context.messages or context.thinking is None:
            session.append("thinking_level_change", thinkingLevel=self.thinking)

    def _first(self, options: Options) -> Choice | None:
        registry, context = self.registry, self._session.context()
        if options.model:
            named = registry.resolve(options.model, options.provider, key_given=bool(options.api_key))
            if named.warning:
                self._warn(named.warning)
            return named
        if context.messages and context.model:
            if registry.has_key(context.model[0]) and (model := registry.find(*context.model)):
                return Choice(model)
            self._warn(f"the session's model {'/'.join(context.model)} is not available, so the default one is used")
        usual = registry.default(self._settings)
        provider, model_id = self._settings.get("defaultProvider"), self._settings.get("defaultModel")
        if provider and provider not in (known := registry.providers()):
            self._warn(f"the defaultProvider {provider} is unknown{did_you_mean(provider, known)}, so it is not used")
        elif provider and usual and not self.scope:
            used = full_name(usual)
            if model_id and used != f"{provider}/{model_id}":
                self._warn(f"the default model {provider}/{model_id} is unknown or has no key, so {used} is used")
            elif provider != usual["provider"]:
                self._warn(f"the defaultProvider {provider} counts only with a defaultModel, so {used} is used")
        if self.scope:
            return next((choice for choice in self.scope if choice.model == usual), self.scope[0])
        return Choice(usual) if usual else None

    def _usual_level(self, otherwise: str) -> str:
        own = self.model and self._settings.get("modelThinkingLevels", {}).get(full_name(self.model))
        return str(own or self._settings.get("defaultThinkingLevel", otherwise))

    def extend(self, providers: Mapping[str, Json]) -> None:
        self.registry.extend(providers)
        self.model = self.model and (self.registry.find(self.model["provider"], self.model["id"]) or self.model)

    @property
    def window(self) -> int:
        """The tokens that the model's context holds; 0 with no model."""
        return self.model["contextWindow"] if self.model else 0

    def required(self) -> Model:
        if self.model is None:
            fix = "use /login, set a key variable such as ANTHROPIC_API_KEY, or describe a server in models.json"
            raise Problem("no_model", "No model is available", fix=fix)
        return self.model

    def require_access(self) -> None:
        provider = self.required()["provider"]
        if not self.registry.has_key(provider) and self.model not in self.registry.available():  # which looks again
            raise no_key(provider)

    def switch_to(self, provider: str, model_id: str) -> Model:
        for model in self.registry.available():
            if (model["provider"], model["id"]) == (provider, model_id):
                return self._switch(Choice(model))
        message = f"Model not found: {provider}/{model_id}"
        raise Problem("model_unknown", message, fix="see `pie --list-models`", status=NOT_FOUND)

    def cycle_model(self, step: int = 1) -> Model | None:
        """None if there is no other."""
        choices = self.scope or [Choice(model) for model in self.registry.available()]
        at = next((index for index, choice in enumerate(choices) if choice.model == self.model), -1)
        has_other = len(choices) > 1 if at >= 0 else bool(choices)
        return self._switch(choices[(at + step) % len(choices)]) if has_other else None

    def _switch(self, choice: Choice) -> Model:
        self._record_model(choice.model)
        previous, self.model = self.model, choice.model
        self.set_thinking(choice.thinking or self._usual_level(self.thinking))
        if previous != choice.model:
            self._hooks.notify("model_select", model=choice.model, previousModel=previous, source="set")
        return choice.model

    def _record_model(self, model: Model) -> None:
        self._session.append("model_change", provider=model["provider"], modelId=model["id"])

    def levels(self) -> list[ThinkingLevel]:
        return levels_of(self.model)

    def set_thinking(self, wanted: str) -> None:
        """To the nearest level that the model has."""
        if (level := nearest_level(self.model, wanted)) != self.thinking:
            self._session.append("thinking_level_change", thinkingLevel=level)
            self._hooks.notify("thinking_level_select", level=level, previousLevel=self.thinking)
            self.thinking = level
            self._emit({"type": "thinking_level_changed", "level": level})

    def cycle_thinking(self) -> ThinkingLevel | None:
        if not self.model or not self.model["reasoning"]:
            return None
        levels = self.levels()
        self.set_thinking(levels[(levels.index(self.thinking) + 1) % len(levels)])
        return self.thinking

    def record_thinking(self) -> None:
        """Before a run: a flag, or a move in the tree, can have left the branch saying another level."""
        if nearest_level(self.model, self._session.context().thinking or self.thinking) != self.thinking:
            self._session.append("thinking_level_change", thinkingLevel=self.thinking)
