"""An SSH connection is a session of a workspace's box, and carries what editors need."""

import os
import socket
import time

from support.machine import eventually
from support.ssh import aliases, ssh, ssh_argv
from support.terminal import Terminal

ECHO = "echo ready; exec cat"


def connect(machine, script=ECHO, *options):
    process = machine.start(ssh_argv(machine, *options, "tinny-work", script))
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def test_connections_start_the_box_and_hold_it_until_the_last_ends_or_is_killed(machine, workspace):
    workspace.define(sshd=True, stopAfterLastSession="0s")
    first, second = connect(machine), connect(machine)
    assert workspace.row()["sessions"] == 2
    first.kill()
    workspace.wait_for(sessions=1)
    assert second.communicate("still here\n") == ("still here\n", "")
    workspace.wait_for(status="stopped")


def test_a_box_cannot_prolong_a_connection_by_not_reading_it(machine, workspace):
    stuck = connect(machine, "echo ready; sleep 0.2; pkill -STOP sshd; sleep 60")  # it sees only its own processes
    os.set_blocking(stuck.stdin.fileno(), False)
    for _ in range(50):
        time.sleep(0.01)
        stuck.stdin.buffer.raw.write(bytes(1 << 16))
    stuck.kill()
    workspace.wait_for(sessions=0)


def test_a_connection_can_be_undone_and_the_next_session_hears_what_was_set_aside(machine, workspace):
    ssh(machine, "echo one > first")
    workspace.wait_for(sessions=0)
    ssh(machine, "echo two > second")
    workspace.wait_for(sessions=0)
    machine.tinny("undo", "--force")
    assert os.listdir(machine.project) == ["first"]
    ssh(machine, "git init -q inner; git -C inner config core.fsmonitor false-friend")
    workspace.wait_for(sessions=0)
    assert "after an SSH connection: set aside" in workspace.run("true").stderr


def test_a_commands_commit_is_on_the_host_when_ssh_returns(machine, workspace):
    machine.repository()
    for subject in ("one", "two", "three"):
        ssh(machine, f"git commit -q --allow-empty -m {subject}")
        assert machine.git("log", "-1", "--format=%s") == subject


def test_a_changed_workspace_restarts_an_idle_box_and_a_stop_hangs_up(machine, workspace):
    ssh(machine, "touch /tmp/old; nohup sleep 60 >/dev/null 2>&1 &")
    assert ssh(machine, "test -e /tmp/old && pgrep -c sleep").stdout == "1\n"
    workspace.wait_for(sessions=0)
    eventually(lambda: ".tinny-ssh" not in workspace.run("ls -A /tmp").stdout)
    workspace.define(sshd=True, host={"env": {"NEW": "yes"}})
    assert ssh(machine, "test -e /tmp/old || echo $NEW").stdout == "yes\n"
    held = connect(machine)
    machine.tinny("stop", "--force", "work")
    assert held.wait(20) == 255


def test_a_login_has_the_variables_and_folder_of_a_shell(machine, workspace):
    (inner := machine.project / "in ner").mkdir()
    workspace.define(machine.project, machine.repository(machine.home / "dev/lib"), sshd=True)
    machine.env["SHELL"] = "/bin/bash"

    def variables(output):
        own = ("SSH_C", "SHLVL=", "_=", "TERM=")
        return {line.partition("tinny:")[0] for line in output.stdout.splitlines() if not line.startswith(own)}

    for folder in (inner, machine.home):
        assert variables(ssh(machine, "env", cwd=folder)) == variables(workspace.run("env", cwd=folder))
    with Terminal(machine, ssh_argv(machine, "tinny-work"), cwd=machine.home) as terminal:
        terminal.type('shopt -q login_shell && echo "$PWD $TERM $(stty size)."; exit 3\n')
        terminal.expect("/workspace xterm 24 100.")
        assert terminal.wait() == 3


def test_a_login_gets_no_option_of_the_session_that_started_the_box(machine, workspace):
    workspace.define(sshd=True, host={"env": {"LEVEL": "usual"}})
    machine.tinny("run", "-w", "work", "--env", "MINE=private", "--env", "LEVEL=odd", "--", "touch", "/tmp/old")
    assert ssh(machine, "echo [$MINE] $LEVEL /tmp/old*").stdout == "[] usual /tmp/old\n"
    workspace.wait_for(sessions=0)
    extra = machine.write(machine.home / "dev/extra/file", "").parent
    machine.tinny("run", "-w", "work", "--mount", f"{extra}:/mnt/extra", "--", "test", "-e", "/mnt/extra/file")
    ssh(machine, "test ! -e /mnt/extra/file")


def test_the_host_key_is_in_no_argument_or_variable(machine, workspace):
    assert ssh(machine, "(env; cat /proc/[0-9]*/cmdline) | grep -ac 'PRIVATE [K]EY'", status=1).stdout == "0\n"


def test_sftp_scp_and_rsync_copy_both_ways_from_the_boxs_home(machine, workspace):
    data = machine.write(machine.home / "data", os.urandom(8 << 20))
    config = aliases(machine)
    copiers = [("scp", "-F", config), ("scp", "-OF", config), ("rsync", "-e", f"ssh -F {config}")]
    for number, copier in enumerate(copiers):
        machine.host(*copier, data, f"tinny-work:{number}")
        machine.host(*copier, f"tinny-work:{number}", back := machine.home / f"back{number}")
        assert back.read_bytes() == data.read_bytes()
    listing = machine.host("sftp", "-F", config, "-b-", "tinny-work", input="@ls -1\n").stdout
    assert listing == workspace.run("ls ~").stdout == "0\n1\n2\n"


def test_local_and_dynamic_forwards_and_a_shared_connection_reach_the_box(machine, workspace):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        local, socks = one.getsockname()[1], other.getsockname()[1]
    machine.write("page", "from the box")
    server = "echo ready; exec python3 -m http.server -b 127.0.0.1 8123 2>/dev/null"
    connect(machine, server, f"-L{local}:127.0.0.1:8123", f"-D{socks}", "-MS", "../master")
    for words in ([f"127.0.0.1:{local}/page"], ["--socks5", f"127.0.0.1:{socks}", "127.0.0.1:8123/page"]):
        eventually(lambda words=words: machine.host("curl", "-s", *words, status=None).stdout == "from the box")
    assert ssh(machine, "cat page", "-S", "../master").stdout == "from the box"
    assert workspace.row()["sessions"] == 1


def test_a_failure_names_its_fix(machine, workspace):
    keys = machine.home / ".local/state/tinny/workspaces-1/work/ssh-1"
    (keys / "host_key").write_text("damaged")
    said = ssh(machine, "true", status=255).stderr
    assert "the box's sshd ended with status 1" in said
    assert "fix: " in said
    workspace.wait_for(sessions=0)
    (machine.home / ".config/tinny/workspaces/work.yaml").write_text("projects: 3")
    assert "work.yaml" in ssh(machine, "true", status=255).stderr
