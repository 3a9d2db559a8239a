"""What a request asks of a model, and what that may come to. Nothing here does I/O."""

from __future__ import annotations

import json
import re
from typing import Any

from tinny.base.catalog import tiers
from tinny.base.record import Record
from tinny.base.reply_usage import Counts
from tinny.base.usage import priced
from tinny.gate.model_paths import model_in
from tinny.gate.prices import Model
from tinny.gate.rules import Refusal
from tinny.gate.spend import Spend

BYTES_A_TOKEN = 4
UNSEEN_OUTPUT = 1000  # tokens that are assumed of a reply that was cut off, as thinking may be hidden
MAX_NAME = 200
_STREAMS = re.compile(r"stream|/api/(?:chat|generate)$", re.I)  # without being asked to
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens")
_LONGEST_OUTPUT = 128_000
# The server adds these to the prompt, so the request's size says little of it.
_HELD = re.compile(rb'"(?:previous_\w{1,20}_id|conversation|cachedContent)"\s*:\s*["{]')
_FETCHED = re.compile(rb'"(?:file_id|fileUri|file_url|web_search|web_fetch|googleSearch|urlContext)|"url"\s*:\s*"http')


class Ask(Record):
    path: str
    model: str
    size: int  # in bytes
    max_output: int | None = None
    choices: int = 1
    continues: bool = False  # a conversation that the server holds
    fetches: bool = False
    streams: bool = True
    in_background: bool = False  # the server answers at once, and does the work later
    premium: float = 1  # on the model's price, for a faster tier

    def guess(self, last_prompt: int) -> Counts:
        """For a reply of which nothing is known."""
        prompt = self.size // BYTES_A_TOKEN + 1 + (last_prompt if self.continues else 0)
        return {"input": prompt, "output": min(self.max_output or UNSEEN_OUTPUT, UNSEEN_OUTPUT)}

    def bound(self, model: Model | None) -> Spend | None:
        """The most that it can come to, if that is known. No token is shorter than a byte."""
        prompt = _number((model or {}).get("contextWindow")) if self.continues or self.fetches else self.size
        if prompt is None:
            return None
        dearest = {"cacheWrite": prompt, "cacheWrite1h": prompt, "output": self.most_output(model)}
        return self.spend(dearest, model)

    def most_output(self, model: Model | None) -> int:
        return (self.max_output or _number((model or {}).get("maxTokens")) or _LONGEST_OUTPUT) * self.choices

    def spend(self, counts: Counts, model: Model | None, *, estimated: bool = False) -> Spend:
        tokens = sum(counts.get(kind, 0) for kind in ("input", "cacheWrite", "output"))
        cost = priced(model, counts)["cost"]["total"] * self.premium if model else 0.0
        return Spend(cost, tokens, counts.get("cacheRead", 0), 1, int(estimated), 0 if model else tokens)


def request_body(data: bytes) -> dict[str, Any] | None:
    """None for what is not a JSON object. Servers differ on which of two like-named fields counts."""
    names: list[str] = []

    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        names[:] = (name for name, _ in pairs)  # the outermost comes last
        return dict(pairs)

    try:
        body = json.loads(data, object_pairs_hook=table)
    except (ValueError, RecursionError):
        return None
    if not isinstance(body, dict):
        return None
    if "model" in (folded := {name.casefold() for name in names}) and len(folded) < len(names):
        raise Refusal(400, "the request has a field twice, so it cannot be metered")
    return body


def read_ask(path: str, data: bytes, body: dict[str, Any]) -> Ask:
    """`body` is what `data` holds."""
    named = body["model"] if isinstance(body.get("model"), str) else ""
    in_path = model_in(path)
    model = (named or in_path) if "/deployments/" in path else (in_path or named)
    tables = [each for each in (body, body.get("generationConfig"), body.get("inferenceConfig")) if type(each) is dict]
    limits = filter(None, (_number(table.get(name)) for table in tables for name in _OUTPUT_LIMITS))
    choices = max(_number(table.get(name)) or 1 for table in tables for name in ("n", "candidateCount"))
    continues, fetches = bool(_HELD.search(data)), bool(_FETCHED.search(data))
    ask = Ask(path, model[:MAX_NAME], len(data), max(limits, default=None), choices, continues, fetches)
    streams = bool(body.get("stream", _STREAMS.search(path)))
    return ask.replace(streams=streams, in_background=bool(body.get("background")), premium=_premium(body, model))


def _premium(body: dict[str, Any], model: str) -> float:
    asked = (tier for tier in tiers() if body.get(tier["field"]) in tier["values"])
    return next((tier["factor"] for tier in asked if re.search(tier["models"], model)), 1)


def _number(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 1 <= value < 2**53 else None
