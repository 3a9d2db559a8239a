"""What one API must say about a request and its reply, and what all of them share."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable

from tinny.base.sse import EventParser
from tinny.pie.messages import Json, StopReason, ToolDeclaration
from tinny.pie.models.failures import Failed
from tinny.pie.models.filling import Filling
from tinny.pie.models.history import Conversation, encode
from tinny.pie.models.protocol import Request

_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384}
_ANSWER_TOKENS = 1024  # what thinking must leave for the answer
_MARGIN_TOKENS = 4096


class Dialect(ABC):
    """One is made for each request."""

    history_field = "messages"

    def __init__(self, request: Request, out: Filling) -> None:
        self.request, self.model, self.out = request, request.model, out
        self.key = (request.access.key or "").strip()
        self.compat: Json = request.model.get("compat") or {}
        self.env = ChainMap(dict(request.access.env), os.environ)
        self.thinks = self.model["reasoning"] and request.thinking != "off"
        self.levels = self.model.get("thinkingLevelMap") or {}

    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def items(self, message: Json, results: list[Json]) -> list[Json]:
        """One turn in the API's shape. It is kept, so it may depend on nothing but the model."""

    @abstractmethod
    def body(self, conversation: Conversation) -> Json:
        """All of the request but the conversation."""

    @abstractmethod
    def read(self, event: Json) -> None: ...

    def headers(self) -> dict[str, str]:
        """Names are in lower case, and a header with no value is not sent."""
        return {"authorization": self.key and f"Bearer {self.key}"}

    def signature(self, url: str, body: bytes) -> dict[str, str]:
        return {}

    def parser(self) -> Callable[[bytes], list[str]]:
        return EventParser().feed

    def unsaid_stop(self) -> StopReason | None:
        """The stop reason of a stream that ended with none, if that is in order."""
        return None

    def base_url(self) -> str:
        def fill(match: re.Match[str]) -> str:
            if value := self.env.get(match[1]):
                return value
            raise Failed(f"{self.model['provider']} needs the variable {match[1]}")

        url = self.request.access.base_url or self.model["baseUrl"]
        return (re.sub(r"\{([A-Z_]+)\}", fill, url) if "{" in url else url).rstrip("/")

    def effort(self) -> str | None:
        """The provider's word for the thinking level, if it has one."""
        return self.levels.get(self.request.thinking, self.request.thinking) if self.thinks else self.levels.get("off")

    def can_stop_thinking(self) -> bool:
        return self.model["reasoning"] and self.levels.get("off", "") is not None

    def budget(self, max_tokens: int) -> int:
        budgets = {**_BUDGETS, **self.request.thinking_budgets}
        return max(min(budgets.get(self.request.thinking, budgets["high"]), max_tokens - _ANSWER_TOKENS), 0)

    def max_tokens(self, conversation: Conversation) -> int:
        """Many servers refuse a request whose prompt and limit together pass the context window."""
        prompt = conversation.tokens + (len(self.request.system) + len(encode(list(self.request.tools)))) // 4
        room = self.model["contextWindow"] - prompt - max(_MARGIN_TOKENS, prompt // 5)
        wanted = min(self.request.max_tokens or self.model["maxTokens"], self.model["maxTokens"])
        return min(wanted, max(room, _MARGIN_TOKENS))

    def caches_long(self) -> bool:
        return self.env.get("PI_CACHE_RETENTION") == "long" and self.compat.get("supportsLongCacheRetention", True)

    def cache_mark(self) -> Json:
        return {"cache_control": {"type": "ephemeral", **({"ttl": "1h"} if self.caches_long() else {})}}

    def sampling(self) -> Json:
        by_level = self.model.get("samplingParamsByThinkingLevel", {})
        return {**self.model.get("samplingParams", {}), **by_level.get(self.request.thinking, {})}


def declared(tool: ToolDeclaration, schema_field: str = "parameters") -> Json:
    return {"name": tool["name"], "description": tool["description"], schema_field: tool["parameters"]}


def data_url(image: Json) -> str:
    return f"data:{image['mimeType']};base64,{image['data']}"
