"""A resident whose agent is a scripted speaker of ACP."""

import json

import pytest

from support import acp_peer
from support.acp_peer import ask, heard, say, update
from support.machine import NODE_PATH, eventually


@pytest.fixture
def peer(machine, dock):
    acp_peer.install(machine, compact="[]")
    dock.play = lambda *steps: dock.ask("w", json.dumps(steps))
    dock.answers = lambda **answers: machine.write("answers", json.dumps(answers))
    return dock


def test_it_gets_each_permission_once_and_nothing_of_the_host(machine, peer):
    peer.spawn("w", "--agent", "peer")
    options = [{"optionId": kind, "kind": kind} for kind in ("reject_once", "allow_always", "allow_once")]
    path = str(machine.home / "planted")
    asks = [ask("fs/write_text_file", path=path, content=""), ask("fs/read_text_file"), ask("terminal/create")]
    assert peer.play(ask("session/request_permission", options=options), *asks)["state"] == "done"
    hello, _, mode, _, granted, *refused = heard(machine)
    assert list(hello["params"]["clientCapabilities"]) == ["session"] and mode["params"]["modeId"] == "free"
    assert granted["result"] == {"outcome": {"outcome": "selected", "optionId": "allow_once"}}
    assert [answer["error"]["code"] for answer in refused] == [-32601] * 3 and not (machine.home / "planted").exists()


def test_the_result_is_the_last_message_and_only_a_turn_that_ended_well_is_done(peer):
    peer.spawn("w", "--agent", "peer")
    tool = update("tool_call", toolCallId="t", title="ls", status="completed")
    odd = [update("tool_call", toolCallId=[]), update("agent_message_chunk", content=7), {"method": [], "params": 1}]
    odd += [["line", "[", 100_000], ["line", "x", 17 << 20], ["line", '{"id": [], "result": 1}', 1]]
    assert peer.play(say("first"), tool, *odd, say("la"), say("st"))["result"] == "last"
    assert [event["text"] for event in peer.events("w", "text")] == ["first", "last"]
    endings = {
        "token limit": {"result": {"stopReason": "max_tokens"}},
        "did not say why": {"result": None},
        "no text": {"error": {}},
        "log in once with `tinny peer`": {"error": {"code": -32000, "message": "Authentication required"}},
    }
    for reason, ending in endings.items():
        record = peer.play(say("all is well"), ending)
        assert record["state"] == "failed" and reason in record["reason"]


def test_an_abort_cancels_the_turn_and_an_agent_that_dies_comes_back_with_its_session(machine, peer):
    peer.spawn("w", "--agent", "peer")
    hanging = peer.send("w", '[["hang"]]')
    eventually(lambda: "hang" in (machine.project / "heard").read_text())
    peer("abort", "w")
    assert peer.record("w", hanging)["state"] == "interrupted" and heard(machine)[-1]["method"] == "session/cancel"
    died = peer.play(["exit", 3])
    assert (died["state"], died["reason"]) == ("interrupted", "peer exited with status 3: gave up")
    assert peer.play(say("back"))["result"] == "back"
    assert [event["text"] for event in peer.events("w", "text")] == ["back"]  # and not what it replayed
    peer("stop", "w")
    peer.answers(**{"session/load": {"error": {"code": -32603, "message": "the disk is busy"}}})
    assert "the disk is busy" in peer("start", "w", status=1).stderr
    assert [call.get("method") for call in heard(machine)].count("session/new") == 1
    peer.answers(**{"session/load": {"error": {"code": -32002}}})
    peer("start", "w")
    assert "a new one begins" in str(peer.events("w", "diagnostic"))


def test_a_setting_that_it_cannot_honour_is_refused(machine, peer):
    models = {"id": "m", "category": "model", "options": [{"group": "g", "options": [{"value": "big"}]}]}
    peer.answers(**{"session/new": {"result": {"sessionId": "s", "configOptions": [models]}}})
    for words in (["--thinking", "low"], ["--no-tools"], ["--x", "a"], ["--system-prompt", "answers"]):
        assert f"peer does not take {words[0]}" in peer.spawn("w", "--agent", "peer", *words, status=1).stderr
    errors = peer.spawn("w", "--agent", "peer", "--model", "small", status=1).stderr
    assert "peer has no --model small" in errors and "choose from big" in errors and peer.json("ls") == []
    peer.spawn("w", "--agent", "peer", "--model", "big")
    assert heard(machine)[-1]["params"] == {"sessionId": "s", "configId": "m", "value": "big"}
    assert "takes no instructions" in peer("compact", "w", "briefly", status=1).stderr


def test_a_system_prompt_goes_the_protocols_own_way_and_a_tool_must_be_known(machine, peer):
    acp_peer.install(machine, tool_names=["Read"], given={"tools": {"session": {"_meta": {"only": "{value}"}}}})
    abilities = {"sessionCapabilities": {"resume": {}, "systemPrompt": {"mode": {"override": {}}}}}
    peer.answers(initialize={"result": {"protocolVersion": 1, "agentCapabilities": abilities}})
    assert "tools not found: reed" in peer.spawn("w", "--agent", "peer", "--tools", "reed", status=1).stderr
    peer.spawn("w", "--agent", "peer", "--tools", "read", "--system-prompt", machine.write("role", "Review."))
    opened = heard(machine)[1]["params"]
    assert opened["systemPrompt"] == {"mode": "override", "content": [{"type": "text", "text": "Review."}]}
    assert opened["_meta"] == {"only": ["Read"]}


def test_a_system_prompt_that_fits_in_no_variable_is_refused(machine, dock):
    machine.env["PATH"] = f"{NODE_PATH}:{machine.env['PATH']}"
    role = machine.write("../role.md", "word " * 30_000)
    refused = dock("spawn", "--name", "w", "--agent", "opencode", "--system-prompt", role, status=1)
    assert "at most 120 KiB" in refused.stderr
