"""What the gate counts, on each API and in each form."""

import base64
import gzip
import itertools
import json
import sys
import threading
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from support.machine import eventually
from support.scripted_apis import APIS, aws_frame, messages, responses, sse_frame
from support.scripted_steps import Block, Reply
from support.servers import WebServer
from tinny.gate.messages import Head
from tinny.gate.spend import Spend
from tinny.gate.tally import ReplyReader, Tally

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SCRIPT = "USAGE: 1000 200 5000\nSAY: hello"
MESSAGES = {"messages": [{"role": "user", "content": SCRIPT}]}
CONTENTS = {"contents": [{"role": "user", "parts": [{"text": SCRIPT}]}]}
REPLY = Reply([Block("text", ["hé", "llo"])], 1000, 200, 5000)
SONNET = {"model": "claude-sonnet-4-6", **MESSAGES}


@pytest.mark.parametrize(
    ("path", "body", "rates"),
    [
        ("/v1/messages?beta=true", SONNET, (3, 15, 0.3)),
        ("/v1/messages", SONNET | {"stream": True}, (3, 15, 0.3)),
        ("/v1/chat/completions", {"model": "gpt-4.1", **MESSAGES}, (2, 8, 0.5)),
        ("/v1/chat/completions", {"model": "gpt-4.1-2025-04-14", "stream": True, **MESSAGES}, (2, 8, 0.5)),
        ("/v1/responses", {"model": "gpt-4.1", "input": SCRIPT}, (2, 8, 0.5)),
        ("/v1/responses", {"model": "gpt-4.1", "input": SCRIPT, "stream": True}, (2, 8, 0.5)),
        ("/v1beta/models/gemini-2.5-flash:generateContent", CONTENTS, (0.3, 2.5, 0.03)),
        ("/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse", CONTENTS, (0.3, 2.5, 0.03)),
        ("/model/anthropic.claude-haiku-4-5-20251001-v1%3A0/converse-stream", MESSAGES, (1.1, 5.5, 0.11)),
    ],
)
def test_each_api_is_counted_and_priced(metered, model, path, body, rates):
    gate = metered(model.port, cost=1)
    assert gate.post(path, body)[0] == 200
    assert gate.spent.cost == pytest.approx((1000 * rates[0] + 200 * rates[1] + 5000 * rates[2]) / 1e6)
    assert gate.spent.replace(cost=0) == Spend(0, 1200, 5000, 1)
    assert model.requests[0].body == body


@given(st.sampled_from(["/messages", "/completions", "/responses", ":streamGenerateContent"]), st.data())
def test_a_stream_counts_the_same_however_it_is_cut_up_and_is_an_estimate_when_cut_off(ending, data):
    api = next(api for suffix, api in APIS.items() if suffix.endswith(ending))
    stream = b"".join(map(sse_frame, api(REPLY, "m")[1]))
    end = data.draw(st.just(len(stream)) | st.integers(0, stream.rindex(b'"usage')))
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, end)))), end]
    reader = ReplyReader(Head(), tally := Tally(ending))
    for start, stop in itertools.pairwise(cuts):
        reader.feed(stream[start:stop], last=False)
    counts, estimated = tally.result({"input": 7, "output": 50}, ended=False)
    if end == len(stream):
        assert (counts["input"], counts["output"], counts["cacheRead"], estimated) == (1000, 200, 5000, False)
    else:
        assert estimated and counts["input"] in (7, 1000) and counts["output"] >= 50


def test_claudes_events_are_read_inside_bedrocks_invoke_stream(metered):
    chunks = ({"bytes": base64.b64encode(json.dumps(each).encode()).decode()} for each in messages(REPLY, "m")[1])
    reply = b"".join(aws_frame({"chunk": chunk}) for chunk in chunks)
    path, kind = "/model/claude-sonnet-4-6/invoke-with-response-stream", "application/vnd.amazon.eventstream"
    with WebServer(routes={path: lambda handler: handler.reply(reply, headers={"Content-Type": kind})}) as server:
        gate = metered(server.port, cost=1)
        assert gate.post(path, MESSAGES) == (200, reply)
    assert gate.spent.as_json() == Spend(0.0075, 1200, 5000, 1).as_json()


@pytest.mark.parametrize(
    ("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstd.compress)]
)
def test_compressed_requests_and_replies_are_read_and_pass_unchanged(metered, coding, pack):
    reply = pack(b"".join(map(sse_frame, messages(REPLY, "m")[1])))
    routes = {"/v1/messages": lambda handler: handler.reply(reply, headers={"Content-Encoding": coding})}
    with WebServer(routes=routes) as server:
        gate, request = metered(server.port, cost=1), pack(json.dumps(SONNET).encode())
        assert gate.post("/v1/messages", request, {"Content-Encoding": coding}) == (200, reply)
        assert gate.post("/v1/messages", b"damaged", {"Content-Encoding": coding})[0] == 415
    assert [each.body for each in server.requests] == [request]
    assert gate.spent.as_json() == Spend(0.0075, 1200, 5000, 1).as_json()


@pytest.mark.parametrize(
    ("path", "kind", "reply", "tokens", "estimated"),
    [
        ("/v1/chat/completions", "application/json", {"choices": [{"message": {"content": "x" * 4000}}]}, 1006, 1),
        ("/v1/chat/completions", "application/json", {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}, 6, 1),
        ("/v1/chat/completions", "text/html", "<html>", 6, 1),
        ("/api/chat", "application/x-ndjson", '{"done":false}\n{"prompt_eval_count":30,"eval_count":4}\n', 34, 0),
        ("/v1internal:generateContent", "text/plain", [{"response": {"usageMetadata": {"promptTokenCount": 9}}}], 9, 0),
    ],
)
def test_other_shapes_of_reply_are_never_free(metered, path, kind, reply, tokens, estimated):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    with WebServer(routes={path: lambda handler: handler.reply(text, headers={"Content-Type": kind})}) as server:
        (gate := metered(server.port)).post(path, {"model": "local"})
    assert gate.spent == Spend(0, tokens, 0, 1, estimated, tokens)


def test_a_reply_that_the_client_cuts_off_is_estimated(metered, model):
    gate = metered(model.port, cost=1)
    script = f"STALL: 1\n{SCRIPT}"
    client = gate.send("/v1/messages", SONNET | {"stream": True, "messages": [{"role": "user", "content": script}]})
    (reply := client.getresponse()).read(100)
    assert gate.gate.model_traffic().busy
    reply.close(), client.close()
    eventually(lambda: gate.spent.requests)
    assert gate.spent.replace(cost=0) == Spend(0, 2000, 5000, 1, 1)


def test_a_rate_limit_is_free_and_the_observer_hears_how_long_to_wait(metered, model):
    gate = metered(model.port, cost=1)
    assert gate.say("FAIL: 429 1 30\nSAY: hi")[0] == 429
    assert [(e.kind, e.status, e.retry_after) for e in gate.events] == [
        ("reached", None, None), ("reached", None, None), ("began", None, None), ("ended", 429, 30),
    ]  # fmt: skip
    assert gate.spent == Spend()


def test_what_is_not_for_a_model_passes_past_a_cap(metered):
    with WebServer() as server:
        gate = metered(server.port, tokens=1)
        assert [gate.say("hi")[0] for _ in range(2)] == [200, 402]
        assert gate.post("/v1//%6dessages/?x", SONNET)[0] == 402
        assert gate.post("/channels/7/messages", {"content": "hi"})[0] == 200
        assert gate.post("/v1/messages/count_tokens", SONNET)[0] == 200
    assert gate.spent.requests == 1


def test_each_response_on_a_websocket_is_counted_and_none_starts_past_the_cap(metered):
    heard = []

    def answer(socket):
        for text in socket:
            heard.append(lane := json.loads(text)["stream_id"])
            for event in responses(REPLY, "m")[1]:
                whole = json.dumps(event | {"stream_id": lane})
                socket.send([whole[:9], whole[9:]])

    with serve(answer, "127.0.0.1", 0, compression="deflate") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        gate = metered(server.socket.getsockname()[1], tokens=3000)
        with connect("ws://{}:{}/v1/responses".format(*gate.address), compression="deflate", proxy=None) as socket:
            for lane in "abcde":
                socket.send(
                    json.dumps(
                        {"type": "response.create", "model": "gpt-4.1", "stream_id": lane, "input": "x" * 70_000}
                    )
                )
            completed = []
            with pytest.raises(ConnectionClosed):
                while True:
                    completed += [e["stream_id"] for e in [json.loads(socket.recv(20))] if "completed" in e["type"]]
    assert heard == completed == ["a", "b", "c"]
    assert gate.spent.replace(cost=0) == Spend(0, 3600, 15000, 3)
