"""Retry settings, retries of a summary, and command lines that must not reach the model or a session."""

import json
import sys

import pytest
from PIL import Image

import tinny
from support.conversation import add, user
from support.pie_runs import PIE, Rpc, configure, records
from tinny.pie.session.file import Session


def test_pis_provider_retry_settings_count(machine, model):
    provider = {"maxRetries": 1, "maxRetryDelayMs": 5000, "timeoutMs": 1000}
    configure(machine, model, retry={"enabled": False, "baseDelayMs": 1, "provider": provider})
    prompts = ("STALL: 1\nSAY: late", "FAIL: 429 1 3600\nSAY: never")
    events = records(machine.host(*PIE, "--mode", "json", *prompts, status=1).stdout)
    [retry] = [event for event in events if event["type"] == "auto_retry_start"]
    assert (retry["maxAttempts"], "timed out" in retry["errorMessage"], len(model.requests)) == (1, True, 3)


@pytest.mark.parametrize(("failures", "succeeds"), [(2, True), (9, False)])
def test_a_summary_is_retried(machine, model, failures, succeeds):
    configure(machine, model, compaction={"keepRecentTokens": 5})
    with Session.create(str(machine.project), str(machine.project)) as session:
        add(session, user(f"old\nFAIL: 503 {failures}\nSAY: the notes"), user("the latest message, which is kept"))
    rpc = Rpc(machine, PIE, "--session", session.path)
    assert rpc.ask("compact")["success"] == succeeds
    steps = [event["type"].removeprefix("summarization_retry_") for event in rpc.seen if "retry" in event["type"]]
    assert steps == ["scheduled", "attempt_start"] * min(failures, 3) + ["finished"]
    assert rpc.data("get_messages")["messages"][0].get("summary") == ("the notes" if succeeds else None)


@pytest.mark.parametrize(
    ("words", "said"), [("auth login x", "pi auth"), ("config", "pi config"), ("--resume -p x", "needs a terminal")]
)
def test_what_pie_cannot_do_is_not_sent_as_a_prompt(machine, model, words, said):
    assert said in machine.host(*PIE, *words.split(), status=2).stderr and not model.requests


def test_an_export_does_not_overwrite_the_next_session(machine):
    with Session.create(str(machine.project), str(machine.project)) as session:
        add(session, user("one"))
    other = machine.write("other.jsonl", "precious")
    machine.host(*PIE, "--export", session.path, other, status=2)
    assert other.read_text() == "precious"


def test_without_pillow_a_small_picture_is_sent_and_the_rest_are_named(machine, model):
    for name in ("small.png", "old.bmp"):
        Image.new("RGB", (8, 8)).save(machine.project / name)
    (machine.project / "large.png").write_bytes((machine.project / "small.png").read_bytes() + bytes(4 << 20))
    (machine.project / "tinny").symlink_to(tinny.__path__[0])
    bare = (sys.executable, "-S", "-m", "tinny.pie")  # it finds tinny in the working folder, and no library
    machine.host(*bare, "--model", "deep", "-p", "@small.png", "@old.bmp", "@large.png", "look")
    sent = json.dumps(model.requests[0].body)
    assert (sent.count("data:image/png"), sent.count("needs the Python package pillow")) == (1, 2)


def test_a_mistyped_default_model_is_named(machine, model):
    configure(machine, model, defaultModel="Deep")
    assert "lab/Deep is unknown or has no key, so lab/m is used" in machine.host(*PIE, "-p", "x").stderr


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"defaultProvider": "labb", "defaultModel": None}, "labb is unknown (did you mean lab?)"),
        ({"defaultProvider": "labb", "enabledModels": ["lab/m"]}, "labb is unknown (did you mean lab?)"),
        ({"defaultProvider": "groq", "defaultModel": None}, "groq counts only with a defaultModel, so lab/m is used"),
    ],
)
def test_a_default_provider_that_is_not_used_is_named(machine, model, settings, warning):
    configure(machine, model, **settings)
    assert f"the defaultProvider {warning}" in machine.host(*PIE, "-p", "x").stderr


@pytest.mark.parametrize("settings", [{"skills": ["x\ud800"]}, {"sessionDir": "x\ud800"}, {"x\ud800": 1}])
def test_half_of_a_character_in_the_settings_is_named(machine, model, settings):
    configure(machine, model, **settings)
    for said in machine.host(*PIE, "-p", "x").stderr, machine.tinny("pie", "-p", "x", status=2).stderr:
        assert "settings.json: it holds half of a character" in said and "ud800" in said and "Traceback" not in said


def test_half_of_a_character_in_a_key_is_named_by_its_place_and_the_key_is_not_shown(machine, model):
    machine.write(machine.home / ".pi/agent/auth.json", json.dumps({"lab": {"type": "api_key", "key": "secret\ud800"}}))
    said = machine.tinny("pie", "-p", "x", status=2).stderr
    assert "in 'lab.key'" in said and "secret" not in said


def test_a_command_that_cannot_start_is_an_error_over_rpc(machine, model):
    rpc = Rpc(machine, PIE)
    assert "Cannot start" in rpc.ask("bash", command="a\0")["error"]
    assert (rpc.close(), rpc.process.stderr.read()) == (0, "")
