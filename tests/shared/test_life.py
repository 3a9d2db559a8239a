"""Starting, joining, restarting and losing a shared box."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tinny
from support.config import answer, refusal
from support.machine import TINNY, eventually
from support.terminal import Terminal

BOX_ID = "[ -e /tmp/id ] || head -c 8 /dev/urandom | base64 >/tmp/id; cat /tmp/id"


def test_simultaneous_opens_start_one_box(machine, workspace):
    argv = machine.run_argv("echo . >> /tmp/visits", "-w", "work")
    assert [process.wait() for process in [machine.start(argv) for _ in range(6)]] == [0] * 6
    assert workspace.run("wc -l < /tmp/visits").stdout == "6\n"


def test_sessions_are_counted_and_the_countdown_follows_the_last(workspace):
    stopped = {"name": "work", "profile": "host", "status": "stopped", "sessions": 0, "projects": 1, "shutdownMs": None}
    assert workspace.row() == stopped
    first, second = workspace.shell(), workspace.shell()
    assert workspace.row() == stopped | {"status": "running", "sessions": 2}
    first.end()
    assert workspace.row() == stopped | {"status": "running", "sessions": 1}
    second.end()
    assert 0 < workspace.row()["shutdownMs"] <= 300_000

    workspace.define(stopAfterLastSession="0s")
    third = workspace.shell()
    assert workspace.row()["shutdownMs"] is None
    third.end()
    workspace.wait_for(**stopped)


def test_changed_settings_restart_the_box_only_when_it_is_idle(machine, workspace):
    shell = workspace.shell()
    first = workspace.run(BOX_ID).stdout
    (other := machine.home / "dev/other").mkdir()
    workspace.define(machine.project, other)
    joined = workspace.run(f"{BOX_ID}; pwd", cwd=other)
    assert joined.stdout == f"{first}/workspace\n"  # and not in the wrong project
    assert f"{other} is not in the box yet" in joined.stderr
    assert "keeps the settings that it started with" in joined.stderr
    assert "started with other box options" in workspace.run("true", "--network", "none", status=1).stderr

    shell.end()
    second, folder = workspace.run(f"{BOX_ID}; pwd", cwd=other).stdout.splitlines(keepends=True)
    assert (second != first, folder) == (True, f"{other}\n")
    assert workspace.run("pwd", cwd=machine.home).stdout == "/workspace\n"


def test_an_idle_box_restarts_for_a_new_git_identity_or_remote_but_not_for_an_upstream(machine, workspace):
    machine.repository()
    workspace.run("true")
    machine.git("config", "--global", "committer.name", "Renamed")
    assert workspace.run("git config committer.name").stdout == "Renamed\n"
    machine.git("remote", "add", "origin", "https://git.example.test/app")
    remote, first = workspace.run(f"git remote; {BOX_ID}").stdout.splitlines(keepends=True)
    assert remote == "origin\n"
    machine.git("config", "branch.main.remote", "origin")
    assert workspace.run(BOX_ID).stdout == first


@pytest.mark.parametrize("replaced", ["project", "git directory", "mounted file"])
def test_an_idle_box_restarts_for_what_the_host_has_replaced(machine, workspace, replaced):
    notes = machine.write(machine.home / "notes", "")
    mount = {"host": str(notes), "container": "/notes", "readonly": True}
    workspace.define(machine.repository(), host={"mounts": [mount]})
    first = workspace.run(BOX_ID).stdout
    if replaced == "mounted file":
        machine.write(machine.home / "saved", "").rename(notes)
    else:
        shutil.rmtree(machine.project if replaced == "project" else machine.project / ".git")
        machine.git("init", "-q", machine.project, cwd=machine.home)
    second = workspace.run(BOX_ID).stdout
    assert first != second == workspace.run(BOX_ID).stdout


def test_a_box_in_use_can_be_joined_after_a_project_has_moved_but_not_in_the_old_folder(machine, workspace):
    (lib := machine.home / "dev/lib").mkdir()
    workspace.define(machine.project, lib)
    shell = workspace.shell()
    lib.rename(machine.home / "dev/moved")
    joined = workspace.run("pwd")
    assert joined.stdout == f"{machine.project}\n"
    assert f"keeps the old {lib}, which has been moved" in joined.stderr
    assert f"in no checkpoint, since it is no longer there: {lib}" in joined.stderr
    assert "the folder has gone" in shell.end()

    shell = workspace.shell()
    machine.project.rename(lib.with_name("old"))
    machine.project.mkdir()
    assert workspace.run("pwd").stdout == "/workspace\n"
    shell.end()


def test_each_session_brings_its_own_variables_without_a_restart(workspace):
    workspace.define(host={"env": {"COLORTERM": "${COLORTERM}"}})
    script = f"echo $TERM $COLORTERM $OWN; {BOX_ID}"
    first = workspace.run(script, "--env", "OWN=1", env={"COLORTERM": "24bit"}).stdout.splitlines()
    assert first[0] == "xterm 24bit 1"
    assert workspace.run(script, env={"TERM": "vt100"}).stdout.splitlines() == ["vt100", first[1]]


@pytest.mark.parametrize("ending", ["exit", "closed window", signal.SIGTERM, signal.SIGKILL])
def test_however_a_shell_ends_its_run_is_closed_and_the_countdown_begins(machine, workspace, ending):
    (inner := machine.repository() / "src").mkdir()
    with Terminal(machine, [TINNY, "open", "work"], cwd=inner) as terminal:
        terminal.type("touch made; echo $0 in $(pwd) $((6 * 7))\n")
        terminal.expect(f"bash in {inner} 42")
        if ending == "exit":
            terminal.type("exit 3\n")
            assert terminal.wait() == 3
        elif ending == "closed window":
            terminal.hang_up()
        else:
            terminal.process.send_signal(ending)
        workspace.wait_for(status="running", sessions=0)
    assert workspace.row()["shutdownMs"]
    machine.write("mine", "")
    machine.tinny("undo", "--force")
    assert machine.git("status", "--short") == "?? mine"


def test_build_starts_afresh_but_not_under_a_session(machine, workspace):
    assert refusal(machine, "open", "work", status=1)["code"] == "interactive_only"
    shell = workspace.shell()
    shell("touch /tmp/old")
    with Terminal(machine, [TINNY, "open", "work", "--build"]) as terminal:
        assert terminal.wait() == 1
        assert "tinny stop work" in terminal.seen
    shell.end()
    with Terminal(machine, [TINNY, "open", "work", "--build"]) as terminal:
        terminal.type("test -e /tmp/old; exit\n")
        assert terminal.wait() == 1


def test_a_killed_keeper_takes_the_box_along_and_loses_no_commit(machine, workspace):
    lib = machine.repository(machine.home / "dev/lib")
    workspace.define(machine.repository(), lib)
    shell = workspace.shell()
    (lock := lib / ".git/refs/heads/main.lock").touch()
    shell("git -C /workspace/lib commit -q --allow-empty -m kept")
    workspace.signal_keeper(signal.SIGKILL)
    assert shell.process.wait() == 137
    assert "keeper has gone" in shell.end()
    workspace.wait_for(status="stopped")
    lock.unlink()
    workspace.run("true")
    assert machine.git("log", "-1", "--format=%s", cwd=lib) == "kept"


def test_a_session_says_that_its_box_was_stopped(machine, workspace):
    assert "stopped" not in workspace.run("true").stderr
    shell = workspace.shell()
    answer(machine, "stop", "--force", "work")
    assert "the box was stopped from outside" in shell.end()


def test_no_further_run_begins_in_a_project_that_has_moved(machine, workspace, here):
    (lib := machine.home / "dev/lib").mkdir()
    workspace.define(machine.project, lib)
    with tinny.Box(lib, workspace="work") as box:
        box.end_run()
        lib.rename(lib.with_name("moved"))
        with pytest.raises(tinny.Problem, match="lib is no longer there"):
            box.begin_run("next")


def test_a_visitor_replaces_a_box_that_was_killed(machine, workspace):
    shell = workspace.shell()
    first = shell(BOX_ID)
    bwrap = machine.host("pgrep", "--oldest", "-f", f"^[^ ]*bwrap .*{machine.project}").stdout
    os.kill(int(bwrap), signal.SIGKILL)
    shell.process.wait()
    assert workspace.run(BOX_ID).stdout.strip() != first


def test_a_state_that_cannot_be_read_is_unknown_and_force_ends_a_frozen_keeper(machine, workspace):
    workspace.run("true")
    workspace.signal_keeper(signal.SIGSTOP)
    workspace.file("status").write_text("damaged")
    assert workspace.row().items() >= {"status": "unknown", "sessions": None}.items()
    assert refusal(machine, "cleanup", "--force", status=1)["code"] == "state_unknown"
    waiting = machine.start(machine.run_argv("true", "-w", "work"), stdin=subprocess.DEVNULL)
    assert "does not answer" in waiting.communicate()[1]
    assert answer(machine, "stop", "--force", "work")["action"] == "stopped"
    assert workspace.row()["status"] == "stopped"


def test_a_repository_made_between_sessions_is_made_harmless(machine, workspace):
    wait = "until [ -e go ]; do sleep 0.05; done"
    workspace.run(
        f"setsid sh -c '{wait}; git init -q new; git -C new config core.pager x; touch done' >/dev/null 2>&1 &"
    )
    machine.write("go", "")
    eventually((machine.project / "done").exists)
    machine.tinny("stop", "work")
    assert "pager" not in (machine.project / "new/.git/config").read_text()
    assert "when this box last stopped: set aside" in workspace.run("true").stderr
    assert "set aside" in workspace.run("git init -q next; git -C next config core.pager x").stderr
    assert "pager" not in (machine.project / "next/.git/config").read_text()


def test_a_box_that_cannot_start_says_why_and_is_stopped(workspace):
    assert "nonesuch" in workspace.run("true", "--backend", "nonesuch", status=2).stderr
    assert workspace.row()["status"] == "stopped"


def test_python_joins_the_same_box(here, workspace):
    with tinny.Box(workspace="work") as box:
        assert box.run(["sh", "-c", f"touch new; {BOX_ID}"]).stdout.decode() == workspace.run(BOX_ID).stdout
        assert [row["sessions"] for row in tinny.list_boxes()] == [1]
        with pytest.raises(tinny.Problem, match="1 session"):
            tinny.stop("work")
    assert box.summary.added == ("new",)
    assert tinny.delete("work")["action"] == "deleted"
    assert tinny.list_boxes() == []


def test_a_box_of_another_version_is_not_joined_but_can_be_stopped(machine, workspace):
    other = shutil.copytree(Path(tinny.__file__).parent, machine.folder / "site/tinny")
    with open(other / "__init__.py", "a") as file:
        file.write('__version__ = "99.0"\n')
    workspace.run("true")

    def run_other(*words, **keywords):
        return machine.host(sys.executable, "-m", "tinny", *words, env={"PYTHONPATH": str(other.parent)}, **keywords)

    said = run_other("run", "-w", "work", "touch", "made", status=1).stderr
    assert f"was started by tinny {tinny.__version__}, and this is 99.0" in said
    assert not (machine.project / "made").exists()
    run_other("stop", "--force", "work")
    workspace.wait_for(status="stopped")
