"""`tinny dock` as pi-dock's users call it, and what it adds."""

import json
import os
import re
import signal
import sys

import pytest

from support.machine import TINNY, eventually
from support.pie_runs import configure, session_files
from support.terminal import Terminal
from tinny import Problem
from tinny import dock as api

ASKS = """
def setup(pie):
    @pie.on("tool_call")
    async def gate(event):
        if await pie.ui.select("Run it?", ["go", "no"]) != "go":
            return {"block": True, "reason": "refused"}
"""
ACTS = "\x1b]0;title\x07\x1b[2J"


@pytest.fixture
def model(dock):
    configure(dock.machine, dock.model)
    return dock.model


def out(machine, *words, **keywords):
    return machine.tinny("dock", *words, **keywords).stdout


def refusal(machine, *words):
    result = machine.tinny("dock", *words, status=1)
    assert result.stdout == ""
    assert result.stderr.startswith("tinny: "), result.stderr
    return result.stderr


def shown(machine, name="w1"):
    return dict(line.split(" ", 1) for line in out(machine, "show", name).splitlines())


def test_a_residents_life(machine, model):
    assert out(machine, "ls") == ""
    assert out(machine, "spawn", "--name", "w1", "--model", "lab/m") == "w1 idle lab/m\n"
    sent = machine.tinny("dock", "send", "w1", "--wait", "SAY:", "hello", "there")
    assert sent.stdout == "hello there\n"
    assert re.fullmatch(r"p[0-9a-f]{12}\n", sent.stderr)
    assert re.fullmatch(r"w1 +idle +lab/m +\d+s\n", out(machine, "ls"))
    events = [json.loads(line) for line in out(machine, "logs", "w1", "--raw").splitlines()]
    assert [event["event"] for event in events] == ["spawned", "queued", "run", "turn", "text", "done"]
    lines = out(machine, "logs", "w1").splitlines()
    assert f" spawned pid={shown(machine)['pid']}" in lines[0]
    assert 'text="hello there"' in lines[4]
    assert out(machine, "logs", "w1", "--tail", "2").splitlines() == lines[-2:]
    assert out(machine, "stop", "w1") == "w1 stopped\n"
    assert out(machine, "stop", "w1") == "w1 already stopped\n"
    assert out(machine, "wait", "w1", sent.stderr.strip()) == "hello there\n"
    details = shown(machine)
    assert " ".join([*details][:10]) == "name state model thinking flags system-prompt tools cwd session created"
    assert (details["state"], details["tools"], details["cwd"]) == ("stopped", "-", str(machine.project))
    assert "hello there" in open(details["session"]).read()  # noqa: SIM115
    prompt_id = out(machine, "send", "w1", "--file", machine.write("prompt.md", "\ufeffCOUNT\r\n"), cwd="/").strip()
    assert out(machine, "wait", "w1", prompt_id) == "2\n"
    assert out(machine, "send", "w1", "--wait", "--file", "/dev/stdin", input="SAY: piped") == "piped\n"
    assert out(machine, "start", "w1") == "w1 idle lab/m\n"
    assert "Nothing to compact\n  fix: carry on" in refusal(machine, "compact", "w1", "--help")
    assert [line.split()[:2] for line in out(machine, "show", "w1", "--prompts").splitlines()][2] == [prompt_id, "done"]
    machine.tinny("dock", "rm", "w1", status=4)
    assert out(machine, "rm", "w1", "--force") == "w1 removed\n"
    assert out(machine, "ls", "--json") == "[]\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs a subcommand"),
        ("spwan", "did you mean spawn"),
        ("spawn", "--name is missing"),
        ("spawn --name w1 hello", "unexpected argument"),
        ("spawn --name ../w1", "invalid agent name"),
        ("spawn --name w1 --model lab/dep", "lab/deep"),
        ("spawn --name w1 --model nope/deep", "did you mean lab/deep"),
        ("spawn --name w1 --thinking lots", "invalid thinking level"),
        ("spawn --name w1 --tools read,+bash", "invalid tool name"),
        ("spawn --name w1 --tools read,nope", "tools not found: nope"),
        ("spawn --name w1 --tools read --no-tools", "cannot go with"),
        ("spawn --name w1 --system-prompt blank.md", "is blank"),
        ("spawn --name w1 --system-prompt missing.md", "no such file"),
        ("spawn --name w1 --session blank.md", "is not a session"),
        ("spawn --name w1 --max-cost lots", "--max-cost"),
        ("spawn --name w1 --agent amp", "cannot be a resident"),
        ("send w1 hello", "no such agent: w1"),
        ("logs w1 --tail -1", "whole number"),
        ("ls --all", "use `tinny dock ls"),
        ("attach w1", "needs a terminal"),
    ],
)
def test_a_mistake_exits_1_and_creates_no_resident(machine, model, words, message):
    machine.write("blank.md", "\ufeff \r\n")
    assert message in refusal(machine, *words.split())
    assert out(machine, "ls") == ""


def test_stop_checks_every_name_first(machine, model):
    for name in ("a", "b"):
        out(machine, "spawn", "--name", name)
    assert "already exists" in refusal(machine, "spawn", "--name", "a")
    for words in (("a", "c"), ("a", "a"), ("a", "B")):
        refusal(machine, "stop", *words)
    assert out(machine, "stop", "b") == "b stopped\n"
    assert out(machine, "stop", "a", "b") == "a stopped\nb already stopped\n"


def test_set_changes_the_next_wake(machine, model):
    role = machine.write("role.md", "You review.")
    out(machine, "spawn", "--name", "w1", "--system-prompt", role, "--tools", "read,grep", "--env", "A=private")
    role.write_text("You think, é.")
    out(machine, "send", "w1", "--wait", "hello")
    assert "You review." in model.requests[-1].body["messages"][0]["content"]
    assert {tool["function"]["name"] for tool in model.requests[-1].body["tools"]} == {"read", "grep"}
    assert "stop it first" in refusal(machine, "set", "w1", "--no-tools")
    out(machine, "stop", "w1")
    assert "did you mean lab/deep" in refusal(machine, "set", "w1", "--model", "lab/dee")
    words = "--model lab/deep --thinking high --no-tools --system-prompt role.md --x plan --x depth=2".split()
    assert out(machine, "set", "w1", *words) == "w1 updated\n"
    wanted = {"model": "lab/deep", "thinking": "high", "tools": "none", "system-prompt": "14 bytes"}
    assert (wanted | {"flags": "plan depth=2", "box": "--env A"}).items() <= shown(machine).items()
    out(machine, "send", "w1", "--wait", "hello")
    body = model.requests[-1].body
    assert (body["model"], body["reasoning_effort"], body.get("tools") or None) == ("deep", "high", None)
    assert "You think, é." in body["messages"][0]["content"]


def test_show_gives_the_caps_and_set_raises_one(machine, model):
    out(machine, "spawn", "--name", "free")
    assert "a day" in shown(machine, "free")["caps"]
    out(machine, "spawn", "--name", "w1", "--max-tokens", "100")
    out(machine, "set", "w1", "--max-time", "2h")
    assert shown(machine)["caps"] == "100 tokens, 2h"
    assert "token cap" in machine.tinny("dock", "send", "w1", "--wait", "USAGE: 90 20\nLOOP: true", status=1).stderr
    eventually(lambda: re.search("w1 +stopped .*token cap", out(machine, "ls")))
    assert "cannot work" in machine.tinny("dock", "set", "w1", "--max-tokens", "110").stderr
    assert "token cap" in refusal(machine, "send", "w1", "SAY: refused, so it never runs")
    assert shown(machine)["model"] == "lab/m"
    out(machine, "set", "w1", "--max-tokens", "none", "--max-time", "none")
    assert shown(machine)["caps"] == shown(machine, "free")["caps"]
    assert out(machine, "send", "w1", "--wait", "USAGE: 5 5\nSAY: again") == "again\n"
    assert json.loads(out(machine, "show", "w1", "--json"))["spent"]["tokens"] == 120
    out(machine, "rm", "w1", "--force")
    assert json.loads(out(machine, "spawn", "--name", "w1", "--json"))["spent"]["tokens"] == 0


def test_spawn_goes_on_from_a_copy_of_a_session(machine, model):
    machine.host(sys.executable, "-m", "tinny.pie", "-p", "SAY: first", cwd=machine.home)
    (session,) = session_files(machine)
    before = session.read_bytes()
    out(machine, "spawn", "--name", "w1", "--session", session)
    assert session.read_bytes() == before
    session.unlink()
    out(machine, "stop", "w1")
    assert out(machine, "send", "w1", "--wait", "COUNT") == "2\n"


def test_wait_exits_0_only_if_the_check_passed(machine, model):
    out(machine, "spawn", "--name", "w1", "--draft", "try")
    words = ("dock", "send", "w1", "--wait", "--until", "cat made.txt")
    failed = machine.tinny(*words, "--rounds", "2", "SAY: done", status=1)
    assert (failed.stdout, "made.txt: No such file" in failed.stderr) == ("", True)
    record = json.loads(machine.tinny(*words, "--json", "RUN: touch made.txt").stdout)
    assert (record["state"], record["check"]["passed"], record["files"]) == ("done", True, ["made.txt"])
    out(machine, "rm", "w1", "--force")
    machine.tinny("cleanup", "--force")
    machine.tinny("land", "try", "--force")
    assert (machine.project / "made.txt").exists()


def test_wait_and_follow_notice_a_killed_resident(machine, model):
    out(machine, "spawn", "--name", "w1")
    prompt_id = out(machine, "send", "w1", "RUN: sleep 600").strip()
    waiting = machine.start([TINNY, "dock", "wait", "w1", prompt_id])
    following = machine.start([TINNY, "dock", "logs", "w1", "--follow"])
    while " turn" not in following.stdout.readline():
        assert following.poll() is None
    os.kill(int(shown(machine)["pid"]), signal.SIGKILL)
    assert (waiting.wait(20), following.wait(20)) == (1, 1)
    assert "was interrupted" in waiting.stderr.read()
    assert "w1 has failed" in following.stderr.read()
    assert out(machine, "stop", "w1") == "w1 already failed\n"


def test_wait_returns_a_question_and_answer_lets_it_go_on(machine, model):
    machine.write(".pi/extensions/asks.py", ASKS)
    out(machine, "spawn", "--name", "w1")
    for words, result in ((["go"], "ran"), (["--deny"], "refused")):
        prompt_id = out(machine, "send", "w1", "RUN: echo ran\nECHO").strip()
        error = json.loads(machine.tinny("dock", "wait", "w1", prompt_id, "--json", status=1).stderr)["error"]
        assert (error["code"], error["choices"]) == ("question_pending", ["go", "no"])
        assert re.search("blocked .* asks: Run it", out(machine, "ls"))
        out(machine, "answer", "w1", *words)
        assert out(machine, "wait", "w1", prompt_id).strip() == result


def test_attach_watches_and_talks_and_an_agents_words_stay_text(machine, model):
    machine.write(".pi/extensions/asks.py", ASKS)
    out(machine, "spawn", "--name", "w1")
    prompt_id = out(machine, "send", "w1", f"SAY: a{ACTS}b").strip()
    assert out(machine, "wait", "w1", prompt_id) == f"a{ACTS}b\n"
    for words in (["wait", "w1", prompt_id], ["logs", "w1"], ["logs", "w1", "--raw"], ["show", "w1", "--prompts"]):
        with Terminal(machine, [TINNY, "dock", *words]) as terminal:
            assert terminal.wait() == 0
        assert "0;title" in terminal.seen
        assert not {"\x1b", "\x07"} & {*terminal.seen}
    with Terminal(machine, [TINNY, "dock", "attach", "w1"]) as terminal:
        terminal.expect("w1>")
        terminal.type("RUN: touch made-$((6*7))\r")
        terminal.expect("(go / no)")
        for slip, hint in (("/dney", "did you mean"), ("/deny it", "takes nothing"), ("/help", "Ctrl-D leaves")):
            terminal.type(f"{slip}\r")
            terminal.expect(hint)
        terminal.type("go\r")
        terminal.expect("- done")
        assert "* bash touch" in terminal.seen
        assert (machine.project / "made-42").exists()
        terminal.type("/stop\r")
        terminal.expect("- stopped")
        terminal.type("STREAM: 3\r")
        terminal.expect("- done")
        terminal.type("\x04")
        assert terminal.wait() == 0
        assert terminal.modes() == terminal.first_modes
    assert "\x1b]0;title" not in terminal.seen
    assert shown(machine)["state"] == "idle"


def test_attach_goes_on_during_a_compaction_and_can_abort_it(machine, model):
    machine.write(".pi/settings.json", '{"compaction": {"keepRecentTokens": 1}}')
    out(machine, "spawn", "--name", "w1")
    for prompt in ("SAY: one", "SAY: two"):
        out(machine, "send", "w1", "--wait", prompt)
    with Terminal(machine, [TINNY, "dock", "attach", "w1"]) as terminal:
        terminal.expect("w1>")
        terminal.type("\x1b[200~/compact briefly\nSLEEP: 600\nSAY: in short\x1b[201~\r")
        eventually(lambda: len(model.requests) > 2)
        terminal.type("/abort\r")
        terminal.expect("- compact_cancelled")


def test_models_skill_and_completion(machine, model):
    assert out(machine, "models", "DEE", cwd=machine.home).split() == [
        *("model", "context", "max-out", "thinking", "images"),
        *("lab/deep", "128K", "16.4K", "yes", "yes"),
    ]
    assert "no model" in refusal(machine, "models", "nothing-like-it")
    assert out(machine, "skill").startswith("---\nname: tinny-dock\n")
    assert "tinny dock skill" in out(machine, "--help").splitlines()[-1]
    out(machine, "spawn", "--name", "w1")
    assert machine.tinny("completion", "bash", "--for", "--", "dock", "stop", "w2", "w").stdout == "w1\n"


def test_the_same_from_python(model, here):
    notes = here.write(here.home / "notes/a.txt", "from a mount")
    (folder := here.home / "dev/other").mkdir()
    assert api.spawn("w1", folder, mount=["../../notes"], env={"A": "b"})["state"] == "idle"
    prompt = api.wait("w1", api.send("w1", f"RUN: echo $A $(cat {notes}) | tee out\nECHO", until="test -s out"))
    assert (prompt.state, prompt.result.strip(), prompt.files) == ("done", "b from a mount", ("out",))
    slow = api.send("w1", "RUN: touch began; sleep 600")
    eventually((folder / "began").exists)
    with pytest.raises(Problem, match="still running"):
        api.wait("w1", slow, timeout=0)
    api.abort("w1")
    assert api.wait("w1", slow).state == "interrupted"
    assert [each.id for each in api.history("w1")] == [prompt.id, slow]
    with pytest.raises(Problem, match="running nothing"):
        api.abort("w1")
    with pytest.raises(Problem, match="is on"):
        api.rm("w1")
    assert api.stop("w1") == "stopped"
    api.rm("w1")
    assert api.ls() == []
