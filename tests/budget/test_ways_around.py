"""Requests whose cost is not where it usually is: each is charged in full, or refused."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.machine import eventually
from support.servers import WebServer

SONNET, CHAT = "claude-sonnet-4-6", "/v1/chat/completions"


@pytest.fixture
def keyed(metered, here, monkeypatch):
    monkeypatch.setenv("KEY", "real")
    with WebServer() as server:
        yield server, lambda **caps: metered(server.port, keyed=True, **caps)


def test_at_a_host_with_our_key_only_what_is_metered_or_free_passes(keyed):
    server, gate = keyed[0], keyed[1](tokens=10**6)
    costly = "images/edits audio/transcriptions videos threads/t/runs complete sessions new new;/count_tokens".split()
    assert {gate.post(f"/v1/{path}", {"model": SONNET})[0] for path in costly} == {403}
    assert gate.post("/v1/responses", {"model": "gpt-4.1", "background": True})[0] == 403
    for twice in (b"model", b"Model"):
        assert gate.post("/v1/messages", b'{"%b": "claude-opus-4-6", "model": "gpt-4.1"}' % twice)[0] == 400
    assert not server.requests
    free = ("/v1/messages/count_tokens?beta=true", "/v1beta/models/m:countTokens", "/api/event_logging/batch")
    assert {gate.post(path, {"model": SONNET})[0] for path in free} == {200} and not gate.spent.requests
    assert keyed[1]().post("/v1/videos", {})[0] == 200  # with no cap


@pytest.mark.parametrize("path", ["/v1/responses", "/v1/messages;a", "/v1/messages/a/..", "/v1/models/m:embedContent"])
def test_a_request_counts_with_no_model_named_and_in_any_spelling(keyed, path):
    gate = keyed[1](tokens=1)
    assert [gate.post(path, {"prompt": {"id": "stored"}})[0] for _ in range(2)] == [200, 402]


MILLION = {"input_tokens": 10**6, "output_tokens": 0}
STEPS = [{"type": "compaction", "input_tokens": 180_000, "output_tokens": 4000}, {"type": "message", **MILLION}]
GEMINI = {"promptTokenCount": 10, "toolUsePromptTokenCount": 999_990, "totalTokenCount": 10**6}
THOUGHTS = {"prompt_tokens": 0, "completion_tokens": 5, "total_tokens": 10**6}


@pytest.mark.parametrize(
    ("path", "body", "reply", "cost"),
    [
        ("/v1/messages", {"model": SONNET}, {"usage": MILLION | {"iterations": STEPS}}, 3 + 0.54 + 0.06),
        ("/v1/messages", {"model": f"{SONNET}[1m]"}, {"usage": MILLION}, 3),
        ("/v1/messages", {"model": SONNET}, {"model": "claude-opus-4-6", "usage": MILLION}, 5),
        ("/v1/messages", {"model": SONNET}, {"model": "unheard-of", "usage": MILLION}, 3),
        ("/v1/messages", {"model": "claude-opus-4-6", "speed": "fast"}, {"usage": MILLION}, 30),
        ("/v1/responses", {"model": "gpt-4.1", "service_tier": "priority"}, {"usage": MILLION}, 4),
        ("/v1beta/models/gemini-2.5-flash:generateContent", {}, {"usageMetadata": GEMINI}, 0.3),
        (CHAT, {"model": "gemini-2.5-flash"}, {"usage": THOUGHTS}, 2.5),
    ],
)
def test_all_that_the_vendor_bills_by_the_token_is_charged(metered, path, body, reply, cost):
    with WebServer(routes={path: lambda handler: handler.reply(json.dumps(reply))}) as server:
        (gate := metered(server.port, cost=100)).post(path, body)
    assert (gate.spent.cost, gate.spent.estimated) == (pytest.approx(cost), 0)


def test_hanging_up_on_a_reply_that_is_not_streamed_costs_its_whole_limit(metered, model):
    gate = metered(model.port, cost=1)
    client = gate.send("/v1/responses", {"model": "gpt-4.1", "input": "SLEEP: 60\nSAY: hi", "max_output_tokens": 9000})
    eventually(lambda: model.requests)
    client.close()
    eventually(lambda: gate.spent.requests)
    assert 9000 < gate.spent.tokens < 9050


def test_a_model_that_may_be_thinking_is_charged_for_its_silence_when_no_usage_comes(metered):
    def think(handler):
        time.sleep(1)
        handler.reply('data: {"choices": [{"delta": {"content": "a"}}]}\n\ndata: [DONE]\n\n')

    with WebServer(routes={CHAT: think}) as server:
        (gate := metered(server.port, cost=1)).post(CHAT, {"model": "gpt-5.4", "stream": True, "max_tokens": 80})
    assert (gate.spent.tokens, gate.spent.estimated) == (80 + 14, 1)


def test_large_requests_take_turns_and_all_arrive_whole(metered):
    body = json.dumps({"model": SONNET, "text": "x" * (5 << 20)}).encode()
    with WebServer() as server, ThreadPoolExecutor(10) as pool:
        gate = metered(server.port)
        assert set(pool.map(lambda _: gate.post("/v1/messages", body)[0], range(10))) == {200}
    assert all(each.body == body for each in server.requests) and gate.spent.requests == 10
