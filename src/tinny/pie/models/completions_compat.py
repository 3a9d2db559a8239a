"""How the many servers of OpenAI's chat completions differ: their default `compat`, and how each is told to think."""

from __future__ import annotations

from tinny.pie.json_values import present
from tinny.pie.messages import Json
from tinny.pie.models.dialect import Dialect
from tinny.pie.models.protocol import Model

_NO_STORE = {"supportsStore": False}
_OLDER = {**_NO_STORE, "maxTokensField": "max_tokens"}
_NO_EFFORT = {**_OLDER, "supportsReasoningEffort": False}
_SHORT_CACHE = {"supportsLongCacheRetention": False}
# A row applies if one of its words is the provider's name or, having a dot, is part of its address.
_KNOWN: dict[str, Json] = {
    "openai api.openai.com": {"supportsDeveloperRole": True},
    "openrouter openrouter.ai": {
        "thinkingFormat": "openrouter",
        "sendSessionAffinityHeaders": True,
        "sessionAffinityFormat": "openrouter",
    },
    "deepseek deepseek.com": {
        **_OLDER,
        "thinkingFormat": "deepseek",
        "requiresReasoningContentOnAssistantMessages": True,
    },
    "zai zai-coding-cn api.z.ai open.bigmodel.cn": {**_NO_EFFORT, "thinkingFormat": "zai"},
    "together api.together.": {**_NO_EFFORT, **_SHORT_CACHE, "thinkingFormat": "together"},
    "ant-ling api.ant-ling.com": {**_NO_EFFORT, **_SHORT_CACHE, "thinkingFormat": "deepseek"},
    "moonshotai moonshotai-cn api.moonshot.": _NO_EFFORT,
    "nvidia api.nvidia.com cloudflare-ai-gateway gateway.ai.cloudflare.com": {**_NO_EFFORT, **_SHORT_CACHE},
    "cloudflare-workers-ai api.cloudflare.com": {**_NO_STORE, **_SHORT_CACHE},
    "xai api.x.ai": {**_NO_STORE, "supportsReasoningEffort": False},
    "cerebras cerebras.ai opencode opencode.ai": _NO_STORE,
    "chutes.ai": _OLDER,
}


def compat_of(model: Model) -> Json:
    found: Json = {}
    provider, url = model["provider"], model["baseUrl"].lower()
    for words, flags in _KNOWN.items():
        if any(word in url if "." in word else word == provider for word in words.split()):
            found |= flags
    if provider == "openrouter" and model["id"].startswith("anthropic/"):
        found["cacheControlFormat"] = "anthropic"
    return found | (model.get("compat") or {})


def thinking_fields(dialect: Dialect, max_tokens: int) -> Json:
    if not dialect.model["reasoning"]:
        return {}
    compat, on, effort = dialect.compat, dialect.thinks, dialect.effort()
    budget = (dialect.budget(max_tokens) or None) if on else None
    plain = present(reasoning_effort=effort) if compat.get("supportsReasoningEffort", True) else {}
    while_on, can_say = plain if on else {}, on or dialect.can_stop_thinking()

    def template(name: str) -> Json | None:
        variables = {"thinking.enabled": on, "thinking.budget": budget, "thinking.effort": effort}
        given = compat.get(name, {}).items()
        wanted = (
            (key, value) for key, value in given if on or not (isinstance(value, dict) and value.get("omitWhenOff"))
        )
        return present(**{k: variables.get(v["$var"]) if isinstance(v, dict) else v for k, v in wanted}) or None

    fields: Json
    match compat.get("thinkingFormat"):
        case "openrouter":
            fields = {"reasoning": {"effort": effort or "none"}} if can_say else {}
        case "deepseek" | "ant-ling":
            fields = {"thinking": {"type": "enabled" if on else "disabled"}, **while_on} if can_say else {}
        case "zai":
            fields = {"thinking": {"type": "enabled", "clear_thinking": False} if on else {"type": "disabled"}}
            fields |= while_on
        case "together":
            fields = {"reasoning": {"enabled": on}, **while_on}
        case "qwen":
            fields = {"enable_thinking": on, **while_on}
        case "qwen-chat-template":
            fields = {"chat_template_kwargs": {"enable_thinking": on, "preserve_thinking": True}}
        case "chat-template":
            fields = present(chat_template_kwargs=template("chatTemplateKwargs"))
        case "baseten":
            fields = present(chat_template_args=template("chatTemplateArgs"), **plain)
        case "string-thinking":
            fields = {"thinking": effort or "none"} if can_say else {}
        case _:
            fields = plain
    default_field = "thinking_token_budget" if compat.get("supportsThinkingTokenBudget") else None
    if budget and (field := compat.get("thinkingTokenBudgetField", default_field)):
        fields[field] = budget
    return fields
