"""A workspace's alias leads into its box."""

import os

from support.machine import eventually
from support.ssh import aliases, ssh
from support.workspace import Workspace


def test_ssh_has_a_shells_variables_and_folder_a_terminal_and_sftp_and_its_commits_come_back(machine):
    machine.repository()
    data = machine.write(machine.home / "data", os.urandom(1 << 20))
    with Workspace(machine, define=False) as workspace:
        # ssh gives no box options, so the workspace has them.
        words, machine.box_options = machine.box_options, ()
        fields = {
            name.removeprefix("--").removeprefix("container-"): value
            for name, value in zip(words[::2], words[1::2], strict=True)
        }
        workspace.define(sshd=True, host={"env": {"ODD": "a 'b'\n$c"}}, **fields)
        facts = 'id -un; pwd; printf "%s|" "$HOME" "$PATH" "$ODD" "$LANG" "$SSL_CERT_FILE"'
        expected = workspace.run(facts).stdout
        result = ssh(machine, f"{facts}; git commit -q --allow-empty -m over-ssh; exit 7", status=7)
        assert (result.stdout, result.stderr) == (expected, "")
        assert ssh(machine, "tty", "-tt").stdout.startswith("/dev/pts/")
        batch = f"put {data} data\nget data {machine.home}/back\n"
        machine.host("sftp", "-F", aliases(machine), "-b-", "tinny-work", input=batch)
        assert (machine.home / "back").read_bytes() == data.read_bytes()
        workspace.wait_for(sessions=0)
        machine.land()
        eventually(lambda: machine.git("log", "-1", "--format=%s") == "over-ssh")
