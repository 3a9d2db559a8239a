"""OpenAI's chat completions, which most providers and local servers speak."""

from __future__ import annotations

import json

from tinny.base.reply_usage import completions_usage
from tinny.pie.json_values import compact, present
from tinny.pie.messages import Json, StopReason, text_of
from tinny.pie.models import azure
from tinny.pie.models.completions_compat import compat_of, thinking_fields
from tinny.pie.models.dialect import Dialect, data_url, declared
from tinny.pie.models.filling import Filling
from tinny.pie.models.history import Conversation, images_of, result_text
from tinny.pie.models.protocol import Request

_THINKING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
_STOPS: dict[str, StopReason] = {
    "stop": "stop",
    "end": "stop",
    "eos": "stop",
    "length": "length",
    "model_length": "length",
    "tool_calls": "toolUse",
    "function_call": "toolUse",
}


class Completions(Dialect):
    def __init__(self, request: Request, out: Filling) -> None:
        super().__init__(request, out)
        self.compat = compat_of(self.model)
        self._on_azure = self.model["provider"] == "azure"
        self._details: list[Json] = []
        self._calls: dict[object, int] = {}  # each call's key, by its id and by its index
        self._call_count = 0

    def url(self) -> str:
        return f"{azure.base_url(self) if self._on_azure else self.base_url()}/chat/completions"

    def headers(self) -> dict[str, str]:
        names: tuple[str, ...] = ()
        if self.compat.get("sendSessionAffinityHeaders"):
            shared = ("x-client-request-id", "x-session-affinity")
            formats = {"openrouter": ("x-session-id",), "openai": ("session_id", *shared)}
            names = formats.get(self.compat.get("sessionAffinityFormat", "openai"), shared)
        return super().headers() | dict.fromkeys(names, self.request.session_id or "")

    def items(self, message: Json, results: list[Json]) -> list[Json]:
        if message["role"] == "user":
            between = self._before_user() if message["afterResults"] else []
            return [*between, {"role": "user", "content": [_part(block) for block in message["content"]]}]
        items = [self.assistant(message["content"])]
        if not items[0]["content"] and not results:
            return []
        for result in results:
            name = result["call"]["name"] if self.compat.get("requiresToolResultName") else None
            items.append(
                present(role="tool", content=result_text(result), tool_call_id=result["call"]["id"], name=name)
            )
        if images := [_part(image) for result in results for image in images_of(result)]:  # a tool's message has none
            items += self._before_user()
            items.append({"role": "user", "content": [{"type": "text", "text": "The tools' images:"}, *images]})
        return items

    def _before_user(self) -> list[Json]:
        needed = self.compat.get("requiresAssistantAfterToolResult")
        return [{"role": "assistant", "content": "I have the results."}] if needed else []

    def assistant(self, blocks: list[Json]) -> Json:
        compat, words = self.compat, text_of(blocks)
        thoughts = [block for block in blocks if block["type"] == "thinking"]
        thinking = "\n".join(block["thinking"] for block in thoughts)
        item: Json = {"role": "assistant"}
        if compat.get("requiresReasoningContentOnAssistantMessages") and self.model["reasoning"]:
            item["reasoning_content"] = ""
        if compat.get("requiresThinkingAsText"):
            words = f"{thinking}\n\n{words}".strip()
        elif thoughts:
            item |= self._replayed(thoughts[0].get("thinkingSignature") or "", thinking)
        never_null = compat.get("requiresNonNullAssistantContent") or compat.get("requiresAssistantAfterToolResult")
        item["content"] = words or ("" if never_null else None)
        calls = [
            {"id": b["id"], "type": "function", "function": {"name": b["name"], "arguments": compact(b["arguments"])}}
            for b in blocks
            if b["type"] == "toolCall"
        ]
        return item | present(tool_calls=calls or None)

    def _replayed(self, signature: str, thinking: str) -> Json:
        """As in Pi's sessions, a signature is the field's name, a list of details, or an object with a token."""
        if signature.startswith("["):
            return {"reasoning_details": json.loads(signature)}
        kept: Json = json.loads(signature) if signature.startswith("{") else {"field": signature}
        if (field := kept.pop("field", None)) in _THINKING_FIELDS and thinking:
            kept["reasoning_content" if self.model["provider"] == "opencode-go" else field] = thinking
        return kept

    def body(self, conversation: Conversation) -> Json:
        request, compat, limit = self.request, self.compat, self.max_tokens(conversation)
        role = "developer" if self.model["reasoning"] and compat.get("supportsDeveloperRole") else "system"
        system: list[Json] = [{"role": role, "content": request.system}] if request.system else []
        tools = self.tools()
        if compat.get("cacheControlFormat") == "anthropic":
            for marked in (*map(_last_part, system + conversation.last[-1:]), *tools[-1:]):
                marked.update(self.cache_mark())
        key_mode = compat.get("promptCacheKeyMode", "auto")
        by_default = "api.openai.com" in self.model["baseUrl"] or self.caches_long()
        keyed = key_mode == "enabled" or (key_mode == "auto" and by_default)
        gateway = compat.get("vercelGatewayRouting")
        body = present(
            model=azure.deployment(self) if self._on_azure else self.model["id"],
            messages=system,
            stream=True,
            stream_options={"include_usage": True} if compat.get("supportsUsageInStreaming", True) else None,
            store=False if compat.get("supportsStore", True) else None,
            tools=tools if tools or compat.get("requiresToolsWithToolHistory") else None,
            tool_stream=True if tools and compat.get("zaiToolStream") else None,
            prompt_cache_key=request.session_id[:64] if keyed and request.session_id else None,
            prompt_cache_retention="24h" if self.caches_long() else None,
            priority=compat.get("vllmPriority"),
            provider=compat.get("openRouterRouting") or None,
            providerOptions={"gateway": gateway} if gateway else None,
        )
        body[compat.get("maxTokensField", "max_completion_tokens")] = limit
        return body | thinking_fields(self, limit) | self.sampling()

    def tools(self) -> list[Json]:
        return [{"type": "function", "function": declared(tool)} for tool in self.request.tools]

    def read(self, event: Json) -> None:
        out = self.out
        if "responseId" not in out.reply:
            out.identify(event.get("id"), event.get("model"))
        choice: Json = (event.get("choices") or ({},))[0]
        if delta := choice.get("delta"):
            if len(delta) > 1 or "content" not in delta:
                self._read_thinking(delta)
            if content := delta.get("content"):
                self.read_content(content)
            for call in delta.get("tool_calls") or ():
                self._read_call(call)
        if event.get("usage") or "usage" in choice:
            out.count(completions_usage(event))
            match event.get("usage"):
                case {"cost": int(billed) | float(billed), "is_byok": False} if 0 <= billed < 1e9:  # OpenRouter's
                    out.reply["usage"]["cost"].update({"total": billed, "totalFromProvider": True})
        if reason := choice.get("finish_reason"):
            if self._details:
                out.open["thinking"]["thinkingSignature"] = compact(self._details)
            out.stop(reason, _STOPS, choice.get("error"))

    def read_content(self, content: str) -> None:
        if "text" not in self.out.open:
            self.out.start_text("text")
        self.out.add("text", content)

    def think(self, field: str, words: str = "") -> None:
        if "thinking" not in self.out.open:
            self.out.start_thinking("thinking", thinkingSignature=field)
        if words:
            self.out.add("thinking", words)

    def _read_thinking(self, delta: Json) -> None:
        if field := next((name for name in _THINKING_FIELDS if delta.get(name)), ""):
            self.think(field, delta[field])
        if token := delta.get("reasoning_opaque"):
            self.think("")
            block = self.out.open["thinking"]
            named = block["thinkingSignature"] if block["thinkingSignature"] in _THINKING_FIELDS else None
            block["thinkingSignature"] = compact(present(field=named, reasoning_opaque=token))
        for detail in delta.get("reasoning_details") or ():
            self.think("")
            last = self._details[-1] if self._details else {}
            part = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type"))
            if part and all(last.get(name) == detail.get(name) for name in ("type", "index")):
                joined = (last.get(part) or "") + (detail.get(part) or "")
                last |= {name: value for name, value in detail.items() if value} | {part: joined}
            else:
                self._details.append(detail)

    def _read_call(self, call: Json) -> None:
        out, function = self.out, call.get("function") or {}
        call_id, index, name = call.get("id"), call.get("index"), function.get("name")
        # Some servers give no index, or the same one to each call: there, a new id with a name starts a call.
        key = self._calls.get(index) if index is not None else self._calls.get(call_id, self._calls.get(None))
        if key is None or (call_id and name and call_id not in self._calls and out.open[key]["name"]):
            key = self._call_count = self._call_count + 1
            out.start_call(key, call_id, name or "")
        elif name and not out.open[key]["name"]:
            out.open[key]["name"] = str(name)
        self._calls[index] = self._calls[call_id] = key
        if arguments := function.get("arguments"):
            out.add(key, arguments if isinstance(arguments, str) else compact(arguments))

    def unsaid_stop(self) -> StopReason | None:
        return None if self.compat.get("supportsFinishReason", True) else "stop"


def _part(block: Json) -> Json:
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": data_url(block)}}
    return {"type": "text", "text": block["text"]}


def _last_part(item: Json) -> Json:
    if isinstance(item["content"], str):
        item["content"] = [{"type": "text", "text": item["content"]}]
    part: Json = item["content"][-1]
    return part
