"""Amazon Bedrock's Converse stream."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from urllib.parse import quote

from tinny.base.aws_events import FrameParser
from tinny.base.reply_usage import bedrock_usage
from tinny.pie.json_values import present
from tinny.pie.messages import Json
from tinny.pie.models import anthropic
from tinny.pie.models.aws_signature import signed_headers
from tinny.pie.models.dialect import Dialect
from tinny.pie.models.failures import Failed, reported
from tinny.pie.models.history import Conversation

# The catalog has no flags for these on Bedrock, so the model's name decides.
_ADAPTIVE = r"(opus|sonnet)-4-[6-9]|(opus|sonnet|haiku|fable)-[5-9]\b"
_BOUND = r"opus-4-[7-9]|(opus|sonnet|haiku|fable)-[5-9]\b"
_CACHING = r"claude-(3-7|3-5-haiku|[a-z]+-[4-9])"
_REGIONAL = r"(?<=//bedrock-runtime\.)[a-z0-9-]+(?=\.amazonaws\.com)"


class Bedrock(Dialect):
    def _is(self, pattern: str) -> bool:
        name = f"{self.model['id']} {self.model['name']}".lower()
        return re.search(pattern, name.replace(" ", "-").replace(".", "-")) is not None

    def _region(self) -> str:
        of_model = self.model["id"].split(":")[3] if re.match(r"arn:[^:]*:bedrock:", self.model["id"]) else None
        of_url = re.search(_REGIONAL, self.base_url())
        chosen = of_model or self.env.get("AWS_REGION") or self.env.get("AWS_DEFAULT_REGION")
        region = chosen or (of_url[0] if of_url else "us-east-1")
        if not re.fullmatch(r"[a-z0-9-]+", region):
            raise Failed(f"{region!r} is not the name of an AWS region")
        return region

    def url(self) -> str:
        base = self.env.get("AWS_ENDPOINT_URL_BEDROCK_RUNTIME") or re.sub(_REGIONAL, self._region(), self.base_url())
        return f"{base.rstrip('/')}/model/{quote(self.model['id'], safe='')}/converse-stream"

    def signature(self, url: str, body: bytes) -> dict[str, str]:
        if self.key or self.env.get("AWS_BEDROCK_SKIP_AUTH") == "1":
            return {}
        if not (self.env.get("AWS_ACCESS_KEY_ID") and self.env.get("AWS_SECRET_ACCESS_KEY")):
            raise Failed("Bedrock needs AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        return signed_headers(url, body, self._region(), self.env, time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()))

    def parser(self) -> Callable[[bytes], list[str]]:
        return FrameParser().feed

    def items(self, message: Json, results: list[Json]) -> list[Json]:
        content = [part for block in message["content"] if (part := self._part(block))]
        answers = [
            {
                "toolResult": {
                    "toolUseId": result["call"]["id"],
                    "content": [self._part(block) for block in result["content"]] or [{"text": "(no output)"}],
                    "status": "error" if result["isError"] else "success",
                }
            }
            for result in results
        ]
        return [{"role": role, "content": c} for role, c in ((message["role"], content), ("user", answers)) if c]

    def _part(self, block: Json) -> Json | None:
        signature = block.get("thinkingSignature") or None
        match block["type"]:
            case "image":
                return {"image": {"format": block["mimeType"].partition("/")[2], "source": {"bytes": block["data"]}}}
            case "toolCall":
                return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["arguments"]}}
            case "thinking" if not self.compat.get("supportsReasoningReplay", True):
                return None
            case "thinking" if block.get("redacted"):
                return {"reasoningContent": {"redactedContent": signature}}
            case "thinking" if signature or not self._is("claude"):
                return {"reasoningContent": {"reasoningText": present(text=block["thinking"], signature=signature)}}
        words = block[block["type"]]
        return {"text": words} if words.strip() else None

    def body(self, conversation: Conversation) -> Json:
        request, limit = self.request, self.max_tokens(conversation)
        system: list[Json] = [{"text": request.system}] if request.system else []
        if self._is(_CACHING) or self.env.get("AWS_BEDROCK_FORCE_CACHE") == "1":
            point = {"cachePoint": present(type="default", ttl="1h" if self.caches_long() else None)}
            for marked in filter(None, (system, *(item["content"] for item in conversation.last[-1:]))):
                marked.append(point)
        tools = [
            {"toolSpec": {"name": t["name"], "description": t["description"], "inputSchema": {"json": t["parameters"]}}}
            for t in request.tools
        ]
        return present(
            system=system or None,
            inferenceConfig={"maxTokens": limit},
            toolConfig={"tools": tools} if tools else None,
            additionalModelRequestFields=self._thinking(limit) or None,
        )

    def _thinking(self, limit: int) -> Json:
        if not self._is("claude|gpt-"):
            return present(reasoning_effort=self.levels.get(self.request.thinking))
        if not self.thinks:
            return {}
        if self._is("claude"):
            kind = self._is(_ADAPTIVE), self._is(_BOUND)
            betas = anthropic.thinking_betas(self, *kind)
            return anthropic.thinking(self, limit, *kind) | present(anthropic_beta=betas or None)
        effort = "low" if self.effort() == "minimal" else self.effort()
        return {"reasoning_effort": effort} if self._is("gpt-oss") else {"reasoning": {"effort": effort}}

    def read(self, event: Json) -> None:
        out, ((kind, fields),) = self.out, event.items()
        key = fields.get("contentBlockIndex")
        if kind == "contentBlockDelta":
            self._read_delta(key, fields["delta"])
        elif kind == "contentBlockStart" and (call := fields["start"].get("toolUse")):
            out.start_call(key, call["toolUseId"], call["name"])
        elif kind == "contentBlockStop":
            out.end(key)
        elif kind == "messageStop":
            out.stop(fields["stopReason"], anthropic.STOPS)
        elif kind == "metadata":
            out.count(bedrock_usage(event))
        elif kind.endswith("Exception"):
            raise reported(f"{kind}: {fields.get('message')}")

    def _read_delta(self, key: object, delta: Json) -> None:
        out = self.out
        if "text" in delta:
            if key not in out.open:
                out.start_text(key)
            out.add(key, delta["text"])
        elif "toolUse" in delta:
            out.add(key, delta["toolUse"]["input"])
        elif thought := delta.get("reasoningContent"):
            if "redactedContent" in thought:
                return out.start_redacted(key, thought["redactedContent"])
            if key not in out.open:
                out.start_thinking(key)
            if thought.get("text"):
                out.add(key, thought["text"])
            out.sign(key, thought.get("signature") or "")
