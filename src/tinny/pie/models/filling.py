"""Fills a reply block by block as its events arrive, and emits each change."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, cast

from tinny.base.usage import priced
from tinny.pie.messages import AssistantMessage, Json, StopReason, Usage
from tinny.pie.models.failures import Failed
from tinny.pie.models.protocol import Model


class Filling:
    """An open block goes by a key of the API's own choosing."""

    def __init__(self, model: Model, reply: AssistantMessage, emit: Callable[[Json], None]) -> None:
        self.reply, self.emit, self._model = reply, emit, model
        self.open: dict[object, Json] = {}
        self._growing: dict[object, tuple[Json, str, str, int]] = {}  # where its text grows, its event, its index
        self.stop_reason: StopReason | None = None
        self.over = False  # the stream's last event has come

    def start_text(self, key: object) -> None:
        self._start(key, {"type": "text", "text": ""})

    def start_thinking(self, key: object, **fields: Any) -> None:
        self._start(key, {"type": "thinking", "thinking": "", **fields})

    def start_redacted(self, key: object, data: str) -> None:
        self.start_thinking(key, thinking="[Reasoning redacted]", thinkingSignature=text(data), redacted=True)

    def start_call(self, key: object, call_id: str | None, name: str) -> None:
        call_id = text(call_id or f"call_{os.urandom(8).hex()}")
        block = {"type": "toolCall", "id": call_id, "name": text(name), "arguments": {}}
        self._start(key, block, id=call_id, toolName=name)

    def _start(self, key: object, block: Json, **told: str) -> None:
        self.end(key)
        kind, index = block["type"].lower(), len(self.reply["content"])
        self.reply["content"].append(cast(Any, block))
        self.open[key] = block
        self._growing[key] = ({kind: ""} if told else block, kind, f"{kind}_delta", index)
        self.emit({"type": f"{kind}_start", "contentIndex": index, **told})

    def add(self, key: object, delta: str) -> None:
        holder, field, event, index = self._growing[key]
        so_far, holder[field] = holder[field], ""  # with one reference left, Python grows the string in place
        try:
            so_far += delta
        finally:
            holder[field] = so_far
        self.emit({"type": event, "contentIndex": index, "delta": delta})

    def sign(self, key: object, piece: str) -> None:
        self.open[key]["thinkingSignature"] = self.open[key].get("thinkingSignature", "") + piece

    def end(self, key: object, whole: str | None = None) -> None:
        """`whole` replaces what the deltas added up to."""
        if key not in self.open:
            return
        block, (holder, field, _, index) = self.open.pop(key), self._growing.pop(key)
        content = text(whole or holder[field])
        if not content.isascii():  # two deltas may each hold half of a character
            content = content.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if holder is block:
            block[field] = content
            self.emit({"type": f"{field}_end", "contentIndex": index, "content": content})
        else:
            block.update(_arguments(content))
            self.emit({"type": "toolcall_end", "contentIndex": index, "toolCall": block})

    def end_all(self) -> None:
        for key in list(self.open):
            self.end(key)

    def identify(self, response_id: object, model_id: object = None) -> None:
        if response_id and isinstance(response_id, str):
            self.reply["responseId"] = response_id
        if model_id and isinstance(model_id, str) and model_id != self._model["id"]:
            self.reply["responseModel"] = model_id

    def count(self, counts: Mapping[str, int]) -> None:
        if counts:
            self.reply["usage"] = cast(Usage, priced(self._model, {**self.reply["usage"], **counts}))

    def stop(self, raw: str, known: Mapping[str, StopReason], explanation: object = None) -> None:
        """A reason that is not `known` is a failure."""
        self.reply["rawStopReason"] = text(raw)
        if raw not in known:
            message = f"the provider stopped the reply: {raw}" + (f" ({explanation})" if explanation else "")
            passing = "error" in raw.lower() or "malformed" in raw.lower()
            raise Failed(message, retry=passing, overflow="context_window" in raw)
        self.stop_reason = known[raw]

    def finish(self, reason: StopReason) -> None:
        self.end_all()
        calls = any(block["type"] == "toolCall" for block in self.reply["content"])
        self.reply["stopReason"] = "toolUse" if calls and reason == "stop" else reason


def text(value: object) -> str:
    """Keeps a wrong type in a provider's event from reaching the session."""
    if not isinstance(value, str):
        raise TypeError(f"{type(value).__name__} in place of text")
    return value


def _arguments(source: str) -> Json:
    try:
        # Models often leave line breaks in strings unescaped.
        arguments = json.loads(source.strip() or "{}", strict=False)
        json.dumps(arguments, allow_nan=False)
        if isinstance(arguments, dict):
            return {"arguments": arguments}
        reason = "they are another kind of value"
    except (ValueError, RecursionError) as error:
        reason = str(error)
    return {"argumentsError": f"The arguments are not a JSON object: {reason}\n\nThey were:\n{source[:4000]}"}
