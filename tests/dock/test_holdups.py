"""What holds an unattended agent up: rate limits, questions, hosts, silence and refusals."""

import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from support.offline import offline


@pytest.fixture
def approving(dock, machine):
    (machine.project / ".pi/extensions").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[2] / "examples/pie_extensions/approval.py", machine.project / ".pi/extensions")


def test_a_rate_limit_is_shown_and_waited_out_in_the_same_turn(dock):
    dock.spawn("w")
    prompt = dock.send("w", "RUN: echo kept\nFAIL: 429 1 4\nECHO")
    assert dock.reaches("w", "waiting")["resumes"]
    assert "a rate limit" in dock("ls").stdout
    assert dock.record("w", prompt)["result"].strip() == "kept"
    assert len(dock.model.requests) == 3


@pytest.mark.parametrize(("agent", "retry"), [("pie", {"enabled": False}), ("pi", {"baseDelayMs": 1500})])
@offline
def test_an_agent_that_would_not_wait_is_made_to_and_then_goes_on(dock, agent, retry):
    dock.pi.use(dock.model, {"retry": retry})
    dock.spawn("w", "--agent", agent)
    sent = time.monotonic()
    prompt = dock.send("w", "FAIL: 429 9 4\nSAY: never")
    dock.reaches("w", "waiting")
    dock.until_asked(2)
    assert time.monotonic() - sent >= 4  # no sooner than it was told
    assert dock.record("w", prompt)["state"] == "done"
    assert len(dock.model.requests) == 2
    assert "FAIL: 429" in str(dock.model.requests[1].body)


@pytest.mark.parametrize(("retry_after", "seconds"), [("18000", 18000), ("", 15)])
def test_a_rate_limit_is_waited_out_though_it_names_no_time_and_does_not_hold_up_stop(dock, retry_after, seconds):
    dock.pi.write("settings.json", {"retry": {"enabled": False}})
    dock.spawn("w", "--model", "lab/m")
    prompt = dock.send("w", f"FAIL: 429 1 {retry_after}\nSAY: late")
    dock.reaches("w", "waiting")
    wait = dock.events("w", "waiting")[0]
    length = datetime.fromisoformat(wait["until"]) - datetime.fromisoformat(wait["ts"])
    assert seconds / 2 < length.total_seconds() <= seconds + 0.01
    assert len(dock.model.requests) == 1
    dock("stop", "w")
    assert dock.record("w", prompt)["state"] == "interrupted"


@pytest.mark.usefixtures("approving")
def test_a_question_is_shown_ends_a_wait_and_takes_an_answer(dock):
    dock.spawn("w")
    prompt = dock.send("w", "RUN: echo allowed\nECHO")
    assert "Allow bash?" in dock("wait", "w", prompt, status=1).stderr
    assert "blocked" in dock("ls").stdout
    assert "No, Yes, Always" in dock("answer", "w", "perhaps", status=1).stderr
    dock("answer", "w", "yes")
    assert dock.record("w", prompt)["result"].strip() == "allowed"


@pytest.mark.usefixtures("approving")
def test_a_question_that_nobody_answers_is_denied(dock, machine):
    dock.spawn("w", env={"TINNY_DOCK_QUESTION_SECONDS": "1"})
    prompt = dock.send("w", "RUN: touch ran\nECHO")
    dock.until_asked(2)
    assert dock.events("w", "answered")[0]["reason"] == "nobody answered in time"
    assert "did not allow" in dock.record("w", prompt)["result"]
    assert not (machine.project / "ran").exists()


def test_a_refused_host_is_shown_and_recorded(dock, machine):
    dock.spawn("w")
    prompt = dock.send("w", "RUN: curl -s http://closed.invalid; until test -e go; do sleep 0.1; done")
    assert dock.reaches("w", "blocked")["reason"] == "blocked on closed.invalid"
    machine.write("go", "")
    record = dock.record("w", prompt)
    assert (record["blocked"], record["hosts"]) == (["closed.invalid"], [f"localhost:{dock.model.server_port}"])
    assert "blocked on closed.invalid" in dock("ls").stdout
    assert dock.ask("w", "SAY: on")["blocked"] == []


def test_a_tool_that_never_ends_and_a_refused_key_fail_their_prompts_only(dock):
    dock.spawn("w", env={"TINNY_DOCK_SILENCE_SECONDS": "3"})
    assert dock.ask("w", "RUN: sleep 600")["reason"] == "nothing happened for 3 s, so it was ended"
    refused = dock.ask("w", "FAIL: 401 9\nSAY: never")
    assert (refused["state"], refused["reason"][:3]) == ("failed", "401")
    assert "failed: 401" in dock("ls").stdout
    assert dock.ask("w", "SAY: on")["result"] == "on"


def test_a_torn_session_is_told_of_and_goes_on(dock):
    dock.spawn("w")
    dock.ask("w", "SAY: one")
    dock("stop", "w")
    with open(dock.json("show", "w")["session"], "ab") as session:
        session.write('{"type": "message", "text": "é'.encode()[:-1])
    assert dock.ask("w", "COUNT")["result"] == "2"
    assert len(dock.events("w", "diagnostic")) == 1
