"""Connections, odd replies and failures: each ends in a clear error that says whether to try again."""

import asyncio
import json
import random

import pytest

from support.model_calls import PATHS, call, called, model_at, request_to, run
from support.scripted_apis import APIS, aws_frame, sse_frame
from support.scripted_model import ScriptedModel
from support.scripted_steps import Block, Reply
from support.servers import Authority, CompanyProxy, TcpServer
from tinny.pie.messages import text_of
from tinny.pie.models import apis
from tinny.pie.models.failures import refused
from tinny.pie.models.protocol import Failure

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
SHAPES = dict(zip(PATHS, dict.fromkeys(APIS.values()), strict=True))
each_api = pytest.mark.parametrize("api", PATHS)


@pytest.fixture(scope="module")
def server():
    with ScriptedModel(key="key") as server:
        yield server


@pytest.fixture(scope="module")
def canned():
    """Answers with the bytes in its `answer`, and hangs up."""

    def talk(connection):
        connection.recv(1 << 16)
        connection.sendall(server.answer)

    with TcpServer(talk) as server:
        server.url = f"http://127.0.0.1:{server.port}"
        yield server


def chunks(*deltas, finish="stop"):
    choices = [*({"delta": delta} for delta in deltas), {"finish_reason": finish}]
    return OK + b"".join(sse_frame({"choices": [choice]}) for choice in choices)


@each_api
@pytest.mark.parametrize(
    ("trouble", "words"), [("STALL: 9", "sent nothing"), ("STALL: 9 pings", "sent nothing"), ("CUT: 9", "ended before")]
)
def test_a_stream_that_does_not_finish_is_retried_and_keeps_what_came(server, api, trouble, words):
    if "pings" in trouble and api.startswith("bedrock"):
        trouble = "STALL: 9"  # it has no keep-alives
    model = model_at(server.url, api)
    for seconds in (0.1, 1, 10):  # a busy machine may need longer for the first bytes
        reply, _, failure = call(model, f"{trouble}\nSAY: so far", idle_seconds=seconds)
        if reply["content"]:
            break
    assert (failure, reply["stopReason"], text_of(reply["content"])) == (Failure(retry=True), "error", "so far")
    assert words in reply["errorMessage"]


def test_cancelling_keeps_what_came(server):
    request = request_to(model_at(server.url), "STALL: 1\nSAY: cancel me")
    reply = apis.new_reply(request.model)

    async def cancelled():
        task = asyncio.create_task(apis.stream(request, reply, lambda event: "delta" in event and task.cancel()))
        await asyncio.wait([task])
        return task.cancelled()

    assert run(cancelled()) and text_of(reply["content"]) == "cancel me"


def test_statuses(server):
    reply, events, failure = call(model_at(server.url), "hi", key="wrong")
    assert (reply["errorMessage"], events, failure) == ("401 invalid API key", [], Failure())
    assert call(model_at(server.url), "FAIL: 429 1 3\nSAY: hi").failure == Failure(retry=True, retry_after=3)


@pytest.mark.parametrize(
    ("status", "headers", "message", "expected"),
    [
        (400, {}, "prompt is too long: 213462 tokens > 200000 maximum", Failure(overflow=True)),
        (400, {}, "The input token count (9) exceeds the maximum number of tokens allowed", Failure(overflow=True)),
        (500, {}, "the request exceeds the available context size", Failure(overflow=True)),
        (413, {}, "", Failure(overflow=True)),
        (400, {}, "max_tokens must be a number", Failure()),
        (429, {}, "Too many tokens, please wait before trying again.", Failure(retry=True)),
        (429, {}, "insufficient_quota", Failure()),
        (529, {"retry-after-ms": "250"}, "Overloaded", Failure(True, 0.25)),
        (503, {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", Failure(True, 0)),
        (503, {"retry-after": "nan"}, "", Failure(True)),
    ],
)
def test_what_an_error_means(status, headers, message, expected):
    assert refused(status, headers, json.dumps({"error": {"message": message}}).encode()).failure == expected


@pytest.mark.parametrize(
    ("answer", "words", "retry"),
    [
        (b"", "closed with no answer", True),
        (b"SSH-2.0\r\n", "not valid HTTP", False),
        (b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<h1>Log in</h1>", "not a stream of events: <h1>", False),
        (b"HTTP/1.1 307 Moved\r\nLocation: /else\r\n\r\n", "redirected to /else", False),
        (OK + b"data: {broken\n\n", "malformed event", True),
        (OK + b'data: {"error": {"type": "overloaded_error", "message": "Later"}}\n\n', "Later", True),
        (chunks(finish="content_filter"), "content_filter", False),
    ],
)
def test_answers_that_are_no_reply(canned, answer, words, retry):
    canned.answer = answer
    reply, _, failure = call(model_at(canned.url), "hi")
    assert words in reply["errorMessage"] and failure.retry == retry


@each_api
def test_no_wrong_value_in_an_event_crashes_or_spoils_the_reply(canned, api):
    blocks = [Block("thinking", ["t"]), Block("text", ["a"]), Block("call", ['{"a": 1}'], "read")]
    events, chance = json.dumps(list(SHAPES[api](Reply(blocks), "m")[1])), random.Random(1)

    def places(value):
        for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
            yield value, key
            yield from places(value[key])

    async def spoil_each():
        for _ in range(60):
            spoiled = json.loads(events)
            holder, key = chance.choice([place for event in spoiled for place in places(event)])
            holder[key] = chance.choice([None, 7, "x", [], [7], {"x": 7}])
            canned.answer = OK + b"".join(map(aws_frame if api.startswith("bedrock") else sse_frame, spoiled))
            reply, _, failure = await called(request_to(model_at(canned.url, api), "hi"))
            assert bool(failure) == (reply["stopReason"] == "error")
            for block in reply["content"]:
                assert all(isinstance(v, dict if k == "arguments" else str) for k, v in block.items())

    run(spoil_each())


def test_calls_are_told_apart_however_a_server_numbers_them(canned):
    def piece(arguments, name=None, **fields):
        return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}

    for pieces in (
        (piece('{"n"', "a", index=0, id="x"), piece('{"n":2}', "b", index=1, id="y"), piece(":1}", index=0)),
        (piece('{"n"', "a", id="x"), piece(":1}"), piece('{"n":2}', "b", id="y")),
        (piece('{"n":1}', "a", index=0, id="x"), piece('{"n":2}', "b", index=0, id="y")),
    ):
        canned.answer = chunks(*pieces)
        reply = call(model_at(canned.url), "hi").reply
        assert [(b["id"], b["name"], b["arguments"]["n"]) for b in reply["content"]] == [("x", "a", 1), ("y", "b", 2)]


@pytest.mark.parametrize("arguments", ['{"path": "a', "[1]", '{"n": NaN}'])
def test_broken_arguments_are_marked_and_never_guessed(server, arguments):
    (block,) = call(model_at(server.url), f"CALL: read {arguments}").reply["content"]
    assert block["arguments"] == {} and arguments in block["argumentsError"]


def test_pieces_of_reasoning_details_and_of_a_character_are_joined(canned, server):
    detail = {"type": "reasoning.text", "index": 0}
    thoughts = [{"reasoning": t, "reasoning_details": [{**detail, "text": t, "signature": s}]} for t, s in ("a ", "bS")]
    canned.answer = chunks(*thoughts, {"content": "\ud83d"}, {"content": "\ude00"})
    reply = call(model_at(canned.url), "hi").reply
    call(model_at(server.url), [reply])
    details = [{**detail, "text": "ab", "signature": "S"}]
    assert server.requests[-1].body["messages"][1] == {
        "role": "assistant",
        "content": "😀",
        "reasoning_details": details,
    }


def test_mistral_thinks_inside_its_content(canned):
    canned.answer = chunks({"content": [{"thinking": [{"type": "text", "text": "hmm"}]}]}, {"content": "hi"})
    thought, said = call(model_at(canned.url, "mistral-conversations"), "hi").reply["content"]
    assert (thought["thinking"], said["text"]) == ("hmm", "hi")


async def twice(request):
    return [text_of((await called(request)).reply["content"]) for _ in range(2)]


def test_a_kept_connection_that_the_server_closed_is_replaced(canned):
    body = chunks({"content": "hi"}).removeprefix(OK)
    canned.answer = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    assert run(twice(request_to(model_at(canned.url), "hi"))) == ["hi", "hi"]


def test_tls_through_a_proxy_uses_one_tunnel_and_checks_the_certificate(tmp_path):
    authority = Authority(tmp_path)
    with (
        ScriptedModel(cert=authority.issue("model.test")) as server,
        CompanyProxy({"model.test:443": server.port, "other.test:443": server.port}, "me:word") as proxy,
    ):
        model, env = (
            model_at("https://model.test"),
            {**proxy.env, "SSL_CERT_FILE": str(Authority(tmp_path, "Else").file)},
        )
        for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
            trusting = {**env, variable: str(authority.file)}
            assert run(twice(request_to(model, "SAY: hi", env=trusting))) == ["hi", "hi"]
        assert proxy.log == ["CONNECT model.test:443"] * 2
        assert "proxy-authorization" not in server.requests[-1].headers
        for url, variables, words in (
            ("https://model.test", env, "is not trusted"),
            ("https://other.test", trusting, "is not trusted"),
            ("https://unknown.test", trusting, "the proxy refused unknown.test:443: 404"),
        ):
            reply, _, failure = call(model_at(url), "hi", env=variables)
            assert words in reply["errorMessage"] and not failure.retry


def test_plain_http_goes_through_the_proxy_unless_it_is_exempt(server):
    with CompanyProxy({"model.test:80": server.port}, "me:word") as proxy:
        assert not call(model_at("http://model.test"), "hi", env=proxy.env).failure
        assert not call(model_at(server.url), "hi", env={**proxy.env, "NO_PROXY": "127.0.0.0/8"}).failure
        assert proxy.log == ["POST model.test:80"]


def test_faults_of_the_set_up_are_named_without_showing_secrets(server):
    for model, key, words in (
        (model_at(server.url), "sec\r\nret", "the header 'authorization' holds a line break"),
        (model_at("ftp://me:secret@127.0.0.1"), "k", "baseUrl is not a valid"),
        (model_at(server.url + "/{NOT_SET_ANYWHERE}"), "k", "needs the variable NOT_SET_ANYWHERE"),
        (model_at(server.url, "pi-messages"), "k", "does not speak the API pi-messages"),
    ):
        reply, _, failure = call(model, "hi", key=key)
        assert words in reply["errorMessage"] and "sec" not in reply["errorMessage"] and not failure.retry
