"""A resident in a pod outlasts its connection and its pod, and a pod does not outlast its keeper."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.backends import use_backend
from support.cluster import ENFORCED, kubectl, pods_of, use_cluster
from support.machine import eventually

COMMIT = "RUN: echo one > kept && git add kept && git commit -qm kept && echo two > loose"
LOOK = "RUN: cat kept loose; git log -1 --format=%s\nECHO"


@pytest.fixture(autouse=True)
def in_pods(machine, tmp_path_factory):
    use_backend(machine, "kubernetes", tmp_path_factory, for_all_workers=True)
    machine.repository()


def only_pod(machine):
    (pod,) = pods_of(machine)
    return pod["metadata"]["name"]


def evict(pod):
    eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
    kubectl("create", f"--raw=/api/v1/namespaces/{ENFORCED}/pods/{pod}/eviction", "--filename=-", input=eviction)


def in_box(pod, script):
    return kubectl("exec", pod, "--container=box", "--", "sh", "-c", script)


def begin_held(dock, pod):
    """The id of a prompt that runs until the box has a /tmp/go."""
    prompt = dock.send("w", "RUN: touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; echo went on\nECHO")
    in_box(pod, "until [ -e /tmp/began ]; do sleep 0.1; done")
    return prompt


def test_an_idle_resident_whose_pod_is_evicted_has_a_new_one_with_its_memory_and_files(dock, machine):
    dock.spawn("w")
    assert dock.ask("w", COMMIT)["files"] == ["kept", "loose"]
    evict(first := only_pod(machine))
    eventually(lambda: dock.events("w", "restarting"))
    dock.reaches("w", "idle")
    assert only_pod(machine) != first
    assert dock.ask("w", "COUNT")["result"] == "2"
    assert dock.ask("w", LOOK)["result"].split() == ["one", "two", "kept"]

    assert not (machine.project / "kept").exists()
    machine.tinny("land", "--force", "w")
    assert [(machine.project / name).read_text() for name in ("kept", "loose")] == ["one\n", "two\n"]


def test_no_copy_of_a_residents_home_is_in_another_pod(dock):
    dock.spawn("w", "--draft", "mine")
    dock.ask("w", "RUN: touch ~/database")
    dock.spawn("other")
    count = "RUN: ls ~ | grep -c database; :\nECHO"
    assert [dock.ask(name, count)["result"].strip() for name in ("w", "other")] == ["1", "0"]
    assert len([*dock.folder.parent.glob("homes/*/*/database")]) == 1
    dock("rm", "--force", "w")
    assert [*dock.folder.parent.glob("homes/*/*/database")] == []


def test_a_pod_that_is_deleted_under_a_prompt_costs_only_that_prompt(dock, machine):
    dock.spawn("w")
    dock.ask("w", COMMIT)
    cut, behind = begin_held(dock, pod := only_pod(machine)), dock.send("w", LOOK)
    kubectl("delete", "pod", pod, "--wait=false")
    assert dock.record("w", cut)["state"] == "interrupted"
    assert dock.record("w", behind)["result"].split() == ["one", "two", "kept"]
    assert len(dock.events("w", "restarting")) == 1
    assert "the pod has ended: it was deleted" in dock("logs", "w").stdout


def test_a_prompt_goes_on_when_its_only_kubectl_is_killed(dock, machine):
    dock.spawn("w")
    prompt = begin_held(dock, pod := only_pod(machine))
    _, connection = dock.processes("w")
    assert b"\0exec\0" in Path(f"/proc/{connection}/cmdline").read_bytes()
    os.kill(connection, signal.SIGKILL)
    in_box(pod, "touch /tmp/go")
    assert dock.record("w", prompt)["result"].strip() == "went on"
    assert (only_pod(machine), dock.events("w", "restarting")) == (pod, [])


def test_a_pod_ends_without_its_keeper_whatever_runs_in_it_and_the_resident_can_go_on(dock, machine):
    use_cluster(machine, grace="5s")
    dock.spawn("w")
    careless = "trap '' TERM HUP; while :; do kill -STOP 1; sleep 0.2; done"
    dock.ask("w", f'{COMMIT}\nRUN: setsid sh -c "{careless}" >/dev/null 2>&1 &')
    pod = only_pod(machine)
    dock.kill("w")
    kubectl("wait", f"pod/{pod}", "--for=jsonpath={.status.phase}=Failed", "--timeout=50s")
    (ended,) = pods_of(machine)
    states = {each["name"]: each["state"]["terminated"] for each in ended["status"]["containerStatuses"]}
    assert (states["box"]["exitCode"], states["carrier"]["message"]) == (0, "tinny: no keeper has been heard for 5 s\n")
    kubectl("delete", "pod", pod, "--wait=false")
    assert dock.ask("w", LOOK)["result"].split() == ["one", "two", "kept"]


def test_a_prompt_whose_work_cannot_come_back_is_not_done_and_the_next_has_a_new_pod(dock, machine):
    dock.spawn("w")
    prompt = begin_held(dock, pod := only_pod(machine))
    # As the kernel might, for its memory.
    kubectl("exec", pod, "--container=carrier", "--", "sh", "-c", "kill -9 $(cat /proc/1/task/1/children)")
    assert dock.record("w", prompt)["state"] == "interrupted"
    assert dock.ask("w", COMMIT)["files"] == ["kept", "loose"]
    assert only_pod(machine) != pod


def test_a_resident_can_be_stopped_while_its_new_pod_waits_for_a_node(dock, machine):
    dock.spawn("w")
    use_cluster(machine, node_selector={"pool": "none"}, wait_for_node="10m")
    evict(only_pod(machine))
    (waiting,) = eventually(lambda: [pod for pod in pods_of(machine) if pod["status"]["phase"] == "Pending"])
    dock("stop", "w", timeout=60)
    assert dock.json("show", "w")["state"] == "stopped"
    kubectl("delete", "pod", waiting["metadata"]["name"], "--wait=false")
