"""A resident's prompts, each with its checkpoint, in the project, in a draft and in a workspace."""

from support.machine import eventually
from support.workspace import Workspace


def test_each_prompt_has_a_record_and_can_be_undone_while_the_resident_is_on(dock, machine):
    machine.repository()
    assert dock.spawn("w").stdout == "w idle lab/m\n"
    first = dock.ask("w", "RUN: echo one > a.txt; git add a.txt; git commit -qm one\nSAY: made a")
    second = dock.ask("w", "RUN: echo two > b.txt; rm README.md\nCOUNT")
    assert (first["state"], first["result"], first["files"]) == ("done", "made a", ["a.txt"])
    assert (second["result"], second["files"]) == ("2", ["README.md", "b.txt"])
    assert "+one" in machine.tinny("diff", first["checkpoint"]).stdout
    assert machine.git("log", "-1", "--format=%s") == "one"

    machine.tinny("undo", "--force")
    assert sorted(path.name for path in machine.project.iterdir()) == [".git", "README.md", "a.txt"]
    machine.tinny("undo", "--force", first["checkpoint"])
    assert dock.ask("w", "RUN: git log --format=%s; ls\nECHO")["result"].split() == ["first", "README.md"]
    kinds = [event["event"] for event in dock.events("w")]
    assert kinds[:7] == ["spawned", "queued", "run", "turn", "turn", "text", "done"]


def test_an_idle_resident_gives_its_draft_up_to_undo_run_and_land(dock, machine):
    machine.repository()
    dock.spawn("w", "--draft", "d")
    first = dock.ask("w", "RUN: echo one > a.txt")
    second = dock.ask("w", "RUN: echo two > b.txt")
    assert (first["files"], second["files"]) == (["a.txt"], ["b.txt"])
    assert "b.txt" not in machine.tinny("diff", "d", first["checkpoint"]).stdout

    machine.tinny("undo", "--force", "--draft", "d")
    assert dock.ask("w", "RUN: ls\nECHO")["result"].split() == ["README.md", "a.txt"]
    assert machine.box("cat a.txt", "--draft", "d").stdout == "one\n"
    assert dock.ask("w", "COUNT")["result"] == "4"
    assert not (machine.project / "a.txt").exists()
    machine.tinny("land", "--force", "d")
    assert (machine.project / "a.txt").read_text() == "one\n"
    assert dock.ask("w", "RUN: echo three >> a.txt")["files"] == ["a.txt"]
    assert (machine.project / "a.txt").read_text() == "one\n"


def test_a_busy_resident_keeps_its_draft_and_waits_for_one_that_is_in_use(dock, machine):
    dock.spawn("w", "--draft", "d")
    other = machine.start_box("read line", "--draft", "d")
    prompt = dock.send("w", "SLEEP: 600\nSAY: late")
    assert dock.reaches("w", "waiting")["reason"] == "the draft d is in use"
    other.communicate("\n")
    dock.until_asked()
    assert "is using it" in machine.tinny("drop", "--force", "d", status=1).stderr
    dock("abort", "w")
    assert dock.record("w", prompt)["state"] == "interrupted"


def test_in_a_workspace_stop_ends_what_the_resident_started_and_nothing_else(dock, machine):
    with Workspace(machine, "ws"):
        dock.spawn("w", "-w", "ws")
        other = machine.start_box("read line", "-w", "ws")
        first = dock.ask("w", "RUN: setsid sleep 987 >/dev/null 2>&1 & echo one > a.txt")
        second = dock.ask("w", "USAGE: 7 3\nRUN: touch b.txt\nUSAGE: 7 3\nSAY: ok")
        assert (first["files"], second["files"], second["tokens"]) == (["a.txt"], ["b.txt"], 20)
        assert second["hosts"] == [f"localhost:{dock.model.server_port}"]
        dock.kill("w")
        assert dock.ask("w", "RUN: setsid sleep 987 >/dev/null 2>&1 &\nCOUNT")["result"] == "3"
        assert machine.box("cat /proc/[0-9]*/comm", "-w", "ws").stdout.count("sleep") == 1
        machine.tinny("undo", "--force", first["checkpoint"])
        assert not (machine.project / "a.txt").exists()
        dock("stop", "w")
        assert "sleep" not in machine.box("cat /proc/[0-9]*/comm", "-w", "ws").stdout
        dock.ask("w", "RUN: setsid sleep 987 >/dev/null 2>&1 &")
        dock.kill("w")
        assert dock("stop", "w").stdout == "w already failed\n"
        assert "sleep" not in machine.box("cat /proc/[0-9]*/comm", "-w", "ws").stdout
        assert other.poll() is None


def test_a_repository_made_between_prompts_is_harmless_after_stop(dock, machine):
    dock.spawn("w")
    later = "until test -e go; do sleep 0.1; done; git init -q inner; git -C inner config core.fsmonitor x; touch made"
    dock.ask("w", f"RUN: setsid sh -c '{later}' >/dev/null 2>&1 &")
    machine.write("go", "")
    eventually((machine.project / "made").exists)
    dock("stop", "w")
    assert "fsmonitor" not in (machine.project / "inner/.git/config").read_text()
