"""pie as a program, where it does better than Pi: failures, signals, slow readers and bad input."""

import base64
import json
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.machine import eventually
from support.offline import offline
from support.pie_runs import PIE, Rpc, configure, records, session_files
from tinny.base.lines import Lines
from tinny.base.problem import Problem
from tinny.pie.arguments import parse

HANG = "RUN: echo $$ > pid.new; mv pid.new pid; exec sleep 600"


def running_tool(machine):
    eventually((machine.project / "pid").exists)
    return Path("/proc", (machine.project / "pid").read_text().strip(), "cmdline")


def has_ended(cmdline):
    try:
        return not cmdline.read_bytes()
    except OSError:
        return True


def test_a_refused_key_fails_every_mode(machine, model):
    prompt = "FAIL: 401 9\nSAY: never"
    text = machine.host(*PIE, "-p", prompt, "SAY: not asked", status=1)
    assert (text.stdout, "401" in text.stderr, len(model.requests)) == ("", True, 1)
    events = records(machine.host(*PIE, "--mode", "json", prompt, status=1).stdout)
    assert events[-1] == {"type": "agent_settled", "aborted": False}
    rpc = Rpc(machine, PIE)
    rpc.run(prompt)
    assert rpc.close() == 1


def test_retry_after_is_announced_and_can_be_called_off(machine, model):
    rpc = Rpc(machine, PIE)
    rpc.data("prompt", message="FAIL: 429 1 600\nSAY: early")
    assert rpc.until("auto_retry_start")["delayMs"] == 600_000
    rpc.send("abort_retry")
    assert rpc.until("auto_retry_end")["success"] is False
    rpc.until("agent_settled")
    assert len(model.requests) == 1
    rpc.run("RUN: echo kept\nFAIL: 429 1 1\nECHO")
    assert rpc.data("get_last_assistant_text") == {"text": "kept"}
    assert [event["delayMs"] for event in rpc.seen if event["type"] == "auto_retry_start"] == [600_000, 1000]
    assert rpc.close() == 0
    assert len(model.requests) == 4  # and none while it was idle


@pytest.mark.parametrize("filler", ["", "pings"])
def test_a_stream_that_goes_silent_is_retried_then_fails(machine, model, filler):
    configure(machine, model, httpIdleTimeoutMs=300, retry={"baseDelayMs": 1, "maxRetries": 1})
    events = records(machine.host(*PIE, "--mode", "json", f"STALL: 9 {filler}\nSAY: never", status=1).stdout)
    ending = next(event for event in events if event["type"] == "auto_retry_end")
    assert (ending["attempt"], "timed out" in ending["finalError"]) == (1, True)


def test_a_context_that_is_refused_is_compacted_and_sent_again_once(machine, model):
    configure(machine, model, compaction={"keepRecentTokens": 5})
    rpc = Rpc(machine, PIE)
    rpc.run("SAY: an earlier answer, which is there to be summarised")
    rpc.run("FAIL: 413 9\nSAY: never")
    compactions = [(event["reason"], event["willRetry"]) for event in rpc.seen if event["type"] == "compaction_end"]
    assert compactions == [("overflow", True)]
    assert [event["type"] for event in rpc.seen].count("agent_start") == 3


def test_the_tree_of_a_long_session_is_sent_whole(machine, model):
    entries = [{"type": "custom", "id": str(n), "parentId": str(n - 1) if n else None} for n in range(20_000)]
    lines = [{"type": "session", "version": 3, "id": "long", "cwd": str(machine.project)}, *entries]
    path = machine.write("long.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    sent = machine.host(*PIE, "--mode", "rpc", "--session", path, input='{"type": "get_tree"}').stdout
    assert '[{"entry":{"type":"custom","id":"19999","parentId":"19998"},"children":[' in sent
    assert sent.count("{") == sent.count("}") > 40_000


@offline
def test_the_proxy_setting_is_used(machine, model):
    configure(machine, model, httpProxy=model.url)
    models = machine.home / ".pi/agent/models.json"
    models.write_text(models.read_text().replace(model.url, "http://model.invalid"))
    machine.host(*PIE, "--no-session", "-p", "hello", status=None)
    assert model.requests[0].path == "http://model.invalid/v1/chat/completions"


def test_a_continued_session_keeps_its_tools(machine, model):
    machine.host(*PIE, "-t", "read", "-p", "hello")
    machine.host(*PIE, "-c", "-p", "again")
    assert [tool["function"]["name"] for tool in model.requests[1].body["tools"]] == ["read"]


def test_compaction_comes_before_the_first_request_past_the_threshold(machine, model):
    configure(machine, model, compaction={"reserveTokens": 1000, "keepRecentTokens": 20})
    prompt = "".join(f"USAGE: {tokens} 5\nRUN: seq 100\n" for tokens in (5000, 12_000, 19_500))
    events = records(machine.host(*PIE, "--mode", "json", "--model", "small", prompt).stdout)
    kinds = [event["type"] for event in events if event["type"].startswith(("turn_start", "compaction", "agent"))]
    turns = ["turn_start"] * 3
    assert kinds[:7] == ["agent_start", *turns, "compaction_start", "compaction_end", "turn_start"]
    assert kinds[-2:] == ["agent_end", "agent_settled"]


def test_bad_lines_get_errors_and_the_process_carries_on(machine, model):
    lines = [
        *(b"{broken", b"[]", b"null", b"\xff\xfe", b'{"type": 1}', b"[" * 100_000),
        b'{"type": "prompt"}',
        b'{"type": "prompt", "message": "x", "images": [1]}',
        b'{"type": "set_thinking_level", "level": "much"}',
        b'{"type": "set_auto_retry", "enabled": "no"}',
        b'{"type": "switch_session", "sessionPath": "."}',
        b'{"type": "switch_session", "sessionPath": "a\\u0000"}',
    ]
    good = b'\r\n\xef\xbb\xbf{"type": "get_state"}\r\n{"type": "get_messages"}'
    result = machine.host(*PIE, "--mode", "rpc", input=b"\n".join([*lines, good]), text=False)
    assert [record["success"] for record in records(result.stdout.decode())] == [False] * len(lines) + [True] * 2
    assert result.stderr == b""


@given(st.lists(st.binary(max_size=12).map(lambda line: b"x" + line.replace(b"\n", b""))), st.integers(1, 9))
def test_lines_are_the_same_however_they_are_cut(sent, step):
    data, lines = b"".join(line + b"\n" for line in sent), Lines(limit=10)
    got = [line for start in range(0, len(data), step) for line in lines.feed(data[start : start + step])]
    assert got == [line if len(line) <= 10 else None for line in sent]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_the_running_tool(machine, model, number):
    process = machine.start([*PIE, "-p", HANG], stdin=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(number, 0))
    tool = running_tool(machine)
    process.send_signal(number)
    assert process.wait(30) == 128 + number
    eventually(lambda: has_ended(tool))
    assert machine.host(*PIE, "-c", "-p", "COUNT").stdout == "2\n"


def test_closing_stdin_ends_running_tools_and_commands(machine, model):
    for command, fields in (("prompt", {"message": HANG}), ("bash", {"command": HANG.removeprefix("RUN: ")})):
        rpc = Rpc(machine, PIE)
        rpc.send(command, **fields)
        tool = running_tool(machine)
        assert rpc.close() == 0
        eventually(lambda tool=tool: has_ended(tool))
        (machine.project / "pid").unlink()


def test_a_reader_that_stops_holds_pie_back_and_a_signal_still_ends_it(machine, model):
    process = machine.start([*PIE, "--mode", "json", "STREAM: 5000\n", "SAY: next"], stdin=subprocess.DEVNULL)
    eventually(lambda: "pipe_write" in Path(f"/proc/{process.pid}/wchan").read_text())
    assert len(model.requests) == 1
    process.terminate()
    assert process.wait(30) == 143


def test_a_reader_that_leaves_ends_the_run_quietly(machine, model):
    process = machine.start([*PIE, "--mode", "json", "LOOP: true"], stdin=subprocess.DEVNULL)
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (141, "")


def test_a_session_has_one_writer_and_outlives_a_crash(machine, model):
    first = Rpc(machine, PIE)
    first.run("SAY: one")
    first.data("prompt", message="RUN: while [ ! -e over ]; do sleep 0.05; done")
    first.until("tool_execution_start")
    assert "another run is writing the session" in machine.host(*PIE, "-c", "-p", "COUNT", status=1).stderr
    first.process.kill()
    first.process.wait()
    machine.write("over", "")
    (path,) = session_files(machine)
    whole = records(path.read_text())
    path.write_bytes(path.read_bytes() + '{"type": "message", "id": "é'.encode()[:-1])
    resumed = machine.host(*PIE, "-c", "-p", "COUNT")
    assert (resumed.stdout, bool(resumed.stderr)) == ("3\n", True)
    assert records(path.read_text())[: len(whole)] == whole


@pytest.mark.parametrize(
    ("words", "tools"),
    [
        ((), "read bash edit write"),
        (("-t", "+ls,-write", "-xt", "b*"), "read edit ls"),
        (("--tools=grep,f*",), "grep find"),
        (("-nt",), ""),
    ],
)
def test_tool_flags_choose_what_the_model_is_offered(machine, model, words, tools):
    machine.host(*PIE, *words, "--no-session", "-p", "hello")
    assert [tool["function"]["name"] for tool in model.requests[0].body.get("tools", [])] == tools.split()
    assert not session_files(machine)


def test_an_image_argument_reaches_the_model(machine, model):
    dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
    machine.write("dot.png", base64.b64decode(dot))
    machine.host(*PIE, "--model", "deep", "-p", "@dot.png", "hello")
    configure(machine, model, images={"blockImages": True})
    machine.host(*PIE, "-c", "-p", "again")
    assert [f"image/png;base64,{dot}" in json.dumps(request.body) for request in model.requests] == [True, False]


def test_listing_and_exporting(machine, model):
    assert machine.host(*PIE, "--list-models", "lab dp").stdout.splitlines()[1].split()[:2] == ["lab", "deep"]
    machine.host(*PIE, "-p", "SAY: exported")
    machine.host(*PIE, "--export", session_files(machine)[0], "out.html")
    assert "exported" in (machine.project / "out.html").read_text()


@pytest.mark.parametrize(
    "words", ["-x", "--model", "--mode xml", "--fork a -c", "--provider p", "--mode rpc @a", "--print=1"]
)
def test_a_wrong_command_line_is_refused(words):
    with pytest.raises(Problem) as refusal:
        parse(words.split())
    assert refusal.value.status == 2


def test_words_after_two_dashes_are_prompts_and_files():
    parsed = parse(["-a", "-na", "--skill", "a", "--skill=b", "--", "-p", "@c"])
    assert (parsed.options.approve, parsed.options.skill) == (False, ["a", "b"])
    assert (parsed.prompts, parsed.files) == (["-p"], ["c"])
