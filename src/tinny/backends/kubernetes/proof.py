"""Shut a box's pod in with network policies, and prove against a witness that the cluster enforces them."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tinny.backends.kubernetes.kubectl import Kubectl, Object
from tinny.backends.kubernetes.pod import ROLE, WITNESS, Placing, witness_pod
from tinny.backends.kubernetes.pod_status import trouble
from tinny.backends.kubernetes.policies import missing, refuse_allowances
from tinny.base.digest import digest
from tinny.base.problem import Problem
from tinny.guest import witness
from tinny.guest.witness import OPEN, SHUT

START_SECONDS = 600  # a node may have gigabytes to pull
_PAUSE = 0.25


def set_policies(kubectl: Kubectl, labels: dict[str, str]) -> None:
    """All boxes of a namespace share them, so they are never removed."""
    present = kubectl.every("networkpolicies")
    refuse_allowances(present, labels)
    for policy in missing(present):
        kubectl.create("networkpolicies", policy)


def find_witness(kubectl: Kubectl, placing: Placing, given_up: threading.Event) -> list[str]:
    """The addresses of one that runs. It serves the whole namespace, so most starts need not wait for one."""
    began, ours = time.monotonic(), None
    while (waited := time.monotonic() - began) < START_SECONDS:
        pods = {pod["metadata"]["name"]: pod for pod in kubectl.every("pods", f"{ROLE}={WITNESS}")}
        problem = None
        if ours in pods and "deletionTimestamp" not in pods[ours]["metadata"]:  # as by another box that gave up
            problem = trouble(pods[ours], patient=waited < placing.settings.wait_for_node)
        for name in [name for name, pod in pods.items() if trouble(pod, patient=True)]:
            kubectl.delete_pod(name)
            del pods[name]
        if addresses := next(filter(None, map(_addresses, pods.values())), None):
            return addresses
        if problem or given_up.is_set():
            break
        if ours not in pods:
            ours = f"tinny-witness-{digest(repr(placing), 6)}"  # boxes that start together make only one
            kubectl.create("pods", witness_pod(ours, Path(witness.__file__).read_text(), placing))
        given_up.wait(min(_PAUSE + waited / 10, 2))
    if ours:
        kubectl.delete_pod(ours)
    raise problem or _unproven("tinny's witness pod did not start")


def _addresses(pod: Object) -> list[str]:
    status = pod.get("status", {})
    is_ready = any((each["type"], each["status"]) == ("Ready", "True") for each in status.get("conditions", ()))
    return [each["ip"] for each in status.get("podIPs", ())] if is_ready else []


def prove(
    run: Callable[..., socket.socket], addresses: list[str], find_again: Callable[[], list[str]], seconds: float
) -> None:
    """`run` starts a module of the guest in the pod. A policy may take `seconds` to come into effect there."""
    deadline = time.monotonic() + seconds
    while True:
        with run("witness", *addresses) as answer, answer.makefile("rb") as lines:
            answer.settimeout(60)
            verdicts = set(lines.readline(200).decode(errors="replace").split())
        if verdicts == {SHUT}:
            return
        if time.monotonic() > deadline:
            break
        time.sleep(_PAUSE)
        if OPEN not in verdicts and (fresh := find_again()) != addresses:
            addresses, deadline = fresh, time.monotonic() + seconds
    if OPEN not in verdicts:
        raise _unproven("the pod cannot reach tinny's witness even where its policy allows that")
    message = "this cluster does not enforce network policies: the pod reached a forbidden port, so nothing was run"
    fix = "use a cluster whose network plugin enforces them, such as Calico or Cilium"
    raise Problem("network_open", message, fix=f"{fix}; if it is only slow, raise wait_for_policy in kubernetes.yaml")


def _unproven(why: str) -> Problem:
    fix = f"see `kubectl describe pods -l {ROLE}={WITNESS}`, and let pods of this namespace reach each other"
    return Problem("network_unproven", f"there is no proof that the box is shut in: {why}", fix=fix)
