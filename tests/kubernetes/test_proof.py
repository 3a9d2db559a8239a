"""What counts as proof that a pod is shut in."""

import socket

import pytest

from support.servers import TcpServer
from tinny.backends.kubernetes.pod import refuse_additions
from tinny.backends.kubernetes.policies import missing, refuse_allowances
from tinny.backends.kubernetes.proof import prove
from tinny.base.problem import Problem
from tinny.guest.witness import OPEN, SHUT, UNHEARD, verdict

LABELS = {"tinny/role": "box", "tinny/proving": "true"}


def test_only_a_living_witness_proves_anything():
    def greet(caller):
        caller.sendall(b"tinny witness 1\n")

    with TcpServer(greet) as witness, TcpServer(lambda _: None) as stranger, socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        closed = nobody.getsockname()[1]
        pairs = [(witness.port, closed), (witness.port, stranger.port), (closed, closed), (stranger.port, closed)]
        assert [verdict("127.0.0.1", *ports) for ports in pairs] == [SHUT, OPEN, UNHEARD, UNHEARD]


def pod_that_says(*lines):
    """The last of them, from then on."""
    asked = []

    def run(_, *addresses):
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(f"{lines[min(len(asked), len(lines) - 1)]}\n".encode())
        asked.append(addresses)
        return ours

    return run, asked


def test_a_late_policy_is_waited_for_and_a_lost_witness_replaced():
    run, asked = pod_that_says(OPEN, UNHEARD, SHUT)
    prove(run, ["old"], lambda: ["new"], 60)
    assert asked == [("old",), ("old",), ("new",)]


@pytest.mark.parametrize(
    ("line", "code"),
    [(f"{SHUT} {OPEN}", "network_open"), (f"{SHUT} {UNHEARD}", "network_unproven"), ("", "network_unproven")],
)
def test_each_address_must_be_shut(line, code):
    with pytest.raises(Problem) as caught:
        prove(pod_that_says(line)[0], ["four", "six"], lambda: ["four", "six"], 0)
    assert caught.value.code == code


def expression(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, **({"values": values} if values else {})}]}


@pytest.mark.parametrize(
    ("selector", "rules", "refused"),
    [
        ({}, {}, False),
        ({}, {"egress": [{}]}, True),
        ({}, {"ingress": [{"from": [{"podSelector": {}}]}]}, True),
        ({"matchLabels": {"app": "web"}}, {"egress": [{}]}, False),
        (expression("app", "NotIn", "web"), {"egress": [{}]}, True),
        (expression("tinny/role", "In", "box"), {"egress": [{}]}, True),
        (expression("tinny/role", "DoesNotExist"), {"egress": [{}]}, False),
        (expression("tinny/proving", "DoesNotExist"), {"egress": [{}]}, True),
        (expression("tinny/proving", "Exists"), {"egress": [{}]}, True),
    ],
)
def test_any_allowance_for_a_box_is_refused(selector, rules, refused):
    spec = {"podSelector": selector, "policyTypes": ["Ingress", "Egress"], **rules}
    present = [*missing([]), {"metadata": {"name": "other"}, "spec": spec}]
    if refused:
        with pytest.raises(Problem, match="the network policy other allows a box"):
            refuse_allowances(present, LABELS)
    else:
        refuse_allowances(present, LABELS)


def test_tinnys_own_policy_denies_all_and_must_be_as_it_was_made():
    deny, *others = missing([])
    assert deny["spec"] == {"podSelector": {"matchLabels": {"tinny/role": "box"}}, "policyTypes": ["Ingress", "Egress"]}
    assert missing(others) == [deny]
    with pytest.raises(Problem, match="has been changed"):
        refuse_allowances([deny | {"spec": deny["spec"] | {"policyTypes": ["Ingress"]}}], LABELS)


@pytest.mark.parametrize("kind", ["volumes", "containers", "initContainers"])
def test_a_pod_to_which_the_cluster_adds_something_is_refused(kind):
    spec = {"containers": [{"name": "box"}], "volumes": [{"name": "carried"}]}
    refuse_additions({"spec": spec}, {"spec": spec | {"nodeName": "node"}})
    with pytest.raises(Problem, match=r"the cluster adds the \w+ injected to"):
        refuse_additions({"spec": spec}, {"spec": spec | {kind: [*spec.get(kind, ()), {"name": "injected"}]}})
