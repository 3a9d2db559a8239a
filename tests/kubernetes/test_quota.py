"""A namespace with a quota or a LimitRange. A script gives the API server's words, since no test can time its race."""

import sys

import pytest

KUBECTL = """#!/bin/sh
[ "$1" != config ] || exec echo '{"contexts": [{"name": "c", "context": {}}]}'
echo >> "$HOME/calls"
[ "$(wc -l < "$HOME/calls")" -gt 2 ] && exec cat
echo "$REFUSAL" >&2
exit 1
"""
CREATE = """
from tinny.backends.kubernetes.kubectl import Kubectl
from tinny.base.problem import Problem
from tinny.config.kubernetes import cluster_settings
try:
    print(Kubectl(cluster_settings()).create("pods", {"kind": "Pod"}))
except Problem as problem:
    print(problem.code, problem.fix)
"""
RESIZE = "cluster_refused give --cpus and --memory"


@pytest.mark.parametrize(
    ("refusal", "outcome", "calls"),
    [
        ('(Conflict): Operation cannot be fulfilled on resourcequotas "q": try again', "{'kind': 'Pod'}", 3),
        ('(Forbidden): pods "p" is forbidden: failed quota: q: must specify limits.cpu for: box', RESIZE, 1),
        ('(Forbidden): pods "p" is forbidden: maximum cpu usage per Container is 1, but limit is 2', RESIZE, 1),
        ('(Forbidden): pods "p" is forbidden: RuntimeClass "kata" not found', "cluster_refused mend", 1),
    ],
)
def test_a_lost_race_is_run_again_and_a_wrong_size_names_the_options(machine, refusal, outcome, calls):
    kubectl = machine.write(machine.folder / "bin/kubectl", KUBECTL, 0o755)
    machine.write(machine.home / ".config/tinny/kubernetes.yaml", "registry: localhost/a\n")
    machine.env |= {"PATH": f"{kubectl.parent}:{machine.env['PATH']}", "REFUSAL": f"Error from server {refusal}"}
    assert machine.host(sys.executable, "-c", CREATE).stdout.startswith(outcome)
    assert (machine.home / "calls").read_text() == "\n" * calls
