"""What a pod must do beyond the suite in tests/backend, in a real cluster and with only the rights that tinny ships."""

import contextlib
import json
import socket
import threading

import pytest

from support.backends import use_backend
from support.cluster import BIN, OPEN, REGISTRY_PORT, STATE, kubectl, owner_of, pods_of, use_cluster
from support.config import answer
from support.machine import Machine, eventually
from support.servers import TcpServer
from support.shell import Shell

pytestmark = pytest.mark.xdist_group("cluster")  # each worker would build the image
PLAN = "the project's private plan"


@pytest.fixture(autouse=True)
def on_kubernetes(machine, tmp_path_factory):
    use_backend(machine, "kubernetes", tmp_path_factory)
    machine.write("plan.txt", PLAN)


def record_kubectl(machine):
    """Returns a file with all that tinny gives to kubectl."""
    sent = machine.folder / "sent"
    script = f'#!/bin/bash\necho "$@" >> {sent}; exec {BIN}/kubectl "$@" < <(exec tee -a {sent} 2>/dev/null)\n'
    machine.env["PATH"] = f"{machine.write(machine.folder / 'bin/kubectl', script, 0o755).parent}:{machine.env['PATH']}"
    return sent


def refusal(machine, *options):
    result = machine.box("echo ran", *options, status=1)
    assert result.stdout == ""
    return result.stderr


def test_a_pod_is_restricted_placed_as_asked_and_told_no_key(machine):
    use_cluster(machine, node_selector={"kubernetes.io/hostname": "node"}, runtime_class="plain")
    sent = record_kubectl(machine)
    machine.env["KEY"] = "hunter2"
    shell = Shell(machine, "--secret=KEY=localhost:1", "--env=NOTE=swordfish", "--cpus=0.5", "--memory=300m")
    (pod,) = pods_of(machine)
    spec, (_, box) = pod["spec"], pod["spec"]["containers"]
    assert box["resources"] == {kind: {"cpu": "500m", "memory": "314572800"} for kind in ("requests", "limits")}
    assert (spec["runtimeClassName"], spec["nodeSelector"]["kubernetes.io/hostname"]) == ("plain", "node")
    assert all("emptyDir" in volume for volume in spec["volumes"]) and "@sha256:" in box["image"]
    assert "tinny/proving" not in pod["metadata"]["labels"]
    assert "swordfish" not in json.dumps(pod)
    assert shell("echo $NOTE; ls -A /run/secrets /var/run/secrets/ | grep -c kube; env | grep -c KUBE", 1) == (
        "swordfish\n0\n0"
    )
    shell.end()
    assert PLAN.encode() in sent.read_bytes() and b"hunter2" not in sent.read_bytes()
    assert pods_of(machine) == []


def test_a_cluster_that_enforces_no_policy_is_refused_before_any_file_goes_in(machine):
    use_cluster(machine, context=OPEN, wait_for_policy="1s")
    sent = record_kubectl(machine)
    assert "this cluster does not enforce network policies" in refusal(machine)
    assert PLAN.encode() not in sent.read_bytes()
    assert pods_of(machine, OPEN) == []


def test_another_policy_that_allows_a_box_something_is_named(machine):
    name, selector = f"dns-{owner_of(machine)}", {"matchLabels": {"tinny/owner": owner_of(machine)}}
    spec = {"podSelector": selector, "egress": [{"ports": [{"protocol": "UDP", "port": 53}]}]}
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": name}, "spec": spec}
    kubectl("create", "--filename=-", input=json.dumps(policy))
    try:
        assert f"the network policy {name} allows a box egress" in refusal(machine)
    finally:
        kubectl("delete", "networkpolicy", name)
    assert pods_of(machine, ending=True) == []


def test_a_pod_that_no_node_takes_gives_the_clusters_reason(machine):
    use_cluster(machine, wait_for_node="1s")
    assert "no node takes the pod: 0/1 nodes are available: 1 Insufficient cpu" in refusal(machine, "--cpus=1000")
    assert 'RuntimeClass "kata" not found' in refusal(machine, "--runtime=kata")
    assert pods_of(machine) == []


def test_a_box_that_is_ended_whole_for_its_memory_says_so_and_its_files_come_back(machine):
    # No process holds this memory, so the kernel ends the largest, which is the box's first.
    said = machine.box("touch made; exec head -c 400M /dev/zero > /dev/shm/x", "--memory=100m", status=137).stderr
    assert "has ended" in said and "1 added" in said


def to_the_registry(client):
    def copy(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    with socket.create_connection(("127.0.0.1", REGISTRY_PORT)) as registry:
        threading.Thread(target=copy, args=(client, registry), daemon=True).start()
        copy(registry, client)


def test_an_image_that_the_cluster_cannot_pull_gives_its_reason_and_is_pushed_again(machine):
    with TcpServer(to_the_registry) as only_here:
        use_cluster(machine, registry=f"127.0.0.1:{only_here.port}/tinny")
        said = refusal(machine)
    assert "the cluster cannot pull the image" in said and "connection refused" in said
    assert pods_of(machine) == []
    assert f"the image cannot be pushed to 127.0.0.1:{only_here.port}/tinny" in refusal(machine)
    assert str(only_here.port) not in machine.host("docker", "images", "--format={{.Repository}}:").stdout


def test_a_missing_right_or_a_cluster_that_is_away_is_named(machine):
    use_cluster(machine, namespace="default")
    said = refusal(machine)
    assert 'cannot create resource "pods"' in said and "kubernetes-role.yaml" in said
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        text = (STATE / "kubeconfig").read_text().replace(":16443", f":{nobody.getsockname()[1]}")
        machine.env["KUBECONFIG"] = str(machine.write(machine.home / "away", text))
        assert "the namespace default of tinny cannot be reached" in refusal(machine)


def test_cleanup_removes_only_our_pods_whose_keeper_has_gone(machine, tmp_path_factory):
    def cleaned(whose):
        return [
            each["path"] for each in answer(whose, "cleanup", "--force")["removed"] if "-witness-" not in each["path"]
        ]

    shell = Shell(machine)
    (pod,) = pods_of(machine)
    entry = f"kubernetes {pod['metadata']['name']}"
    another = Machine(tmp_path_factory.mktemp("another"))
    use_cluster(another)
    (another.home / ".cache/tinny/containers-1/kubernetes").mkdir(parents=True)
    # As on a second machine, with a copy of the first one's state.
    owner = ".local/state/tinny/kubernetes-1/owner"
    another.write(another.home / owner, (machine.home / owner).read_text())
    assert entry not in cleaned(machine) + cleaned(another)
    assert shell("cat plan.txt; echo") == PLAN
    shell.kill()
    assert entry not in cleaned(another)
    eventually(lambda: entry in cleaned(machine))
    assert pods_of(machine) == []
