"""Count the tokens in a model's reply as it passes. Nothing here does I/O."""

from __future__ import annotations

import base64
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from tinny.base import reply_usage
from tinny.base.aws_events import FrameParser
from tinny.base.reply_usage import Counts
from tinny.base.sse import EventParser
from tinny.base.untrusted_json import json_or_none
from tinny.gate.asking import BYTES_A_TOKEN
from tinny.gate.codings import MAX_BODY_BYTES, Decoder
from tinny.gate.messages import Head
from tinny.gate.prices import as_table

_TEXT = re.compile(r'"(?:text|content|delta|thinking|reasoning\w*|partial_json|arguments|input|response|bytes)": ?"')
_STRING_REST = re.compile(r'(?:[^"\\]++|\\.)*+')
_REPEATS = re.compile(r'"type": ?"response\.(?![\w.]*delta")')  # all that a Responses stream says, its deltas say
_ENDS = ("message_stop", "response.completed", "response.incomplete", "response.failed", "response.done")
_USAGE_BY_ENDING: dict[str, Callable[[object], Counts]] = {
    "/messages": reply_usage.anthropic_usage,
    "rawpredict": reply_usage.anthropic_usage,
    "/invoke": reply_usage.anthropic_usage,
    "/invoke-with-response-stream": reply_usage.anthropic_usage,
    "/responses": reply_usage.responses_usage,
    "/compact": reply_usage.responses_usage,
    "generatecontent": reply_usage.gemini_usage,
    "/converse": reply_usage.bedrock_usage,
    "/converse-stream": reply_usage.bedrock_usage,
    "/api/chat": reply_usage.ollama_usage,
    "/api/generate": reply_usage.ollama_usage,
}


class Tally:
    """Of one reply, from its events."""

    def __init__(self, path: str) -> None:
        readers = (read for ending, read in _USAGE_BY_ENDING.items() if path.lower().endswith(ending))
        self._read = next(readers, reply_usage.completions_usage)
        self._counts: Counts = {}
        self._final = False
        self.written = 0  # bytes of what the model has said
        self.spoke_at: float | None = None  # when it began to, by the monotonic clock
        self.model = ""  # as the reply names it
        self.done = False  # the stream has said that it is over

    def take(self, text: str, *, whole: bool = False) -> None:
        if whole or not _REPEATS.search(text, 0, 200):
            ends = (_STRING_REST.match(text, start.end()) for start in _TEXT.finditer(text))
            self.written += sum(len(end[0].encode(errors="replace")) for end in ends if end)
        if self.written and not self.spoke_at:
            self.spoke_at = time.monotonic()
        self.done |= text == "[DONE]"
        if "usage" in text or "eval_count" in text or "message_stop" in text:
            found = json_or_none(text)
            for event in found if isinstance(found, list) else [found]:  # Gemini's stream, without alt=sse
                if isinstance(event, dict):
                    self._count(event, whole)

    def _count(self, event: dict[str, Any], whole: bool) -> None:
        self.done |= event.get("type") in _ENDS
        counts = self._read(event) or self._read(event.get("response"))
        inner = as_table(event.get("response")) or as_table(event.get("message"))
        for part in (event, inner):
            self.model = str(part.get("model") or part.get("modelVersion") or self.model)
            counts = _as_billed(counts, as_table(part.get("usage") or part.get("usageMetadata")))
        if any(counts.values()):
            self._counts = self._counts | {kind: n for kind, n in counts.items() if n or kind not in self._counts}
            self._final = whole or not _is_under_way(event)

    def result(self, guess: Counts, *, ended: bool) -> tuple[Counts, bool]:
        """The counts, and whether they are an estimate. `ended` says that the reply was not cut off."""
        counts = self._counts
        if self._final:
            return counts, False
        output = max(counts.get("output", 0), self.written // BYTES_A_TOKEN + 1, 0 if ended else guess["output"])
        has_prompt = any(counts.get(kind) for kind in ("input", "cacheRead", "cacheWrite"))
        return (counts if has_prompt else guess) | {"output": output}, True


def _as_billed(counts: Counts, usage: dict[str, Any]) -> Counts:
    """With the tokens that an API reports apart from its usual counts."""
    if isinstance(steps := usage.get("iterations"), list):  # Anthropic's compactions and advisors
        totals = sum((Counter(reply_usage.anthropic_usage({"usage": step})) for step in steps), Counter[str]())
        return counts | {kind: total for kind, total in totals.items() if total > counts.get(kind, 0)}
    # Only the total has the prompts of Gemini's tools, and the thinking at its and xAI's OpenAI-shaped APIs.
    kind, total = (
        ("input", usage["totalTokenCount"]) if "totalTokenCount" in usage else ("output", usage.get("total_tokens"))
    )
    told = sum(counts.get(each, 0) for each in ("input", "output", "cacheRead", "cacheWrite"))
    return (
        counts | {kind: counts.get(kind, 0) + total - told}
        if type(total) is int and 0 < told < total < 2**53
        else counts
    )


def _is_under_way(event: dict[str, Any]) -> bool:
    """Some servers give the usage so far with every piece."""
    parts = event.get("choices") or event.get("candidates")
    part = parts[0] if parts and isinstance(parts, list) and isinstance(parts[0], dict) else {}
    piece = part.get("delta") or part.get("content")
    speaks = isinstance(piece, dict) and any(value for name, value in piece.items() if name != "role")
    finished = part.get("finish_reason") or part.get("finishReason")
    return event.get("type") == "message_start" or (speaks and not finished)


def _unwrapped(event: str) -> str:
    """Bedrock's InvokeModel, which Claude Code uses, has each of Anthropic's events in Base64."""
    if not event.startswith('{"chunk"'):
        return event
    chunk = as_table(as_table(json_or_none(event)).get("chunk"))
    inner = base64.b64decode(str(chunk.get("bytes", ""))).decode(errors="replace")
    return inner if "type" in as_table(json_or_none(inner)) else event


class ReplyReader:
    """Feeds a tally with an HTTP body. What cannot be read counts by its size."""

    def __init__(self, head: Head, tally: Tally) -> None:
        self._tally, self._decoder = tally, Decoder(head)
        self._events: Callable[[bytes], list[str]] | None = None
        self._held = bytearray()
        self._broken = False
        kind = head.value(b"content-type").lower()
        if b"amazon.eventstream" in kind:
            frames = FrameParser()
            self._events = lambda data: [_unwrapped(event) for event in frames.feed(data)]
        elif b"ndjson" in kind:
            lines = EventParser()
            self._events = lambda data: lines.feed(data.replace(b"\n", b"\n\ndata: "))
            lines.feed(b"data: ")
        elif b"json" not in kind:  # ChatGPT's stream comes with no type
            self._events = EventParser().feed
        self._may_be_whole = self._events is None or b"stream" not in kind

    def feed(self, piece: bytes, *, last: bool) -> None:
        try:
            if not self._broken:
                self._feed(self._decoder.feed(piece), last)
        except ValueError:
            self._broken = True
            self._tally.written += len(self._held)
            self._held.clear()
        self._tally.written += len(piece) if self._broken else 0

    def _feed(self, data: bytes, last: bool) -> None:
        for event in self._events(data + b"\n\n" if last else data) if self._events else ():
            self._may_be_whole = False
            self._tally.take(event)
        if self._may_be_whole:
            self._held += data
            if len(self._held) > MAX_BODY_BYTES:
                raise ValueError("too large")
            if last:
                self._tally.take(self._held.decode("utf-8-sig", "replace"), whole=True)
