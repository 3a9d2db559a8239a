"""The real Pi commits in a box."""

from support.offline import offline
from support.pi import KEY, Pi
from support.scripted_model import ScriptedModel


@offline
def test_pi_commits_from_a_linked_worktree(machine):
    pi = Pi(machine)
    machine.repository()
    machine.git("worktree", "add", "-b", "feature", linked := machine.home / "dev/linked")
    with ScriptedModel(key=KEY) as model:
        pi.use(model)
        pi.boxed("RUN: echo fixed > fix && git add fix && git commit -m 'Fix it'", cwd=linked)
    assert machine.git("log", "--format=%an: %s", "main..feature") == "Tester: Fix it"
    assert machine.git("status", "--porcelain", "-b", cwd=linked) == "## feature"
