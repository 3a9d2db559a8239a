"""OpenAI's Responses API, also as Azure and a ChatGPT subscription serve it."""

from __future__ import annotations

import base64
import json
from urllib.parse import quote

from tinny.base.reply_usage import responses_usage
from tinny.pie.json_values import compact, present
from tinny.pie.messages import Json, StopReason
from tinny.pie.models import azure
from tinny.pie.models.dialect import Dialect, data_url, declared
from tinny.pie.models.failures import reported
from tinny.pie.models.history import Conversation, images_of, result_text

_DELTAS = frozenset(
    f"response.{name}.delta"
    for name in ("output_text", "refusal", "reasoning_text", "reasoning_summary_text", "function_call_arguments")
)
_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_STOPS: dict[str, StopReason] = {"completed": "stop", "incomplete": "length", "incomplete.max_output_tokens": "length"}
_MIN_OUTPUT_TOKENS = 16


class Responses(Dialect):
    history_field = "input"

    def url(self) -> str:
        return f"{self.base_url()}/responses"

    def headers(self) -> dict[str, str]:
        default = "openrouter" if "openrouter" in self.model["baseUrl"] else "openai"
        formats = {"openrouter": ["x-session-id"], "openai": ["session-id", "x-client-request-id"]}
        names = formats.get(self.compat.get("sessionAffinityFormat", default), ["x-client-request-id"])
        return super().headers() | dict.fromkeys(names, self.request.session_id or "")

    def items(self, message: Json, results: list[Json]) -> list[Json]:
        if message["role"] == "user":
            return [{"role": "user", "content": [_part(block) for block in message["content"]]}]
        blocks = message["content"]
        while blocks and blocks[-1]["type"] == "thinking":  # reasoning that led to nothing is refused
            blocks = blocks[:-1]
        items = [item for block in blocks if (item := _item(block))]
        for result in results:
            output = [_part(block) for block in result["content"]] if images_of(result) else result_text(result)
            call_id = result["call"]["id"].partition("|")[0]
            items.append({"type": "function_call_output", "call_id": call_id, "output": output})
        return items

    def body(self, conversation: Conversation) -> Json:
        request, compat, reasons = self.request, self.compat, self.model["reasoning"]
        role = "developer" if reasons and compat.get("supportsDeveloperRole", True) else "system"
        strict = {"strict": False} if compat.get("supportsStrictMode", True) else {}  # left out, it means true
        keyed = request.session_id and compat.get("promptCacheKeyMode") != "disabled"
        body = present(
            model=self.model["id"],
            input=[{"role": role, "content": request.system}] if request.system else [],
            stream=True,
            store=False,
            tools=[{"type": "function", **declared(tool), **strict} for tool in request.tools] or None,
            prompt_cache_key=str(request.session_id)[:64] if keyed else None,
            include=["reasoning.encrypted_content"] if reasons else None,
        )
        if self.thinks:
            effort = self.effort() if compat.get("supportsReasoningEffort", True) else None
            body["reasoning"] = present(effort=effort, summary="auto")
        elif self.can_stop_thinking() and self.model["provider"] != "github-copilot":
            body["reasoning"] = {"effort": self.effort() or "none"}
        if not self.is_subscription():
            if compat.get("supportsMaxOutputTokens", True):
                body["max_output_tokens"] = max(self.max_tokens(conversation), _MIN_OUTPUT_TOKENS)
            if self.caches_long() and compat.get("supportsExplicitPromptCacheMode"):
                body["prompt_cache_options"] = {"ttl": "30m"}
            elif self.caches_long():
                body["prompt_cache_retention"] = "24h"
        return body | self.sampling()

    def is_subscription(self) -> bool:
        return self.request.access.is_login and self.model["provider"] == "openai"

    def read(self, event: Json) -> None:
        out, kind, key = self.out, event.get("type"), event.get("output_index")
        if kind in _DELTAS:
            if key in out.open:
                out.add(key, event["delta"])
        elif kind == "response.reasoning_summary_part.done" and key in out.open:
            out.add(key, "\n\n")
        elif kind == "response.output_item.added":
            self._start(key, event["item"])
        elif kind == "response.output_item.done":
            self._end(key, event["item"])
        elif kind == "response.created":
            out.identify(event["response"].get("id"))
        elif kind == "error":
            raise reported(event)
        elif kind in _ENDS:
            response = event["response"]
            out.count(responses_usage(event))
            if response.get("error"):
                raise reported(response["error"])
            self._complete_reasoning(response.get("output") or [])
            status, why = (
                response.get("status") or "completed",
                (response.get("incomplete_details") or {}).get("reason"),
            )
            out.stop(f"{status}.{why}" if why else status, _STOPS)
            out.over = True

    def _start(self, key: object, item: Json) -> None:
        if item["type"] == "message":
            self.out.start_text(key)
        elif item["type"] == "reasoning":
            self.out.start_thinking(key)
        elif item["type"] == "function_call":
            self.out.start_call(key, "|".join(filter(None, (item["call_id"], item.get("id")))), item["name"])

    def _end(self, key: object, item: Json) -> None:
        if key not in self.out.open:
            self._start(key, item)
        parts = item.get("summary") or item.get("content") or ()
        if item["type"] == "message":
            self.out.open[key]["textSignature"] = compact(present(v=1, id=item.get("id"), phase=item.get("phase")))
            self.out.end(key, "".join(part.get("text") or part.get("refusal") or "" for part in parts))
        elif item["type"] == "reasoning":
            self.out.open[key]["thinkingSignature"] = compact(item)
            self.out.end(key, "\n\n".join(part["text"] for part in parts))
        else:
            self.out.end(key, item.get("arguments"))

    def _complete_reasoning(self, output: list[Json]) -> None:
        """Azure gives the encrypted reasoning only in the last event."""
        sealed = {item.get("id"): item["encrypted_content"] for item in output if item.get("encrypted_content")}
        for block in self.out.reply["content"]:
            if block["type"] == "thinking" and "thinkingSignature" in block:
                item = json.loads(block["thinkingSignature"])
                if not item.get("encrypted_content") and item.get("id") in sealed:
                    block["thinkingSignature"] = compact(item | {"encrypted_content": sealed[item.get("id")]})


class AzureResponses(Responses):
    def url(self) -> str:
        version = quote(self.env.get("AZURE_OPENAI_API_VERSION") or "v1")
        return f"{azure.base_url(self)}/responses?api-version={version}"

    def headers(self) -> dict[str, str]:
        return {"api-key": self.key}

    def body(self, conversation: Conversation) -> Json:
        return super().body(conversation) | {"model": azure.deployment(self)}


class Codex(Responses):
    def url(self) -> str:
        return f"{self.base_url().removesuffix('/responses').removesuffix('/codex')}/codex/responses"

    def headers(self) -> dict[str, str]:
        try:
            claims = json.loads(base64.urlsafe_b64decode(self.key.split(".")[1] + "=="))
            account = str(claims["https://api.openai.com/auth"]["chatgpt_account_id"])
        except (ValueError, LookupError, TypeError):
            account = ""  # a stand-in for the token, or a proxy's key
        own = {"chatgpt-account-id": account, "originator": "pie", "openai-beta": "responses=experimental"}
        return super().headers() | own | {"accept": "text/event-stream"}

    def body(self, conversation: Conversation) -> Json:
        return super().body(conversation) | {"input": [], "instructions": self.request.system}

    def is_subscription(self) -> bool:
        return True


def _part(block: Json) -> Json:
    if block["type"] == "image":
        return {"type": "input_image", "detail": "auto", "image_url": data_url(block)}
    return {"type": "input_text", "text": block["text"]}


def _item(block: Json) -> Json | None:
    """As in Pi's sessions, a signature holds the reasoning item or the message's id, and a call's id is two ids."""
    if block["type"] == "thinking":
        return json.loads(block["thinkingSignature"]) if block.get("thinkingSignature") else None
    if block["type"] == "toolCall":
        call_id, _, item_id = block["id"].partition("|")
        call = {"type": "function_call", "call_id": call_id, "name": block["name"]}
        return call | present(arguments=compact(block["arguments"]), id=item_id if item_id[:3] == "fc_" else None)
    signature = block.get("textSignature") or ""
    kept = json.loads(signature) if signature.startswith("{") else {"id": signature}
    if not 0 < len(kept.get("id", "")) <= 64:
        return {"role": "assistant", "content": block["text"]}
    content = [{"type": "output_text", "text": block["text"], "annotations": []}]
    said = {"type": "message", "role": "assistant", "status": "completed", "content": content}
    return said | present(id=kept["id"], phase=kept.get("phase"))
