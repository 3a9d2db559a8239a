"""Sends one request to a model, in whichever API it speaks, and streams the reply."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import json
from collections.abc import Callable

from tinny import __version__
from tinny.base.sse import BrokenStream
from tinny.pie.messages import AssistantMessage, Json, now_ms
from tinny.pie.models import http
from tinny.pie.models.dialect import Dialect
from tinny.pie.models.failures import Failed, reported
from tinny.pie.models.filling import Filling
from tinny.pie.models.history import Conversation, History, encode
from tinny.pie.models.http import close as close
from tinny.pie.models.protocol import Failure, Model, Request

APIS = {
    "openai-completions": "completions.Completions",
    "mistral-conversations": "mistral.Mistral",
    "openai-responses": "responses.Responses",
    "azure-openai-responses": "responses.AzureResponses",
    "openai-codex-responses": "responses.Codex",
    "anthropic-messages": "anthropic.Anthropic",
    "google-generative-ai": "gemini.Gemini",
    "google-vertex": "gemini.Vertex",
    "bedrock-converse-stream": "bedrock.Bedrock",
}
_MAX_REPLY = 256 << 20
_MAX_HISTORIES = 8
_LAST_BYTES_SECONDS = 0.25  # after the last event, a connection is worth this much waiting
_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)

_histories: dict[str | None, History] = {}
_decode = json.JSONDecoder().raw_decode


def new_reply(model: Model) -> AssistantMessage:
    return {
        "role": "assistant",
        "content": [],
        "api": model["api"],
        "provider": model["provider"],
        "model": model["id"],
        "usage": {
            "input": 0,
            "output": 0,
            "cacheRead": 0,
            "cacheWrite": 0,
            "totalTokens": 0,
            "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0},
        },
        "stopReason": "pending",
        "timestamp": now_ms(),
    }


async def stream(request: Request, reply: AssistantMessage, emit: Callable[[Json], None], /) -> Failure | None:
    """Fill `reply` in place, and emit each delta-only `assistantMessageEvent` from `start` to the last block's end.

    It never retries, and raises only when it is cancelled, which leaves in `reply` what had arrived.
    """
    try:
        await _exchange(_dialect(request, Filling(request.model, reply, emit)))
    except Failed as failed:
        reply["stopReason"], reply["errorMessage"] = "error", str(failed)
        return failed.failure
    return None


def _dialect(request: Request, out: Filling) -> Dialect:
    if (api := request.model["api"]) not in APIS:
        raise Failed(f"pie does not speak the API {api}; it speaks {', '.join(APIS)}")
    module, name = APIS[api].split(".")
    kind: type[Dialect] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return kind(request, out)


async def _exchange(dialect: Dialect) -> None:
    request, out = dialect.request, dialect.out
    try:
        conversation = _conversation(dialect)
        body = conversation.inside(dialect.body(conversation), dialect.history_field)
    except _WRONG_SHAPE as error:
        raise Failed(f"a message in the session, or the model's definition, is malformed: {error!r}") from None
    if request.on_payload:
        body = encode(await request.on_payload(json.loads(body)))
    url = dialect.url()
    headers = _headers(dialect, conversation) | dialect.signature(url, body)
    try:
        async with asyncio.timeout(request.idle_seconds or None) as idle:
            answer = await http.post(url, headers, body, dialect.env)
            try:
                if request.on_response:
                    request.on_response(answer.status, answer.headers)
                if answer.status >= 300:
                    raise await answer.refusal()
                out.emit({"type": "start"})
                await _read(answer, dialect, idle)
            finally:
                answer.release()
    except TimeoutError:
        if not out.stop_reason and not out.over:
            raise Failed(f"timed out: the model sent nothing for {request.idle_seconds:g} s", retry=True) from None
    if not (reason := out.stop_reason or dialect.unsaid_stop()):
        raise Failed("the stream ended before the reply was complete", retry=True)
    out.finish(reason)


def _conversation(dialect: Dialect) -> Conversation:
    request = dialect.request
    history = _histories.pop(request.session_id, None)
    if not history or not history.continues(request.model, request.messages):
        history = History(request.model)
    if len(_histories) >= _MAX_HISTORIES:
        del _histories[next(iter(_histories))]
    _histories[request.session_id] = history
    return history.extend(request.messages, dialect.items)


def _headers(dialect: Dialect, conversation: Conversation) -> dict[str, str]:
    request, provider = dialect.request, dialect.model["provider"]
    headers = {"user-agent": f"pie/{__version__}", "content-type": "application/json", "accept-encoding": "identity"}
    headers |= dialect.headers()
    if provider == "github-copilot":  # it bills only the requests that a user starts
        by_user = not request.messages or request.messages[-1]["role"] == "user"
        headers |= {"x-initiator": "user" if by_user else "agent", "openai-intent": "conversation-edits"}
        headers["copilot-vision-request"] = "true" if conversation.has_images else ""
    elif provider == "cloudflare-ai-gateway":  # it would pass the usual headers on to the model's vendor
        headers |= {"cf-aig-authorization": dialect.key and f"Bearer {dialect.key}"}
        headers |= {"authorization": "", "x-api-key": ""}
    elif provider.startswith("opencode"):
        headers["x-opencode-session"] = request.session_id or ""
    for given in (request.model.get("headers") or {}, request.access.headers):
        headers |= {name.lower(): value for name, value in given.items()}
    return {name: value for name, value in headers.items() if value}


async def _read(answer: http.Connection, dialect: Dialect, idle: asyncio.Timeout) -> None:
    out, feed, seconds = dialect.out, dialect.parser(), dialect.request.idle_seconds
    now = asyncio.get_running_loop().time
    size, opening, has_events = 0, b"", False
    while not out.over:
        try:
            piece = await answer.read()
        except OSError as error:
            if out.stop_reason:
                return
            raise Failed(f"the connection was lost before the reply was complete: {error}", retry=True) from None
        if (size := size + len(piece)) > _MAX_REPLY:
            raise Failed(f"the reply is longer than {_MAX_REPLY >> 20} MiB")
        try:
            events = feed(piece)
        except BrokenStream as error:
            raise Failed(f"the model's stream is malformed: {error}", retry=True) from None
        if _dispatch(events, dialect) and seconds:
            idle.reschedule(now() + seconds)
        if not (has_events := has_events or bool(events)):
            opening += piece[: 2000 - len(opening)]
        if not piece:
            if not has_events and opening.strip() and "event" not in answer.headers.get("content-type", ""):
                raise reported(f"the answer is not a stream of events: {opening.decode(errors='replace')}")
            return
    idle.reschedule(now() + _LAST_BYTES_SECONDS)
    with contextlib.suppress(OSError, Failed):
        await answer.read()


def _dispatch(events: list[str], dialect: Dialect) -> bool:
    """Whether any of them was more than a keep-alive."""
    out, read, on_event, alive = dialect.out, dialect.read, dialect.request.on_event, False
    for data in events:
        if out.over or data == "[DONE]":
            out.over = True
            break
        try:
            event = _decode(data.lstrip())[0]
            if on_event:
                on_event(event)
            if event.get("error"):
                raise reported(event)
            if event.get("type") not in ("ping", "keepalive"):
                alive = True
                read(event)
        except _WRONG_SHAPE as error:
            raise Failed(f"the model sent a malformed event ({error!r}): {data[:200]}", retry=True) from None
    return alive
