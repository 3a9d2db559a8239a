"""Makes a conversation fit for one model, whoever wrote it, and encodes each turn of it only once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tinny.pie.json_values import compact
from tinny.pie.messages import Json, text_of
from tinny.pie.models.protocol import Model

Turn = list[Any]  # a user's message, or an assistant's with the tool results that follow it
Translate = Callable[[Json, list[Json]], list[Json]]  # a message and its results, as an API's items

_SAME_MODEL = (("api", "api"), ("provider", "provider"), ("model", "id"))
_IMAGE_TOKENS = 1500
_NO_IMAGES = {"type": "text", "text": "(an image is left out here: this model takes only text)"}
_NO_RESULT = {"content": "The tool call was interrupted, and has no result.", "isError": True}


def encode(value: object) -> bytes:
    return compact(value).encode(errors="replace")  # providers refuse half of a surrogate pair


def images_of(message: Json) -> list[Json]:
    return [block for block in message["content"] if block["type"] == "image"]


def result_text(result: Json) -> str:
    return text_of(result["content"]) or ("(an image)" if result["content"] else "(no output)")


class History:
    """The turns of one conversation that can no longer change, encoded for one model."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._settled: list[Any] = []
        self._encoded = bytearray()
        self._tokens = 0
        self._has_images = self._after_results = False

    def continues(self, model: Model, messages: Sequence[Any]) -> bool:
        # Lists compare their items by identity first, so this reads no message.
        known = len(self._settled)
        return model == self._model and len(messages) > known and list(messages[:known]) == self._settled

    def extend(self, messages: Sequence[Any], translate: Translate) -> Conversation:
        *settled, last = list(_turns(messages[len(self._settled) :])) or [[]]
        for turn in settled:
            items, tokens, has_images = self._translated(turn, translate)
            if items:
                self._after_results = items[-1].get("role") == "tool"
                self._encoded += encode(items)[1:-1] + b","
            self._settled += turn
            self._tokens += tokens
            self._has_images |= has_images
        items, tokens, has_images = self._translated(last, translate)
        return Conversation(bytes(self._encoded), items, self._tokens + tokens, self._has_images or has_images)

    def _translated(self, turn: Turn, translate: Translate) -> tuple[list[Json], int, bool]:
        fitted = _fitted(turn, self._model, len(self._settled))
        if not fitted:
            return [], 0, False
        fitted[0]["afterResults"] = self._after_results
        blocks = [block for message in fitted for block in message["content"]]
        images = sum(block["type"] == "image" for block in blocks)
        letters = sum(len(b.get("text") or b.get("thinking") or str(b.get("arguments", ""))) for b in blocks)
        return translate(fitted[0], fitted[1:]), letters // 4 + images * _IMAGE_TOKENS, images > 0


class Conversation:
    def __init__(self, settled: bytes, last: list[Json], tokens: int, has_images: bool) -> None:
        self._settled = settled
        self.last = last  # the newest turn's items, which take the cache mark
        self.tokens = tokens  # an estimate
        self.has_images = has_images

    def inside(self, body: Json, field: str) -> bytes:
        """`body` encoded, with the conversation after the items that `body[field]` has."""
        others = encode({**{name: value for name, value in body.items() if name != field}, field: []})
        first, last = encode(body.get(field, []))[1:-1], encode(self.last)[1:-1]
        items = b"".join((first, b"," if first else b"", self._settled, last)).removesuffix(b",")
        return b"".join((others[:-2], items, b"]}"))


def _turns(messages: Sequence[Any]) -> Iterator[Turn]:
    turn: Turn = []
    for message in messages:
        if turn and message["role"] != "toolResult":
            yield turn
            turn = []
        turn.append(message)
    if turn:
        yield turn


def _fitted(turn: Turn, model: Model, position: int) -> list[Json]:
    """The turn as any API takes it: nothing empty, failed or another model's own, and one result for each call."""
    if not turn or turn[0]["role"] == "toolResult" or turn[0].get("stopReason") in ("error", "aborted", "pending"):
        return []
    message = turn[0]
    if message["role"] != "assistant":
        shown = _shown(message, model)
        return [{"role": "user", "content": shown}] if shown else []
    own = all(message.get(theirs) == model.get(ours) for theirs, ours in _SAME_MODEL)
    waiting: dict[str, list[Json]] = {}  # some servers give every call the same id
    for result in turn[1:]:
        waiting.setdefault(result["toolCallId"], []).append(result)
    content: list[Json] = []
    results: list[Json] = []
    for block in message.get("content") or ():
        if block["type"] == "toolCall":
            result = (waiting.get(block["id"]) or [_NO_RESULT]).pop(0)
            if not own:  # nine letters and digits suit every API, and its place makes the id unique
                call_id = f"c{position:05x}{len(results):03x}"
                block = {"type": "toolCall", "id": call_id, "name": block["name"], "arguments": block["arguments"]}
            content.append(block)
            results.append({"call": block, "content": _shown(result, model), "isError": bool(result.get("isError"))})
        elif block["type"] in ("text", "thinking"):
            words = block.get(block["type"], "")
            if own and (words.strip() or block.get("thinkingSignature") or block.get("textSignature")):
                content.append(block)
            elif words.strip() and not block.get("redacted"):
                content.append({"type": "text", "text": words})
    return [{"role": "assistant", "content": content}, *results] if content else []


def _shown(message: Json, model: Model) -> list[Json]:
    content = message.get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    sees = "image" in model["input"]
    kept = (block for block in blocks if block["type"] == "image" or block.get("text", "").strip())
    return [block if sees or block["type"] != "image" else _NO_IMAGES for block in kept]
