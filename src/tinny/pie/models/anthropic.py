"""Anthropic's Messages API."""

from __future__ import annotations

from tinny.base.reply_usage import anthropic_usage
from tinny.pie.json_values import compact, present
from tinny.pie.messages import Json, StopReason
from tinny.pie.models.dialect import Dialect, declared
from tinny.pie.models.history import Conversation, images_of

STOPS: dict[str, StopReason] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "pause_turn": "stop",
    "max_tokens": "length",
    "tool_use": "toolUse",
}
_DELTA_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_MIN_BUDGET = 1024


class Anthropic(Dialect):
    _given_input: Json | None = None

    def url(self) -> str:
        return f"{self.base_url()}/v1/messages"

    def headers(self) -> dict[str, str]:
        request, compat, provider = self.request, self.compat, self.model["provider"]
        is_login = self.key.startswith("sk-ant-oat") or (request.access.is_login and provider == "anthropic")
        betas = ["oauth-2025-04-20"] if is_login else []
        betas += thinking_betas(self, compat.get("forceAdaptiveThinking"), compat.get("supportsMidConvoEffort"))
        if request.tools and not compat.get("supportsEagerToolInputStreaming", True):
            betas.append("fine-grained-tool-streaming-2025-05-14")
        headers = super().headers() if is_login or provider == "github-copilot" else {"x-api-key": self.key}
        routed = provider == "openrouter" or compat.get("sessionAffinityFormat") == "openrouter"
        if compat.get("sendSessionAffinityHeaders", routed):
            headers["x-session-id" if routed else "x-session-affinity"] = request.session_id or ""
        return headers | {"anthropic-version": "2023-06-01", "anthropic-beta": ",".join(betas)}

    def items(self, message: Json, results: list[Json]) -> list[Json]:
        content = [part for block in message["content"] if (part := self._part(block))]
        answers, beside = [], []
        for result in results:
            blocks = result["content"]
            if result["isError"]:  # an error's content must be text, and not empty
                beside += [self._part(image) for image in images_of(result)]
                blocks = [b for b in blocks if b["type"] == "text"] or [{"type": "text", "text": "(no output)"}]
            answer = {"type": "tool_result", "tool_use_id": result["call"]["id"], "is_error": result["isError"]}
            answers.append(answer | present(content=[self._part(block) for block in blocks] or None))
        items = [{"role": message["role"], "content": content}, {"role": "user", "content": [*answers, *beside]}]
        return [item for item in items if item["content"]]

    def _part(self, block: Json) -> Json | None:
        match block["type"]:
            case "image":
                source = {"type": "base64", "media_type": block["mimeType"], "data": block["data"]}
                return {"type": "image", "source": source}
            case "toolCall":
                return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": block["arguments"]}
            case "thinking" if block.get("redacted"):
                return {"type": "redacted_thinking", "data": block["thinkingSignature"]}
            case "thinking" if block.get("thinkingSignature") or self.compat.get("allowEmptySignature"):
                signature = block.get("thinkingSignature", "")
                return {"type": "thinking", "thinking": block["thinking"], "signature": signature}
        words = block[block["type"]]
        return {"type": "text", "text": words} if words.strip() else None

    def body(self, conversation: Conversation) -> Json:
        request, compat, limit = self.request, self.compat, self.max_tokens(conversation)
        eager = {"eager_input_streaming": True} if compat.get("supportsEagerToolInputStreaming", True) else {}
        tools = [declared(tool, "input_schema") | eager for tool in request.tools]
        if tools and compat.get("supportsCacheControlOnTools", True):
            tools[-1] |= self.cache_mark()
        if conversation.last and conversation.last[-1]["role"] == "user":
            conversation.last[-1]["content"][-1] |= self.cache_mark()
        system = [{"type": "text", "text": request.system, **self.cache_mark()}] if request.system else None
        body = present(model=self.model["id"], max_tokens=limit, stream=True, system=system, tools=tools or None)
        if self.thinks:
            body |= thinking(self, limit, compat.get("forceAdaptiveThinking"), compat.get("supportsMidConvoEffort"))
        elif self.can_stop_thinking():
            body["thinking"] = {"type": "disabled"}
        return body

    def read(self, event: Json) -> None:
        out, kind, key = self.out, event.get("type"), event.get("index")
        if kind == "content_block_delta" and key in out.open:
            delta = event["delta"]
            if field := _DELTA_FIELDS.get(delta["type"]):
                out.add(key, delta[field])
                self._given_input = None
            elif delta["type"] == "signature_delta":
                out.sign(key, delta["signature"])
        elif kind == "content_block_start":
            self._start(key, event["content_block"])
        elif kind == "content_block_stop":
            out.end(key, compact(self._given_input) if self._given_input else None)
        elif kind == "message_start":
            out.identify(event["message"].get("id"), event["message"].get("model"))
            out.count({"cacheWrite1h": 0} | anthropic_usage(event))
        elif kind == "message_delta":
            out.count(anthropic_usage(event))
            if reason := event["delta"].get("stop_reason"):
                out.stop(reason, STOPS, (event["delta"].get("stop_details") or {}).get("explanation"))
        elif kind == "message_stop":
            out.over = True

    def _start(self, key: object, block: Json) -> None:
        out, kind = self.out, block["type"]
        self._given_input = block.get("input")  # some servers give it whole, with no deltas
        if kind == "tool_use":
            out.start_call(key, block["id"], block["name"])
        elif kind == "redacted_thinking":
            out.start_redacted(key, block["data"])
        elif kind == "thinking":
            out.start_thinking(key)
            out.sign(key, block.get("signature") or "")
        elif kind == "text":
            out.start_text(key)
        if kind in ("text", "thinking") and block.get(kind):
            out.add(key, block[kind])


def thinking(dialect: Dialect, max_tokens: int, adaptive: object, bound: object) -> Json:
    """How Claude is told to think. With `bound`, it would refuse old thinking once the prompt before that changed."""
    if adaptive or bound:
        level = dialect.request.thinking
        effort = dialect.levels.get(level) or {"minimal": "low", "xhigh": "high", "max": "high"}.get(level, level)
        binding = {"prefix_mismatch_behavior": "drop_block"} if bound else None
        how = present(type="adaptive", display="summarized", block_binding=binding)
        return {"thinking": how, "output_config": {"effort": effort}}
    budget = max(dialect.budget(max_tokens), _MIN_BUDGET)
    how = {"type": "enabled", "budget_tokens": budget, "display": "summarized"}
    return {"thinking": how} if budget < max_tokens else {}


def thinking_betas(dialect: Dialect, adaptive: object, bound: object) -> list[str]:
    if dialect.thinks and bound:
        return ["thinking-binding-controls-2026-08-01"]
    return ["interleaved-thinking-2025-05-14"] if dialect.thinks and not adaptive else []
