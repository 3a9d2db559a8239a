"""A resident comes back from whatever kills it, loses no prompt, and runs none twice."""

import os
import signal
from pathlib import Path

import pytest

from support.machine import TINNY, eventually

DETACH = "(setsid sleep 600 </dev/null >/dev/null 2>&1 &)"  # as a dev server is left behind
SLOW = f"RUN: {DETACH}; echo began >> trace; sleep 600"


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def begin_slow(dock):
    """Returns the ids of a prompt that runs and of one behind it, and the resident's processes."""
    dock.spawn("w")
    dock.ask("w", "SAY: first")
    slow, behind = dock.send("w", SLOW), dock.send("w", "COUNT")
    eventually((dock.machine.project / "trace").exists)
    return slow, behind, dock.processes("w")


def agent_among(pids):
    return next(pid for pid in pids if b"\0rpc\0" in Path(f"/proc/{pid}/cmdline").read_bytes())


@pytest.mark.parametrize("victims", ["resident", "all", "sigterm"])
def test_after_a_kill_the_queue_runs_and_the_cut_prompt_does_not(dock, machine, victims):
    slow, behind, pids = begin_slow(dock)
    os.kill(pids[0], signal.SIGTERM if victims == "sigterm" else signal.SIGKILL)
    for pid in pids[1:] if victims == "all" else ():
        machine.host("kill", "-9", pid, status=None)
    eventually(lambda: all(map(is_gone, pids)))
    assert "interrupted" in dock("wait", "w", slow, status=1).stderr

    dock("start", "w")
    assert dock.record("w", behind)["result"] == "3"
    cut = dock.record("w", slow)
    assert (cut["state"], cut["files"], cut["tokens"] > 0) == ("interrupted", ["trace"], True)
    assert (machine.project / "trace").read_text() == "began\n"
    machine.tinny("undo", "--force", cut["checkpoint"])
    assert not (machine.project / "trace").exists()


@pytest.mark.parametrize("victim", ["agent", "box"])
def test_a_live_resident_replaces_what_dies_under_it(dock, machine, victim):
    slow, behind, pids = begin_slow(dock)
    os.kill(agent_among(pids) if victim == "agent" else pids[1], signal.SIGKILL)
    assert dock.record("w", behind)["result"] == "3"
    assert dock.record("w", slow)["state"] == "interrupted"
    assert dock.json("show", "w")["pid"] == pids[0]
    assert all(map(is_gone, pids[1:]))
    assert len(dock.events("w", "restarting")) == 1


def test_an_agent_that_keeps_dying_fails_the_resident_and_keeps_its_queue(dock):
    dock.spawn("w")
    sent = [dock.send("w", "SLEEP: 0.3\nRUN: kill -9 $PPID") for _ in range(6)]
    assert "restarted 5 times" in dock.reaches("w", "failed")["reason"]
    assert dock.ask("w", "SAY: back")["result"] == "back"
    assert {dock.record("w", prompt)["state"] for prompt in sent} == {"interrupted"}


@pytest.mark.parametrize("frozen", ["nothing", "agent", "resident"])
def test_stop_ends_everything_and_drops_the_queue(dock, frozen):
    slow, behind, pids = begin_slow(dock)
    if frozen != "nothing":
        os.kill(agent_among(pids) if frozen == "agent" else pids[0], signal.SIGSTOP)
    if frozen == "resident":
        eventually(lambda: dock.json("ls")[0]["state"] == "not-responding")
    assert dock("stop", "w").stdout == "w stopped\n"
    eventually(lambda: all(map(is_gone, pids)))
    assert dock.json("show", "w")["state"] == "stopped"
    assert [dock.record("w", prompt)["state"] for prompt in (slow, behind)] == ["interrupted", "dropped"]


def test_a_new_resident_inherits_no_prompt_from_a_removal_that_was_cut_short(dock, machine):
    begin_slow(dock)
    dock.kill("w")
    (dock.folder / "w/manifest.json").unlink()
    dock.spawn("w")
    assert dock.json("show", "w", "--prompts") == []


def test_many_senders_wake_one_process_and_each_prompt_runs_once(dock, machine):
    dock.spawn("w")
    dock.kill("w")
    senders = [machine.start([TINNY, "dock", "send", "w", "--wait", f"RUN: echo {n} >> trace"]) for n in range(5)]
    assert [sender.wait() for sender in senders] == [0] * 5
    assert sorted((machine.project / "trace").read_text().split()) == list("01234")
    assert len(dock.events("w", "spawned")) == 2


def test_an_idle_resident_never_wakes(dock, machine):
    def switches():
        files = [file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/status")]
        return [line for file in files for line in file.read_text().splitlines() if "ctxt_switches" in line]

    def stays_still():
        before = switches()
        machine.host("sleep", "1.2")
        return switches() == before

    machine.repository()
    dock.spawn("w")
    dock.ask("w", "RUN: git status")
    pids = dock.processes("w")
    eventually(stays_still)


def test_a_file_too_large_for_a_checkpoint_gets_a_new_box_before_the_next_prompt(dock, machine):
    dock.spawn("w")
    dock.ask("w", "SAY: first")
    os.truncate(data := machine.write("data", ""), 2 << 30)
    dock.ask("w", "RUN: rm data; touch tried")
    assert data.exists() and (machine.project / "tried").exists()
