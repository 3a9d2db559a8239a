"""Mistral's chat completions, which refuse unknown fields and put thinking inside the content."""

from __future__ import annotations

from typing import Any

from tinny.pie.json_values import present
from tinny.pie.messages import Json, text_of
from tinny.pie.models.completions import Completions
from tinny.pie.models.filling import Filling
from tinny.pie.models.history import Conversation
from tinny.pie.models.protocol import Request


class Mistral(Completions):
    def __init__(self, request: Request, out: Filling) -> None:
        super().__init__(request, out)
        self.compat = {"requiresToolResultName": True, "requiresAssistantAfterToolResult": True}

    def url(self) -> str:
        return f"{self.base_url().removesuffix('/v1')}/v1/chat/completions"

    def assistant(self, blocks: list[Json]) -> Json:
        item = super().assistant([block for block in blocks if block["type"] != "thinking"])
        if thoughts := [{"type": "text", "text": b["thinking"]} for b in blocks if b["type"] == "thinking"]:
            words = [{"type": "text", "text": item["content"]}] if item["content"] else []
            item["content"] = [{"type": "thinking", "thinking": thoughts}, *words]
        return item

    def body(self, conversation: Conversation) -> Json:
        request = self.request
        return self.sampling() | present(
            model=self.model["id"],
            messages=[{"role": "system", "content": request.system}] if request.system else [],
            stream=True,
            max_tokens=self.max_tokens(conversation),
            tools=self.tools() or None,
            prompt_cache_key=request.session_id,
            reasoning_effort=self.effort() if self.model["reasoning"] and self.levels else None,
            prompt_mode="reasoning" if self.thinks and not self.levels else None,
        )

    def read_content(self, content: Any) -> None:
        for part in [{"text": content}] if isinstance(content, str) else content:
            if part.get("thinking"):
                self.think("", text_of(part["thinking"]))
            elif part.get("text"):
                super().read_content(part["text"])
