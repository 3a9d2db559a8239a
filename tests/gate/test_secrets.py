"""What a model host is sent, and what of a key comes back."""

import base64
import http.client
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinny
from support.servers import WebServer
from tinny.gate.echoes import TELLING_BYTES, EchoFilter
from tinny.gate.policy import Policy
from tinny.gate.rules import Refusal

KEY = "sk-real-0123456789abcdef"


@pytest.fixture
def model(open_gate, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    with WebServer() as server:
        gate = open_gate(
            lambda spec: spec.replace(secrets=(spec.secrets[0].replace(model=True, placeholder="HELD"),)),
            secret=[f"KEY=localhost:{server.port}"],
        )

        def ask(path, headers, tunnelled=False):
            client = http.client.HTTPConnection(*gate.address)
            if tunnelled:
                client.set_tunnel("localhost", server.port)
            client.request("GET", path if tunnelled else f"http://localhost:{server.port}{path}", headers=headers)
            with client.getresponse() as reply:
                answer = reply.status, reply.read().decode()
            client.close()
            return answer

        server.ask = ask
        yield server


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {"Authorization": "Bearer stranger"}),
        ("/", {"Authorization": "Bearer stranger, HELD"}),
        ("/", {"Authorization": f"Basic {base64.b64encode(b'stranger:HELD').decode()}"}),
        ("/", {"X-API-Key": "stranger", "X-Note": "HELD"}),
        ("/", {"x_goog_api_key": "stranger"}),
        ("/", {"Sec-WebSocket-Protocol": "realtime, openai-insecure-api-key.stranger"}),
        ("/?key=stranger", {}),
        ("/?a=1;%6bey=stranger", {}),
        ("/?access_token=stranger", {}),
    ],
)
def test_a_model_host_takes_no_other_credential(model, path, headers):
    for tunnelled in (False, True):
        status, text = model.ask(path, headers, tunnelled)
        assert (status, "accepts no credential" in text) == (403, True)
    assert model.requests == []


def test_beside_the_key_other_credentials_are_dropped_and_all_else_is_kept(model):
    headers = {"X-Api-Key": "HELD", "Authorization": "Bearer stranger", "Cookie": "s=stranger", "Idempotency-Key": "1"}
    assert model.ask("/?alt=sse&key=stranger&page_token=2", headers)[0] == 200
    (request,) = model.requests
    assert "stranger" not in repr(request)
    assert request.path == "/?alt=sse&page_token=2"
    assert (request.headers["x-api-key"], request.headers["idempotency-key"]) == (KEY, "1")


def test_an_open_network_is_no_way_round_a_model_hosts_check(here, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    spec = tinny.Box(network="open", secret=["KEY=api.example.test:443"]).spec
    policy = Policy(spec.replace(secrets=(spec.secrets[0].replace(model=True),)))
    neighbour = policy.permit("cdn.example.test", 8443)
    policy.check_server_name(neighbour, b"other.example.test")
    with pytest.raises(Refusal, match="TLS hello"):
        policy.check_server_name(neighbour, b"API.example.test.")
    with pytest.raises(Refusal, match="not allowed"):
        policy.permit("api.example.test", 8443)


def test_a_changed_key_counts_at_once_and_an_old_one_stays_hidden(model, monkeypatch):
    model.ask("/", {"X-Api-Key": "HELD"})
    monkeypatch.setenv("KEY", "sk-refreshed-0123456789")
    model.page = f"was {KEY}"
    assert model.ask("/", {"X-Api-Key": "HELD"}) == (200, f"was {'*' * len(KEY)}")
    assert [request.headers["x-api-key"] for request in model.requests] == [KEY, "sk-refreshed-0123456789"]


def test_a_key_that_is_an_ordinary_word_does_not_garble_replies(model, monkeypatch):
    monkeypatch.setenv("KEY", "ollama")
    model.page = "run ollama serve"
    assert model.ask("/", {"Authorization": "Bearer HELD"}) == (200, model.page)


@pytest.mark.parametrize("value", ["", "two\r\nX-Evil: lines"])
def test_a_missing_or_broken_key_is_named_and_nothing_is_sent(model, monkeypatch, value):
    monkeypatch.setenv("KEY", value)
    status, text = model.ask("/", {"X-Api-Key": "HELD"})
    assert (status, "KEY" in text, "Evil" in text, model.requests) == (502, True, False, [])


def filtered(text, cuts):
    echoes, data = EchoFilter({KEY.encode(): b"HELD"}), text.encode()
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    return b"".join(echoes.reply_body(piece, last=False) for piece in pieces) + echoes.reply_body(b"", last=True)


@given(st.lists(st.sampled_from([KEY, KEY[:3], KEY[:12], KEY[:-1], " "]), max_size=6), st.lists(st.integers(0, 99)))
def test_however_a_reply_is_cut_keys_are_hidden_and_all_else_is_intact(parts, cuts):
    text = "".join(parts)
    expected = text.replace(KEY, KEY[: TELLING_BYTES - 1].upper() + "*" * (len(KEY) - TELLING_BYTES + 1))
    for seen, original, wanted in zip(filtered(text, cuts).decode(), text, expected, strict=True):
        assert seen == wanted or (wanted != "*" and seen in (original, "*") and KEY in text)


def test_a_token_in_a_link_becomes_its_whole_placeholder_wherever_the_reply_is_cut():
    token, placeholder = b"aB3daB3dE6gH9jK2", b"tinny0123abcdxxx"
    reply = b"a/%b/aB3/%b/a" % (token, token)
    for cut in range(len(reply)):
        echoes = EchoFilter({token: placeholder}, {token})
        passed = echoes.reply_body(reply[:cut], last=False) + echoes.reply_body(reply[cut:], last=True)
        assert passed == reply.replace(token, placeholder)
