"""herdr in a box and around one. It is a stand-in; ssh and the boxes are real."""

import os
import signal
from pathlib import Path

import pytest

from support import herdr as stand_in
from support.config import refusal
from support.machine import TINNY, eventually
from support.scripted_model import ScriptedModel
from support.terminal import Terminal

REPORTING = {"AGENT_SANDBOX_HERDR": "1", "HERDR_PANE_ID": "w1:p1", "HERDR_ENV": "1"}


@pytest.fixture
def herdr(machine):
    """Installed on the host. Gives the file in which it notes reports."""
    program = machine.write(machine.folder / "bin/herdr", Path(stand_in.__file__).read_text(), 0o755)
    machine.env |= {"PATH": f"{program.parent}:{machine.env['PATH']}", "STAND_IN_LOG": str(machine.folder / "log")}
    return machine.write(machine.folder / "log", "")


def attached(machine, *words, line):
    with Terminal(machine, [TINNY, *words], env={"HERDR_SOCKET_PATH": "/the/hosts", "HERDR_TAB_ID": "7"}) as terminal:
        terminal.expect("attached")
        terminal.type(f"{line}\ndetach\n")
        assert terminal.wait() == 0, terminal.seen
        return terminal.seen


def test_the_box_waits_for_herdrs_agent_and_keeps_its_state(machine, workspace, herdr):
    workspace.define(attach="herdr", stopAfterLastSession="0s")
    seen = attached(machine, line="echo working > ~/status; touch /tmp/old; echo $(env | grep ^HERDR_).")
    assert "installing" in seen and "\nHERDR_SOCKET_PATH=/tmp/herdr.sock." in seen
    workspace.wait_for(sessions=0, shutdownMs=None, working=["claude in herdr"])
    assert "the work of claude in herdr" in refusal(machine, "stop", "work", status=4)["message"]
    assert refusal(machine, "delete", "--force", "work", status=1)["code"] == "workspace_in_use"

    seen = attached(machine, "herdr", "--build", line="test -e /tmp/old && echo same $((6 * 7))")
    assert "in use by claude in herdr" in seen and "same 42" in seen
    (status,) = machine.home.glob(".local/state/tinny/**/homes/*/status")
    status.write_text("blocked")
    workspace.wait_for(status="stopped")

    seen = attached(machine, "open", "work", line="echo starts $(wc -c < ~/.config/herdr/starts)")
    assert "installing" not in seen and "starts 2" in seen


def test_a_closed_terminal_leaves_no_connection_to_hold_the_box(machine, workspace, herdr):
    workspace.define(attach="herdr", stopAfterLastSession="0s")
    with Terminal(machine, [TINNY, "herdr"]) as terminal:
        terminal.expect("attached")
        os.killpg(terminal.process.pid, signal.SIGHUP)
        workspace.wait_for(status="stopped")


@pytest.mark.parametrize(("fields", "fix"), [({"sshd": True}, "install herdr"), ({}, "`sshd: true`")])
def test_attaching_says_what_it_lacks_before_a_box_starts(machine, workspace, fields, fix):
    workspace.define(**fields)
    with Terminal(machine, [TINNY, "herdr"]) as terminal:
        assert terminal.wait() == 1
        assert fix in terminal.seen
    assert workspace.row()["status"] == "stopped"


def test_the_hosts_pane_is_told_when_a_model_is_asked(machine, herdr):
    with ScriptedModel() as model:
        script = f"""curl -so /dev/null -d '{{"messages": []}}' {model.url}/v1/messages; read _; env | grep HERDR"""
        box = machine.start_box(script, "--allow", f"localhost:{model.port}", env=REPORTING)
        eventually(lambda: "working" in herdr.read_text())
        assert box.communicate("\n") == ("", "")
    same = "w1:p1 --source custom:tinny --agent tinny"
    assert herdr.read_text().splitlines() == [
        f"pane report-agent {same} --state idle",
        f"pane report-agent {same} --state working",
        f"pane release-agent {same}",
    ]


def test_reports_are_opt_in_and_their_failure_is_a_warning(machine, herdr):
    assert machine.box("true", env={"HERDR_PANE_ID": "w1:p1"}).stderr == herdr.read_text() == ""
    causes = [({"PATH": "/usr/bin"}, "not installed"), ({"HERDR_PANE_ID": ""}, "names no pane")]
    for env, cause in [*causes, ({"HERDR_PANE_ID": "w9:p9"}, "pane_not_found")]:
        assert cause in machine.box("exit 3", env=REPORTING | env, status=3).stderr


def test_the_folder_of_the_hosts_herdr_is_never_mounted(machine):
    (folder := machine.home / ".config/herdr").mkdir(parents=True)
    assert machine.box("echo ran", "--mount", folder, status=None).stdout == ""
    (other := machine.home / ".config/other").mkdir()
    assert machine.box("echo ran", "--mount", other).stdout == "ran\n"
