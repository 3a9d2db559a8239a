"""Walking away from a box: tmux, working agents, and what they do meanwhile."""

import json
import time

import pytest

from support.config import answer, refusal
from support.machine import TINNY, eventually
from support.scripted_model import ScriptedModel
from support.terminal import Terminal
from tinny.keeper.at_work import USING_A_MODEL, Leftovers, read_leftovers, who_works

KIT = """#!/bin/sh
echo "kit $* $KIT_KEY" > started
curl -so /dev/null -d '{"model": "m", "messages": []}' "$MODEL/v1/messages"
echo asked $((6 * 7))
read _ < "$HOME/go"
echo work > made; git add made; git commit -qm detached
git init -q inner; git -C inner config core.fsmonitor ./evil
read _ < "$HOME/go"
"""


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def with_model(model):
    return {"allow": [f"localhost:{model.port}"], "host": {"env": {"MODEL": model.url}}}


def detach(terminal):
    for key in "\x02d":
        time.sleep(0.2)  # tmux takes quicker keys for a paste
        terminal.type(key)
    assert terminal.wait() == 0


def let_go_on(machine):
    (fifo,) = machine.home.glob(".local/state/tinny/**/homes/*/go")
    fifo.write_text("\n")


def test_tmux_keeps_its_panes_and_shell_is_the_way_around_it(machine, workspace):
    workspace.define(attach="tmux")
    with Terminal(machine, [TINNY], env={"TERM": "unheard-of"}) as terminal:
        terminal.expect("[tinny]")
        terminal.type("kept=$((6 * 7)); echo $0 has $kept\r")
        terminal.expect("bash has 42")
        terminal.hang_up()
    workspace.wait_for(status="running", sessions=0)
    with Terminal(machine, [TINNY, "shell"]) as terminal:
        terminal.type("echo [$TMUX] $((6 * 7)); exit\n")
        terminal.expect("[] 42")
    workspace.define(stopAfterLastSession="0s", attach="tmux")
    with Terminal(machine, [TINNY, "tmux"]) as terminal:
        terminal.expect("[tinny]")
        terminal.type("echo still $kept\r")
        terminal.expect("still 42")
        detach(terminal)
    workspace.wait_for(status="stopped")  # no agent works there


def test_a_detached_agent_holds_the_box_and_its_work_can_be_undone(machine, workspace, model):
    machine.repository()
    machine.write(machine.home / "tools/bin/kit", KIT, 0o755)
    machine.env["PATH"] = f"{machine.home}/tools/bin:{machine.env['PATH']}"
    kit = {"package": "kit", "binary": "kit", "skip_permissions_flag": "--yes", "container_env": {"KIT_KEY": "own"}}
    machine.write(machine.home / ".config/tinny/agents/kit.yaml", json.dumps(kit))
    fields = with_model(model) | {"tools": [{"name": "kit", "package": "kit"}], "stopAfterLastSession": "0s"}
    workspace.define(**fields)
    with Terminal(machine, [TINNY, "open", "work", "--attach", "tmux"]) as terminal:
        terminal.expect("[tinny]")
        terminal.type("mkfifo ~/go; kit; exit\r")
        terminal.expect("asked 42")
        detach(terminal)
    assert (machine.project / "started").read_text() == "kit --yes own\n"
    assert workspace.row().items() >= {"sessions": 0, "shutdownMs": None, "working": [USING_A_MODEL]}.items()
    assert USING_A_MODEL in refusal(machine, "stop", "work", status=4)["message"]

    let_go_on(machine)
    eventually(lambda: machine.git("log", "-1", "--format=%s") == "detached")  # with nobody there to ask for it
    let_go_on(machine)
    workspace.wait_for(status="stopped")
    assert "evil" not in machine.host("git", "-C", "inner", "config", "--list", status=None).stdout
    news = workspace.run("true").stderr
    assert "while detached: 1 commit on main" in news and "`tinny undo 2`" in news
    answer(machine, "undo", "--force")
    assert machine.git("log", "--format=%s") == "first"
    assert ((machine.project / "made").exists(), (machine.project / "started").exists()) == (False, True)


def test_an_agent_left_by_a_shell_puts_off_a_restart_but_one_that_has_ended_does_not(machine, workspace, model):
    workspace.define(**with_model(model))
    ask = """curl -so /dev/null -d '{"model": "m", "messages": []}' $MODEL/v1/messages"""
    workspace.run(f"mkfifo ~/go; {ask}")
    assert "working" not in workspace.row()
    agent = "setsid sh -c 'read _ < ~/go; touch late; exec sleep 600' >/dev/null 2>&1"
    workspace.run(f"touch /tmp/old; {ask}; {agent} & echo $! > /tmp/pid")
    let_go_on(machine)
    eventually((machine.project / "late").exists)
    workspace.define(**with_model(model), memory="1g")
    told = workspace.run("test -e /tmp/old; kill $(cat /tmp/pid)").stderr
    assert f"in use by {USING_A_MODEL}" in told and "while detached: 1 file changed" in told
    workspace.run("test ! -e /tmp/old")


def test_a_mere_background_process_holds_nothing_and_leaves_undo_free(machine, workspace):
    workspace.run("touch made; setsid sleep 600 >/dev/null 2>&1 &")
    machine.write("mine", "")
    machine.tinny("undo", "--force")
    assert [path.name for path in machine.project.iterdir()] == ["mine"]
    assert answer(machine, "stop", "work")["action"] == "stopped"


@pytest.mark.parametrize(
    ("youngest", "quiet_for", "works"),
    [
        (9000.0, 0, True),
        (9000.0, 299, True),
        (9000.0, 301, False),
        (1800.0, 1795, True),  # a long tool
        (3600.0, 3601, False),
        (None, 0, False),
        (1.0, None, False),
    ],
)
def test_the_grace_is_longer_while_a_tool_runs(youngest, quiet_for, works):
    assert bool(who_works(Leftovers(youngest), quiet_for)) == works


def test_whatever_the_box_answers_is_read_within_bounds():
    head = b'{"youngest": 1.5, "multiplexer": true}\n'
    for rest in (b"", b"\xff", b"[" * 100_000, b"9" * 100_000, b'{"result": {"agents": [1, {"agent_status": []}]}}'):
        assert read_leftovers(head + rest) == Leftovers(1.5, True)
        assert read_leftovers(rest) == Leftovers()
    agents = [{"agent_status": "working", "name": "\x1b[2J" + "x" * 999}] * 999
    names = read_leftovers(head + json.dumps({"result": {"agents": agents}}).encode()).herdr_agents
    assert len(names) == 5 and len(names[0]) < 60 and names[0].isprintable()
