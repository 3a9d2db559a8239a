"""Google's Gemini API, also as Vertex AI serves it to an API key."""

from __future__ import annotations

import re
from urllib.parse import quote

from tinny.base.reply_usage import gemini_usage
from tinny.pie.json_values import compact, present
from tinny.pie.messages import Json, StopReason
from tinny.pie.models.dialect import Dialect, declared
from tinny.pie.models.failures import Failed
from tinny.pie.models.filling import text
from tinny.pie.models.history import Conversation, images_of, result_text

_STOPS: dict[str, StopReason] = {"STOP": "stop", "MAX_TOKENS": "length"}
_SIGNATURES = {"text": "textSignature", "thinking": "thinkingSignature", "toolCall": "thoughtSignature"}
_LEVELS = ("minimal", "low", "medium", "high")


class Gemini(Dialect):
    history_field = "contents"
    unsigned: str | None = "skip_thought_signature_validator"  # Google's word for a call that another model made

    def url(self) -> str:
        return (
            f"{self.base_url()}/models/{quote(self.model['id'].removeprefix('models/'))}:streamGenerateContent?alt=sse"
        )

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key}

    def _is_recent(self) -> bool:
        """Gemini 3 and later."""
        return bool(re.search(r"gemini-([3-9]|flash-(lite-)?latest)", self.model["id"]))

    def items(self, message: Json, results: list[Json]) -> list[Json]:
        recent = self._is_recent()
        with_ids = self.compat.get("requiresToolCallId", recent)
        parts = [_part(block, with_ids) for block in message["content"]]
        if recent and self.unsigned and results:
            next(part for part in parts if "functionCall" in part).setdefault("thoughtSignature", self.unsigned)
        answers, beside = [], []
        for result in results:
            call, images = result["call"], [_part(image, with_ids) for image in images_of(result)]
            response = {"error" if result["isError"] else "output": result_text(result)}
            answer = present(name=call["name"], id=call["id"] if with_ids else None, response=response)
            if images and recent:
                answer["parts"] = images
            else:
                beside += images
            answers.append({"functionResponse": answer})
        turns = (("user" if message["role"] == "user" else "model", parts), ("user", answers), ("user", beside))
        return [{"role": role, "parts": parts} for role, parts in turns if parts]

    def body(self, conversation: Conversation) -> Json:
        request, limit = self.request, self.max_tokens(conversation)
        tools = [declared(tool, "parametersJsonSchema") for tool in request.tools]
        return present(
            systemInstruction={"parts": [{"text": request.system}]} if request.system else None,
            tools=[{"functionDeclarations": tools}] if tools else None,
            generationConfig=present(maxOutputTokens=limit, thinkingConfig=self._thinking(limit)),
        )

    def _thinking(self, limit: int) -> Json | None:
        by_default = "level" if self._is_recent() or "gemma-4" in self.model["id"] else "budget"
        by_level = self.compat.get("thinkingConfig", by_default) == "level"
        if self.thinks and by_level:
            return {"includeThoughts": True, "thinkingLevel": (self.effort() or "high").upper()}
        if self.thinks:
            return {"includeThoughts": True, "thinkingBudget": self.budget(limit) or -1}
        if self.can_stop_thinking():
            return {"thinkingBudget": 0}
        least = next(filter(None, (self.levels.get(level, level) for level in _LEVELS)), None)
        return {"thinkingLevel": least.upper()} if least and by_level and self.model["reasoning"] else None

    def read(self, event: Json) -> None:
        out = self.out
        if "responseId" not in out.reply:
            out.identify(event.get("responseId"))
        if "usageMetadata" in event:
            out.count(gemini_usage(event))
        if "promptFeedback" in event and (blocked := event["promptFeedback"].get("blockReason")):
            raise Failed(f"the provider blocked the prompt: {blocked}")
        candidate: Json = (event.get("candidates") or ({},))[0]
        for part in (candidate.get("content") or {}).get("parts") or ():
            self._read_part(part)
        if reason := candidate.get("finishReason"):
            out.stop(reason, _STOPS, candidate.get("finishMessage"))

    def _read_part(self, part: Json) -> None:
        out, call, signature = self.out, part.get("functionCall"), part.get("thoughtSignature")
        kind = "toolCall" if call else "thinking" if part.get("thought") else "text"
        words = compact(call.get("args") or {}) if call else part.get("text")
        if not words and not signature:
            return
        if kind not in out.open:
            out.end_all()
            if call:
                out.start_call(kind, call.get("id"), call["name"])
            else:
                (out.start_text if kind == "text" else out.start_thinking)(kind)
        if signature:
            out.open[kind][_SIGNATURES[kind]] = text(signature)
        if words:
            out.add(kind, words)
        if call:
            out.end(kind)


class Vertex(Gemini):
    unsigned = None

    def base_url(self) -> str:
        if not self.key:
            raise Failed("pie reaches Vertex AI only with an API key: set GOOGLE_CLOUD_API_KEY")
        url = super().base_url().replace("{location}-", "")
        return f"{url if re.search(r'/v[0-9][a-z0-9]*$', url) else url + '/v1'}/publishers/google"


def _part(block: Json, with_ids: bool) -> Json:
    part: Json
    match block["type"]:
        case "image":
            return {"inlineData": {"mimeType": block["mimeType"], "data": block["data"]}}
        case "toolCall":
            call_id = block["id"] if with_ids else None
            part = {"functionCall": present(name=block["name"], args=block["arguments"], id=call_id)}
        case "thinking":
            part = {"thought": True, "text": block["thinking"]}
        case _:
            part = {"text": block["text"]}
    return part | present(thoughtSignature=block.get(_SIGNATURES[block["type"]]) or None)
