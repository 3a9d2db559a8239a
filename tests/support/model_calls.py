"""Calls a model through pie's client, in this process."""

import asyncio
import os
from typing import NamedTuple

from tinny.pie.models import apis
from tinny.pie.models.protocol import Access, Request

PATHS = {
    "openai-completions": "/v1",
    "openai-responses": "/v1",
    "anthropic-messages": "",
    "google-generative-ai": "/v1beta",
    "bedrock-converse-stream": "",
}
_NO_PROXY = {name: "" for name in os.environ if name.lower().endswith("_proxy")}


class Called(NamedTuple):
    reply: dict
    events: list
    failure: object


def model_at(url, api="openai-completions", **fields):
    return {
        "id": {"google-generative-ai": "gemini-3-pro", "bedrock-converse-stream": "claude-haiku-4-5"}.get(api, "m"),
        "name": "M",
        "api": api,
        "provider": "test",
        "baseUrl": url + PATHS.get(api, ""),
        "reasoning": True,
        "input": ["text", "image"],
        "cost": {"input": 1, "output": 10, "cacheRead": 0.1, "cacheWrite": 2},
        "contextWindow": 200_000,
        "maxTokens": 32_000,
        **fields,
    }


def user(content):
    return {"role": "user", "content": content, "timestamp": 0}


def request_to(model, messages, *, key="key", env=None, **options):
    access = Access(key, env={**_NO_PROXY, **(env or {})})
    return Request(model, access, "Be brief.", [user(messages)] if isinstance(messages, str) else messages, **options)


async def called(request):
    reply, events = apis.new_reply(request.model), []
    return Called(reply, events, await apis.stream(request, reply, events.append))


def run(work):
    async def then_close():
        try:
            return await work
        finally:
            apis.close()

    return asyncio.run(then_close())


def call(*arguments, **options):
    return run(called(request_to(*arguments, **options)))
