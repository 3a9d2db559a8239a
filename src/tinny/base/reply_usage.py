"""The token counts in one event of a model's reply, or in a whole reply, for each API.

Counts are running totals: lay each result over those before it. `input` leaves out what was read from or written to the
cache, and `output` includes `reasoning`. No JSON value makes these functions raise.
"""

Counts = dict[str, int]


def completions_usage(event: object) -> Counts:
    choices = _at(event, "choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    usage = _at(event, "usage") or _at(first, "usage")
    if not usage:
        return {}
    read = _count(usage, "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens")
    written = _count(usage, "prompt_tokens_details.cache_write_tokens")
    reasoning = _count(usage, "completion_tokens_details.reasoning_tokens", "reasoning_tokens")
    return _split(_count(usage, "prompt_tokens"), _count(usage, "completion_tokens"), read, written, reasoning)


def responses_usage(event: object) -> Counts:
    usage = _at(event, "response.usage") or _at(event, "usage")
    if not usage:
        return {}
    read, written = (_count(usage, f"input_tokens_details.{name}_tokens") for name in ("cached", "cache_write"))
    reasoning = _count(usage, "output_tokens_details.reasoning_tokens")
    return _split(_count(usage, "input_tokens"), _count(usage, "output_tokens"), read, written, reasoning)


def anthropic_usage(event: object) -> Counts:
    usage = _at(event, "message.usage") or _at(event, "usage")
    paths = {
        "input": "input_tokens",
        "output": "output_tokens",
        "cacheRead": "cache_read_input_tokens",
        "cacheWrite": "cache_creation_input_tokens",
        "cacheWrite1h": "cache_creation.ephemeral_1h_input_tokens",
        "reasoning": "output_tokens_details.thinking_tokens",
    }
    return {name: _count(usage, path) for name, path in paths.items() if _at(usage, path) is not None}


def gemini_usage(event: object) -> Counts:
    if not (usage := _at(event, "usageMetadata")):
        return {}
    thoughts, read = _count(usage, "thoughtsTokenCount"), _count(usage, "cachedContentTokenCount")
    output = _count(usage, "candidatesTokenCount") + thoughts
    return _split(_count(usage, "promptTokenCount"), output, read, 0, thoughts)


def bedrock_usage(event: object) -> Counts:
    if not (usage := _at(event, "metadata.usage") or _at(event, "usage")):
        return {}
    names = {"input": "input", "output": "output", "cacheRead": "cacheReadInput", "cacheWrite": "cacheWriteInput"}
    counts = {ours: _count(usage, f"{theirs}Tokens") for ours, theirs in names.items()}
    if isinstance(writes := _at(usage, "cacheDetails"), list):
        counts["cacheWrite1h"] = sum(_count(write, "inputTokens") for write in writes if _at(write, "ttl") == "1h")
    return counts


def ollama_usage(event: object) -> Counts:
    """Of Ollama's own API, beside the OpenAI one that it also has."""
    return _split(_count(event, "prompt_eval_count"), _count(event, "eval_count"), 0, 0, 0)


def _split(prompt: int, output: int, read: int, written: int, reasoning: int) -> Counts:
    fresh = max(prompt - read - written, 0)
    return {"input": fresh, "output": output, "cacheRead": read, "cacheWrite": written, "reasoning": reasoning}


def _at(value: object, path: str) -> object:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _count(usage: object, *paths: str) -> int:
    values = (_at(usage, path) for path in paths)
    return next((int(value) for value in values if isinstance(value, int | float) and 0 < value < 2**53), 0)
