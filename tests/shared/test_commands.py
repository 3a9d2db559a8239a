"""`list`, `stop`, `delete` and `cleanup`."""

import json
import shutil
import signal

import pytest

import tinny
from support.config import answer, config, refusal
from support.machine import TINNY, eventually
from support.terminal import Terminal
from support.workspace import Workspace


def test_list_has_the_boxes_of_implicit_workspaces_and_survives_a_bad_file(machine, workspace):
    config(machine, "workspaces/bad.yaml").write_text("projects: 3\n")
    box = machine.start_box("cat")
    bad, _, own = answer(machine, "list")
    assert (bad["name"], bad["status"], "projects" in bad["error"]) == ("bad", "stopped", True)
    assert own.items() >= {"name": None, "folder": str(machine.project), "status": "running", "sessions": 1}.items()
    with Terminal(machine, [TINNY, "list"]) as terminal:
        terminal.wait()
    assert terminal.seen.splitlines()[3].split() == [str(machine.project), "host", "running", "1", "1", "-"]
    box.communicate("")
    assert [row["name"] for row in answer(machine, "list")] == ["bad", "work"]


def test_stop_asks_only_if_sessions_would_end(machine, workspace):
    assert refusal(machine, "stop", "nonesuch", status=3)["validValues"] == ["work"]
    assert answer(machine, "stop", "work")["action"] == "none"
    workspace.run("true")
    assert answer(machine, "stop", "work") == {"action": "stopped", "name": "work", "status": "stopped", "sessions": 0}

    workspace.shell()
    assert refusal(machine, "stop", "work", status=4)["code"] == "confirmation_required"
    assert answer(machine, "stop", "work", "--dry-run").items() >= {"dryRun": True, "sessions": 1}.items()
    for reply, status, left in (("n", 1, "running"), ("y", 0, "stopped")):
        with Terminal(machine, [TINNY, "stop", "work"]) as terminal:
            terminal.expect("would end 1 session")
            terminal.type(f"{reply}\n")
            assert (terminal.wait(), workspace.row()["status"]) == (status, left)


def test_delete_takes_the_saved_state_and_leaves_the_projects(machine, workspace):
    saved = machine.write(config(machine, "workspace-state/work/cache"), "12345").parent
    shell = workspace.shell()
    shell(f"touch made ~/note; ln -s {machine.project} ~/link")
    assert refusal(machine, "delete", "work", "-f", status=1)["code"] == "workspace_in_use"
    shell.end()
    assert refusal(machine, "delete", "work", status=4)["code"] == "confirmation_required"
    preview = answer(machine, "delete", "work", "--dry-run")
    assert (preview["status"], preview["savedState"][0]) == ("running", {"path": str(saved), "bytes": 5})

    assert answer(machine, "delete", "work", "-f")["action"] == "deleted"
    assert (answer(machine, "list"), saved.exists()) == ([], False)
    assert refusal(machine, "delete", "work", "-f", status=3)["code"] == "not_found"
    workspace.define()
    workspace.run("test -e made && test ! -e ~/note")


def test_cleanup_takes_only_what_nothing_needs(machine, workspace):
    for name, options in (("plain", ["--no-checkpoint"]), ("saved", []), ("drafted", ["--draft", "idea"])):
        (folder := machine.home / "dev" / name).mkdir()
        machine.box("echo work > file", *options, cwd=folder)
        shutil.rmtree(folder)
    with Workspace(machine, "old") as old:
        old.run("true")
        old.signal_keeper(signal.SIGKILL)
        old.wait_for(status="stopped")
    shell = workspace.shell()
    for name in ("old", "work"):
        config(machine, f"workspaces/{name}.yaml").unlink()

    assert refusal(machine, "cleanup", status=4)["code"] == "confirmation_required"
    preview, done = answer(machine, "cleanup", "--dry-run"), answer(machine, "cleanup", "-f")
    assert (preview["removed"], preview["kept"]) == (done["removed"], done["kept"])
    dev = machine.home / "dev"
    removed = {"left by a box that was killed", "the workspace old no longer exists", f"{dev}/plain is gone"}
    assert {entry["why"] for entry in done["removed"]} == removed
    assert {entry["why"].partition(" (")[0] for entry in done["kept"]} == {
        "a running box uses it",
        f"{dev}/drafted is gone, but the draft idea was not landed",
        f"{dev}/saved is gone, but its checkpoints are recent, and may be the only copy of its files",
    }
    assert answer(machine, "cleanup", "-f")["removed"] == []
    shell("touch ~/still-here")


def test_a_full_wipe_waits_for_boxes_and_spares_unlanded_work_and_the_users_files(machine, workspace):
    machine.box("echo work > file", "--draft", "idea")
    notes = machine.write(config(machine, "notes.md"), "mine")
    workspace.run("true")
    assert refusal(machine, "cleanup", "--all", "-f", status=1)["code"] == "workspaces_running"
    machine.tinny("stop", "work")
    machine.tinny("cleanup", "--all", "-f")
    assert (answer(machine, "list"), list(config(machine).iterdir())) == ([], [notes])
    machine.tinny("land", "idea", "--force")
    assert (machine.project / "file").read_text() == "work\n"


def test_a_full_wipe_takes_its_refs_out_of_repositories_and_spares_what_was_set_aside(machine):
    machine.repository()
    machine.box("git commit -q --amend -m other; git init -q new; git -C new config core.pager precious")
    assert machine.git("for-each-ref", "refs/tinny-undo")
    kept = [entry["path"] for entry in answer(machine, "cleanup", "--all", "-f")["kept"] if "set aside" in entry["why"]]
    assert machine.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert "precious" in machine.host("grep", "-rh", "pager", *kept, "/dev/null").stdout


def test_a_full_wipe_from_python_first_disarms_what_a_killed_box_left(here, workspace):
    shell = workspace.shell()
    shell("git init -q new; git -C new config core.pager planted")
    workspace.signal_keeper(signal.SIGKILL)
    shell.process.wait()
    eventually(lambda: tinny.list_boxes()[0]["status"] == "stopped")
    tinny.cleanup(everything=True)
    assert "planted" not in (here.project / "new/.git/config").read_text()
    shell.end()


@pytest.mark.parametrize("command", ["stop", "delete"])
def test_stop_and_delete_bring_back_the_commits_of_a_killed_keeper(machine, workspace, command):
    machine.repository()
    shell = workspace.shell()
    (lock := machine.project / ".git/refs/heads/main.lock").touch()
    shell("git commit -q --allow-empty -m kept")
    workspace.signal_keeper(signal.SIGKILL)
    shell.end()
    workspace.wait_for(status="stopped")
    lock.unlink()
    machine.tinny(command, "work", "-f")
    assert machine.git("log", "-1", "--format=%s") == "kept"


@pytest.mark.parametrize("words", ["list", "apply other", "agent-profile add me --agent claude"])
def test_a_box_is_not_led_to_believe_that_it_has_the_hosts_workspaces(machine, words):
    assert refusal(machine, *words.split(), input="{}", env={"TINNY": "1"}, status=1)["code"] == "inside_box"


def test_apply_warns_of_what_a_workspace_names_in_vain(machine):
    text = json.dumps({"projects": ["/no/such"], "profile": "nod-dev", "agent": {"profiles": ["me"]}})
    assert machine.tinny("apply", "work", input=text).stderr.splitlines() == [
        f"tinny: work names the {what}, which does not exist"
        for what in ("folder /no/such", "agent profile me", "container profile nod-dev")
    ]
    text = json.dumps({"projects": [str(machine.project)], "profile": "node-dev"})
    assert machine.tinny("apply", "work", input=text).stderr == ""
