"""What pie sends to each API, and what it makes of the replies."""

import base64
import copy
import json

import pytest

from support.model_calls import PATHS, call, model_at, user
from support.scripted_apis import SIGNATURE
from support.scripted_model import ScriptedModel
from support.vendor_types import check_request
from tinny.pie.messages import text_block, text_of
from tinny.pie.models.history import History

TOOLS = [{"name": "read", "description": "Read", "parameters": {"type": "object", "properties": {"path": {}}}}]
IMAGE = {"type": "image", "mimeType": "image/png", "data": "aW1hZ2Vz"}
TWO_CALLS = 'THINK: hmm\nWITH: read {"path": "a"}\nUSAGE: 100 20 1000\nCALL: read {"path": "b"}\nECHO'
each_api = pytest.mark.parametrize("api", PATHS)


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as server:
        yield server


def sent(server, model, messages, **options):
    """The reply and its request, whose body has passed its vendor's types."""
    reply, _, failure = call(model, messages, tools=TOOLS, session_id="s1", **options)
    assert not failure, reply["errorMessage"]
    body = copy.deepcopy(server.requests[-1].body)
    if model["api"] == "openai-completions":  # other servers' thinking, which OpenAI's types lack
        for message in body["messages"]:
            message.pop("reasoning_content", None)
    check_request(model["api"], body)
    return reply, server.requests[-1]


def result(block, *content, error=False):
    ids = {"toolCallId": block["id"], "toolName": block["name"]}
    return {"role": "toolResult", **ids, "content": list(content), "isError": error, "timestamp": 0}


def test_the_vendors_types_catch_a_wrong_request():
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": [{"type": "text", "txt": "a"}]}]}
    for api in ("openai-completions", "anthropic-messages"):
        with pytest.raises(AssertionError):
            check_request(api, body | {"max_tokens": 1})


@each_api
def test_text_arrives_in_deltas(server, api):
    reply, events, _ = call(model_at(server.url, api), "STREAM: 3")
    assert (text_of(reply["content"]), reply["stopReason"]) == ("w0 w1 w2 ", "stop")
    assert events == [
        {"type": "start"},
        {"type": "text_start", "contentIndex": 0},
        *({"type": "text_delta", "contentIndex": 0, "delta": f"w{n} "} for n in range(3)),
        {"type": "text_end", "contentIndex": 0, "content": "w0 w1 w2 "},
    ]


@each_api
def test_thinking_and_parallel_calls_go_back_with_their_results(server, api):
    model, history = model_at(server.url, api), [user([text_block(TWO_CALLS), IMAGE])]
    reply, _ = sent(server, model, history, thinking="high")
    thought, first, second = reply["content"]
    assert (thought["thinking"], first["arguments"], second["arguments"]) == ("hmm", {"path": "a"}, {"path": "b"})
    usage = reply["usage"]
    assert [usage[name] for name in ("input", "output", "cacheRead", "totalTokens")] == [100, 20, 1000, 1120]
    assert (reply["stopReason"], usage["cost"]["total"]) == ("toolUse", pytest.approx(0.0004))

    history += [reply, result(first, text_block("no such file"), error=True), result(second, text_block("B"), IMAGE)]
    _, request = sent(server, model, history, thinking="high")
    body = json.dumps(request.body)
    assert ('"reasoning_content": "hmm"' if api == "openai-completions" else SIGNATURE) in body
    assert (body.count(IMAGE["data"]), body.count("no such file")) == (2, 1)
    history[-1] = result(second, text_block("changed"))
    assert text_of(sent(server, model, history)[0]["content"]) == "changed"


@each_api
def test_any_model_continues_what_all_the_others_began(server, api):
    history = []
    for other in PATHS:
        reply = call(model_at(server.url, other, provider="other"), TWO_CALLS).reply
        failed = {**reply, "content": [text_block("half said"), reply["content"][1]], "stopReason": "error"}
        history += [user([text_block("look \ud83d"), IMAGE]), failed, reply, result(reply["content"][1], IMAGE)]
        history += [result({"id": "nobody", "name": "read"}, text_block("stray")), user(" ")]
    reply, request = sent(server, model_at(server.url, api, input=["text"]), [*history, user("COUNT")])
    body = json.dumps(request.body)
    assert text_of(reply["content"]) == "6"
    assert not [word for word in (SIGNATURE, IMAGE["data"], "half said", "stray", "|fc_", "ud83d") if word in body]
    assert [body.count(words) for words in ("hmm", "was interrupted", "takes only text")] == [5, 5, 10]
    assert body.count('"c00002000"') == body.count('"c00002001"') == 2  # a call, and its result


def test_a_turn_is_translated_again_only_while_it_is_the_last():
    model, messages, seen = model_at(""), [], []
    history = History(model)
    for n in range(50):
        messages.append(user(str(n)))
        assert history.continues(model, messages)
        conversation = history.extend(messages, lambda message, _: seen.append(message) or [message["content"][0]])
    assert len(seen) == 99
    assert json.loads(conversation.inside({}, "m")) == {"m": [text_block(str(n)) for n in range(50)]}
    assert not history.continues(model, [user("edited"), *messages[1:]])


@pytest.mark.parametrize(
    ("api", "mark", "count"),
    [("anthropic-messages", "cache_control", 3), ("bedrock-converse-stream", "cachePoint", 2)],
)
def test_the_cache_mark_moves_to_the_newest_turn(server, api, mark, count):
    model, history = model_at(server.url, api), []
    for _ in range(3):
        history.append(user("SAY: hi"))
        reply, request = sent(server, model, history, env={"PI_CACHE_RETENTION": "long"})
        history.append(reply)
        assert json.dumps(request.body).count(mark) == json.dumps(request.body).count('"1h"') == count
        assert mark in request.body["messages"][-1]["content"][-1]


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("api", "fields", "level", "expected"),
    [
        ("openai-completions", {"thinkingLevelMap": {"max": "xhigh"}}, "max", {"reasoning_effort": "xhigh"}),
        ("openai-completions", {"contextWindow": 10_000}, "off", {"max_completion_tokens": 5879}),
        ("openai-responses", {}, "low", {"reasoning": {"effort": "low", "summary": "auto"}, "prompt_cache_key": "s1"}),
        ("openai-responses", {}, "off", {"reasoning": {"effort": "none"}}),
        ("openai-responses", {"thinkingLevelMap": {"off": None}}, "off", {"reasoning": None}),
        (
            "anthropic-messages",
            {"maxTokens": 4096},
            "high",
            {"thinking": {**ADAPTIVE, "type": "enabled", "budget_tokens": 3072}},
        ),
        ("anthropic-messages", {}, "off", {"thinking": {"type": "disabled"}}),
        ("anthropic-messages", {"compat": {"forceAdaptiveThinking": True}}, "minimal", {"thinking": ADAPTIVE}),
        (
            "anthropic-messages",
            {"compat": {"supportsMidConvoEffort": True}},
            "low",
            {"output_config": {"effort": "low"}},
        ),
        ("google-generative-ai", {}, "low", {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": "LOW"}}),
        ("google-generative-ai", {"id": "gemini-2.5-flash"}, "off", {"thinkingConfig": {"thinkingBudget": 0}}),
        ("bedrock-converse-stream", {"id": "us.anthropic.claude-opus-4-6-v1"}, "high", {"thinking": ADAPTIVE}),
    ],
)
def test_thinking_levels_and_limits(server, api, fields, level, expected):
    body = sent(server, model_at(server.url, api, **fields), "hi", thinking=level)[1].body
    body = body.get("generationConfig") or body.get("additionalModelRequestFields") or body
    assert {name: body.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("provider", "compat", "expected"),
    [
        ("deepseek", {}, {"thinking": {"type": "enabled"}, "max_tokens": 32000, "store": None}),
        (
            "openrouter",
            {"openRouterRouting": {"only": ["a"]}},
            {"reasoning": {"effort": "low"}, "provider": {"only": ["a"]}},
        ),
        ("together", {}, {"reasoning": {"enabled": True}, "reasoning_effort": None}),
        (
            "zai",
            {"zaiToolStream": True},
            {"thinking": {"type": "enabled", "clear_thinking": False}, "tool_stream": True},
        ),
        ("x", {"thinkingFormat": "qwen", "thinkingTokenBudgetField": "b"}, {"enable_thinking": True, "b": 2048}),
        (
            "x",
            {"thinkingFormat": "baseten", "chatTemplateArgs": {"on": {"$var": "thinking.enabled"}, "n": 1}},
            {"chat_template_args": {"on": True, "n": 1}},
        ),
    ],
)
def test_other_servers_of_chat_completions(server, provider, compat, expected):
    call(model_at(server.url, provider=provider, compat=compat), "hi", thinking="low", tools=TOOLS)
    assert {name: server.requests[-1].body.get(name) for name in expected} == expected


CLAIMS = base64.urlsafe_b64encode(b'{"https://api.openai.com/auth": {"chatgpt_account_id": "me"}}').decode().strip("=")


@pytest.mark.parametrize(
    ("api", "provider", "key", "path", "headers"),
    [
        ("azure-openai-responses", "azure", "k", "/openai/v1/responses?api-version=v1", {"api-key": "k"}),
        ("openai-codex-responses", "openai-codex", f"a.{CLAIMS}.b", "/codex/responses", {"chatgpt-account-id": "me"}),
        ("mistral-conversations", "mistral", "k", "/v1/chat/completions", {"authorization": "Bearer k"}),
        ("google-vertex", "v", "k", "/v1/publishers/google/models/m:streamGenerateContent?alt=sse", {}),
        ("anthropic-messages", "anthropic", "sk-ant-oat1", "/v1/messages", {"authorization": "Bearer sk-ant-oat1"}),
        ("anthropic-messages", "github-copilot", "k", "/v1/messages", {"x-initiator": "user", "x-api-key": None}),
        ("anthropic-messages", "cloudflare-ai-gateway", "k", "/v1/messages", {"x-api-key": None}),
    ],
)
def test_variants(server, api, provider, key, path, headers):
    env = {"AZURE_OPENAI_BASE_URL": f"{server.url}/openai/v1", "AZURE_OPENAI_DEPLOYMENT_NAME_MAP": "m=mine"}
    model = model_at("http://127.0.0.1:{PORT}", api, provider=provider)
    reply, request = sent(server, model, "SAY: hi", key=key, env={"PORT": str(server.port), **env})
    assert (text_of(reply["content"]), request.path) == ("hi", path)
    assert {name: request.headers.get(name) for name in headers} == headers
    assert request.body.get("model", "m") == ("mine" if provider == "azure" else "m")


def test_aws_keys_sign_as_botocore_does():
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    from tinny.pie.models.aws_signature import signed_headers

    url = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a.b-v1%3A0/converse-stream"
    theirs = AWSRequest("POST", url, data=b"{}")
    SigV4Auth(Credentials("id", "secret", "token"), "bedrock", "eu-west-1").add_auth(theirs)
    env = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "token"}
    ours = signed_headers(url, b"{}", "eu-west-1", env, theirs.headers["X-Amz-Date"])
    assert ours["authorization"] == theirs.headers["Authorization"]


def test_a_hook_replaces_the_body(server):
    async def hook(body):
        return {**body, "messages": [{"role": "user", "content": "SAY: hooked"}]}

    assert text_of(call(model_at(server.url), "SAY: no", on_payload=hook).reply["content"]) == "hooked"
