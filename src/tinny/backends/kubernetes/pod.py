"""Decide what the pods of a box and of a witness are. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Sequence

from tinny.backends.kubernetes.cargo import volume_mounts
from tinny.backends.kubernetes.kubectl import Object
from tinny.backends.kubernetes.tether_commands import TETHER_FOLDER, box_command, carrier_command, hold_command
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.base.text import one_line
from tinny.config.kubernetes import ClusterSettings
from tinny.plan.spec import BoxSpec, Mount

MANAGED = {"app.kubernetes.io/managed-by": "tinny"}
ROLE, OWNER, PROVING = "tinny/role", "tinny/owner", "tinny/proving"
BOX, WITNESS, CARRIER = "box", "witness", "carrier"
CARRIED = "/carried"  # in the carrier's container

_SCRATCH = {"/tmp": ("tmp", {}), "/var/tmp": ("var-tmp", {}), "/dev/shm": ("shm", {"medium": "Memory"})}
_SMALL = {"cpu": "10m", "memory": "32Mi"}
_UNLESS_LIMITED = {"cpu": "50m", "memory": "256Mi"}
_NOBODY = 65534


class Pushed(Record):
    """An image in the registry."""

    reference: str
    architecture: str


class Placing(Record):
    """What a box's pod and its witness share."""

    owner: str
    image: Pushed
    settings: ClusterSettings
    runtime_class: str | None


def box_pod(name: str, spec: BoxSpec, mounts: Sequence[Mount], placing: Placing, grace: float) -> Object:
    """Of the spec it holds only paths, a user and limits. Variables travel with each session."""
    limits = {"cpu": f"{max(1, round(spec.cpus * 1000))}m"} if spec.cpus else {}
    limits |= {"memory": str(spec.memory)} if spec.memory else {}
    scratch = {path: volume for path, volume in _SCRATCH.items() if all(mount.target != path for mount in mounts)}
    carrier = _container(CARRIER, carrier_command(grace), placing) | {
        "lifecycle": {"postStart": {"exec": {"command": list(hold_command())}}},
        "volumeMounts": [{"name": "carried", "mountPath": CARRIED}, {"name": "tether", "mountPath": TETHER_FOLDER}],
        # It must not starve under a box's small limit, yet a namespace with a quota wants one.
        "resources": {
            "requests": _SMALL,
            "limits": {kind: most for kind, most in (("cpu", "1"), ("memory", "1Gi")) if kind in limits},
        },
    }
    user = spec.user
    box = _container(BOX, box_command("confine", str(user.uid), str(user.gid), "link"), placing) | {
        "volumeMounts": [
            *({"name": volume, "mountPath": path} for path, (volume, _) in scratch.items()),
            *volume_mounts(mounts, "carried"),
        ],
        "resources": {"requests": _UNLESS_LIMITED | limits, "limits": limits},
    }
    volumes = [("carried", {}), ("tether", {"medium": "Memory"}), *scratch.values()]
    pod = _pod(name, {ROLE: BOX, PROVING: "true"}, [carrier, box], placing, user.uid, user.gid)
    pod["spec"]["volumes"] = [{"name": volume, "emptyDir": kind} for volume, kind in volumes]
    # The gate answers for localhost:80 too.
    pod["spec"]["securityContext"]["sysctls"] = [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]
    return pod


def refuse_additions(asked: Object, admitted: Object) -> None:
    """A cluster's webhooks may add a cloud's token, a socket of the node's, or a proxy on the box's loopback."""
    for kind, noun in (("volumes", "volume"), ("containers", "container"), ("initContainers", "container")):
        ours, theirs = ({each["name"] for each in pod["spec"].get(kind, ())} for pod in (asked, admitted))
        if added := sorted(theirs - ours):
            message = f"the cluster adds the {noun} {one_line(added[0])} to a box's pod, so nothing was run"
            fix = "give tinny a namespace with no injected sidecars, and no cloud identity on its default account"
            raise Problem("pod_altered", message, fix=fix)


def witness_pod(name: str, code: str, placing: Placing) -> Object:
    command = ("/bin/sh", "-c", 'PATH=/usr/bin:/usr/local/bin exec python3 -ISc "$0"', code)
    resources = {"requests": _SMALL, "limits": {"cpu": "500m", "memory": "64Mi"}}
    witness = _container(WITNESS, command, placing) | {"resources": resources}
    return _pod(name, {ROLE: WITNESS}, [witness], placing, _NOBODY, _NOBODY)


def _pod(name: str, labels: dict[str, str], containers: list[Object], placing: Placing, uid: int, gid: int) -> Object:
    platform = {"kubernetes.io/os": "linux", "kubernetes.io/arch": placing.image.architecture}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": MANAGED | {OWNER: placing.owner} | labels},
        "spec": {
            "containers": containers,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 2,
            "hostname": "tinny",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},  # it wants one
            "nodeSelector": platform | dict(placing.settings.node_selector),
            "imagePullSecrets": [{"name": secret} for secret in placing.settings.pull_secrets],
            **({"runtimeClassName": placing.runtime_class} if placing.runtime_class else {}),
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": uid,
                "runAsGroup": gid,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    }


def _container(name: str, command: Sequence[str], placing: Placing) -> Object:
    return {
        "name": name,
        "image": placing.image.reference,
        "command": list(command),
        "workingDir": "/",
        "terminationMessagePolicy": "FallbackToLogsOnError",  # so that no right to read logs is needed
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
