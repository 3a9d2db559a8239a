"""The cluster that `scripts/cluster start` set up, and a scratch machine that has only tinny's own rights in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support.config import config
from support.machine import TOOLS

STATE = Path(os.environ.get("TINNY_TEST_CLUSTER", "/var/lib/tinny-cluster"))
BIN = TOOLS / "kubernetes/bin"
REGISTRY_PORT = 15000
ENFORCED, OPEN = "tinny", "tinny-open"  # contexts and their namespaces


def use_cluster(machine, **settings):
    """`settings` are those of kubernetes.yaml. It may be called again, with others."""
    assert os.access(STATE / "kubeconfig", os.R_OK), "there is no cluster for this user: run scripts/cluster start"
    machine.env["KUBECONFIG"] = str(STATE / "kubeconfig")
    if str(BIN) not in machine.env["PATH"]:
        machine.env["PATH"] = f"{BIN}:{machine.env['PATH']}"
    # Tests end by killing their keepers, and the node has room for only so many pods.
    settings = {"registry": f"127.0.0.1:{REGISTRY_PORT}/tinny", "grace": "45s", **settings}
    machine.write(config(machine, "kubernetes.yaml"), json.dumps(settings))


def kubectl(*words, namespace=ENFORCED, input=None):
    """As somebody who may also evict, read logs and change policies."""
    argv = [BIN / "kubectl", f"--kubeconfig={STATE}/tester.kubeconfig", f"--context={namespace}", *words]
    done = subprocess.run(argv, input=input, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


def owner_of(machine):
    code = "from tinny.backends.kubernetes.leftovers import owner; print(owner())"
    return machine.host(sys.executable, "-Ic", code).stdout.strip()


def pods_of(machine, namespace=ENFORCED, *, ending=False):
    """Those of the machine's boxes. One that is being deleted counts only with `ending`."""
    ours = f"--selector=tinny/role=box,tinny/owner={owner_of(machine)}"
    found = kubectl("get", "pods", "-ojson", ours, namespace=namespace)
    return [pod for pod in json.loads(found)["items"] if ending or "deletionTimestamp" not in pod["metadata"]]


class Pods:
    """What tests/backend does to a machine's boxes from outside."""

    interfaces = ("eth0",)  # tests/kubernetes shows that it leads nowhere

    def __init__(self, machine):
        self._machine = machine

    def end_soon_when_left(self):
        use_cluster(self._machine, grace="8s")

    def have_ended(self):
        return all(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in pods_of(self._machine))

    def delete(self):
        kubectl("delete", "pod", "--wait=false", *(pod["metadata"]["name"] for pod in pods_of(self._machine)))
