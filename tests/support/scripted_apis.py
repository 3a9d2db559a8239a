"""A scripted reply in each API's shape. Each function returns the whole answer, and the same as stream events."""

from __future__ import annotations

import json
import struct
import uuid
from binascii import crc32
from collections.abc import Iterable, Iterator

from support.scripted_steps import Block, Json, Reply

SIGNATURE = "c2NyaXB0ZWQgc2lnbmF0dXJl"  # of all thinking
Answer = tuple[Json, Iterable[Json]]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def arguments_of(block: Block) -> Json:
    try:
        return json.loads(block.whole)
    except ValueError:  # a script may stream broken JSON on purpose
        return {}


def chat_completions(reply: Reply, model: str) -> Answer:
    head = {"id": new_id("chatcmpl"), "created": 0, "model": model}
    prompt = reply.tokens_in + reply.tokens_cached
    usage = {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": reply.tokens_cached},
        "completion_tokens": reply.tokens_out,
        "total_tokens": prompt + reply.tokens_out,
    }
    finish, fields = "tool_calls" if reply.calls else "stop", {"text": "content", "thinking": "reasoning_content"}
    said = [block for block in reply.blocks if not block.tool]
    calls = [
        {"index": n, "id": new_id("call"), "type": "function", "function": {"name": b.tool, "arguments": b.whole}}
        for n, b in enumerate(block for block in reply.blocks if block.tool)
    ]
    message: Json = {"role": "assistant", "content": None, **{fields[block.kind]: block.whole for block in said}}
    if calls:
        message["tool_calls"] = calls

    def deltas() -> Iterator[Json]:
        yield {"role": "assistant", "content": None if calls else ""}
        yield from ({fields[block.kind]: text} for block in said for text in block.deltas)
        yield from ({"tool_calls": [call]} for call in calls)

    def events() -> Iterator[Json]:
        chunk = {**head, "object": "chat.completion.chunk"}
        yield from ({**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas())
        yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        yield {**chunk, "choices": [], "usage": usage}

    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, events()


def response_item(block: Block) -> Json:
    if block.kind == "thinking":
        summary = [{"type": "summary_text", "text": block.whole}]
        return {"type": "reasoning", "id": new_id("rs"), "summary": summary, "encrypted_content": SIGNATURE}
    if block.tool:
        call = {"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"), "name": block.tool}
        return {**call, "arguments": block.whole, "status": "completed"}
    part = {"type": "output_text", "text": block.whole, "annotations": []}
    return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": [part], "status": "completed"}


def response_item_events(index: int, block: Block, item: Json) -> Iterator[Json]:
    at = {"item_id": item["id"], "output_index": index}
    empty = {"call": {"arguments": ""}, "text": {"content": []}, "thinking": {"summary": []}}[block.kind]
    opened = {**item, **empty, "status": "in_progress"}
    yield {"type": "response.output_item.added", "output_index": index, "item": opened}
    if block.tool:
        yield {"type": "response.function_call_arguments.delta", **at, "delta": block.whole}
        yield {"type": "response.function_call_arguments.done", **at, "arguments": block.whole}
    else:
        names = ("content", "content_part", "output_text")
        if block.kind == "thinking":
            names = ("summary", "reasoning_summary_part", "reasoning_summary_text")
        (field, part_event, text_event), part = names, item[names[0]][0]
        at[f"{field}_index"] = 0
        yield {"type": f"response.{part_event}.added", **at, "part": {**part, "text": ""}}
        yield from ({"type": f"response.{text_event}.delta", **at, "delta": text} for text in block.deltas)
        yield {"type": f"response.{text_event}.done", **at, "text": block.whole}
        yield {"type": f"response.{part_event}.done", **at, "part": part}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def responses(reply: Reply, model: str) -> Answer:
    items, prompt = [response_item(block) for block in reply.blocks], reply.tokens_in + reply.tokens_cached
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": reply.tokens_cached},
        "output_tokens": reply.tokens_out,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + reply.tokens_out,
    }
    head = {"id": new_id("resp"), "object": "response", "created_at": 0, "model": model}
    answer = {**head, "status": "completed", "output": items, "usage": usage}

    def events() -> Iterator[Json]:
        yield {"type": "response.created", "response": {**answer, "status": "in_progress", "output": [], "usage": None}}
        for index, block in enumerate(reply.blocks):
            yield from response_item_events(index, block, items[index])
        yield {"type": "response.completed", "response": answer}

    return answer, ({**event, "sequence_number": n} for n, event in enumerate(events()))


def message_block(block: Block) -> Json:
    if block.tool:
        return {"type": "tool_use", "id": new_id("toolu"), "name": block.tool, "input": arguments_of(block)}
    signed = {"signature": SIGNATURE} if block.kind == "thinking" else {}
    return {"type": block.kind, block.kind: block.whole, **signed}


def messages(reply: Reply, model: str) -> Answer:
    content = [message_block(block) for block in reply.blocks]
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    usage = {
        "input_tokens": reply.tokens_in,
        "cache_read_input_tokens": reply.tokens_cached,
        "output_tokens": reply.tokens_out,
    }
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    answer = {**head, "content": content, "usage": usage, **stop}

    def events() -> Iterator[Json]:
        opening = {**answer, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
        yield {"type": "message_start", "message": opening}
        for index, block in enumerate(reply.blocks):
            empty = {"call": {"input": {}}, "text": {"text": ""}, "thinking": {"thinking": "", "signature": ""}}
            kind, field = ("input_json_delta", "partial_json") if block.tool else (f"{block.kind}_delta", block.kind)
            change = {"type": "content_block_delta", "index": index}
            yield {"type": "content_block_start", "index": index, "content_block": content[index] | empty[block.kind]}
            yield from ({**change, "delta": {"type": kind, field: text}} for text in block.deltas)
            if block.kind == "thinking":
                yield {**change, "delta": {"type": "signature_delta", "signature": SIGNATURE}}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": stop, "usage": usage}
        yield {"type": "message_stop"}

    return answer, events()


def gemini(reply: Reply, model: str) -> Answer:
    parts: list[Json] = []
    for block in reply.blocks:
        # Gemini signs the first part after its thinking.
        signed = {"thoughtSignature": SIGNATURE} if parts and parts[-1].get("thought") else {}
        if block.tool:
            parts.append({"functionCall": {"name": block.tool, "args": arguments_of(block)}, **signed})
        else:
            parts += [
                {"text": text, **({"thought": True} if block.kind == "thinking" else signed)} for text in block.deltas
            ]
    prompt = reply.tokens_in + reply.tokens_cached
    usage = {
        "promptTokenCount": prompt,
        "cachedContentTokenCount": reply.tokens_cached,
        "candidatesTokenCount": reply.tokens_out,
        "totalTokenCount": prompt + reply.tokens_out,
    }
    head = {"responseId": new_id("gen"), "modelVersion": model}

    def chunk(some: list[Json], *, last: bool) -> Json:
        candidate = {"index": 0, "content": {"role": "model", "parts": some}}
        if last:
            return {**head, "candidates": [{**candidate, "finishReason": "STOP"}], "usageMetadata": usage}
        return {**head, "candidates": [candidate]}

    def events() -> Iterator[Json]:
        yield from (chunk([part], last=False) for part in parts)
        yield chunk([{"text": ""}], last=True)

    return chunk(parts, last=True), events()


def converse(reply: Reply, model: str) -> Answer:
    """Bedrock's, as a stream only."""

    def events() -> Iterator[Json]:
        yield {"messageStart": {"role": "assistant"}}
        for index, block in enumerate(reply.blocks):
            at, deltas = {"contentBlockIndex": index}, [{"text": text} for text in block.deltas]
            if block.tool:
                call = {"toolUseId": new_id("tooluse"), "name": block.tool}
                yield {"contentBlockStart": {**at, "start": {"toolUse": call}}}
                deltas = [{"toolUse": {"input": block.whole}}]
            elif block.kind == "thinking":
                deltas = [{"reasoningContent": delta} for delta in (*deltas, {"signature": SIGNATURE})]
            yield from ({"contentBlockDelta": {**at, "delta": delta}} for delta in deltas)
            yield {"contentBlockStop": at}
        yield {"messageStop": {"stopReason": "tool_use" if reply.calls else "end_turn"}}
        usage = {"inputTokens": reply.tokens_in, "outputTokens": reply.tokens_out}
        yield {"metadata": {"usage": {**usage, "cacheReadInputTokens": reply.tokens_cached}}}

    return {}, events()


def aws_frame(event: Json) -> bytes:
    ((name, payload),) = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(b"%c%b\x07\0%c%b" % (len(k), k.encode(), len(v), v.encode()) for k, v in fields.items())
    rest = headers + json.dumps(payload).encode()
    sizes = struct.pack(">II", len(rest) + 16, len(headers))
    frame = sizes + crc32(sizes).to_bytes(4) + rest
    return frame + crc32(frame).to_bytes(4)


def sse_frame(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


APIS = {  # by the end of the path
    "/v1/chat/completions": chat_completions,
    "/v1/responses": responses,
    "/codex/responses": responses,
    "/v1/messages": messages,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
    "/converse-stream": converse,
}
