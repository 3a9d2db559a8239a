"""A box can use the keys of the user's SSH agent, and cannot change the agent."""

from support.ssh_agent import new_key, public, start_agent
from support.workspace import Workspace


def test_a_box_lists_and_signs_but_cannot_remove_a_key(machine):
    start_agent(machine, key := new_key(machine, "mine"))
    with Workspace(machine, define=False) as workspace:
        workspace.define(host={"sshAgent": True})
        script = "! ssh-add -D && ssh-add -L | tee /tmp/pub && echo text | ssh-keygen -Y sign -n test -f /tmp/pub > sig"
        assert workspace.run(script).stdout == f"{public(key)} mine\n"
    machine.land()
    machine.host("ssh-keygen", "-Y", "check-novalidate", "-n", "test", "-s", "sig", input="text\n")
