"""Decide from a pod's status whether it is lost, and give the cluster's reason. Nothing here does I/O."""

from __future__ import annotations

from tinny.backends.kubernetes.kubectl import Object
from tinny.base.problem import Problem
from tinny.base.text import one_line

UNPULLABLE, UNSCHEDULABLE = "image_unpullable", "pod_unschedulable"
_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")
_THROTTLED = "pull QPS exceeded"  # many pods came to one node at once, and it will try again
_STARTING = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


def trouble(pod: Object | None, *, patient: bool = False) -> Problem | None:
    """None if it runs, or may yet. The `patient` wait for a node to be added or freed."""
    if pod is None:
        return _ended("it was deleted")
    status = pod.get("status", {})
    conditions = {each["type"]: each for each in status.get("conditions", ())}
    if (disruption := conditions.get("DisruptionTarget", {})).get("status") == "True":
        return _ended(_reason(disruption))
    if "deletionTimestamp" in pod["metadata"]:
        return _ended("it was deleted")
    if (scheduled := conditions.get("PodScheduled", {})).get("reason") == "Unschedulable" and not patient:
        fix = "ask for fewer cpus or less memory, or see node_selector and wait_for_node in kubernetes.yaml"
        return Problem(UNSCHEDULABLE, f"no node takes the pod: {one_line(scheduled.get('message', ''))}", fix=fix)
    if status.get("phase") == "Failed" and "reason" in status:
        return _ended(_reason(status))
    for container in status.get("containerStatuses", ()):
        waiting, ended = (container.get("state", {}).get(state, {}) for state in ("waiting", "terminated"))
        if waiting.get("reason") in _PULLING and _THROTTLED not in waiting.get("message", ""):
            fix = "let the nodes reach the registry, or set pull_secrets in kubernetes.yaml, and try again"
            return Problem(UNPULLABLE, f"the cluster cannot pull the image: {_reason(waiting)}", fix=fix)
        if ended or waiting.get("reason") in _STARTING:
            return _ended(f"its container `{container['name']}`: {_reason(ended or waiting)}")
    return _ended(status["phase"]) if status.get("phase") in ("Succeeded", "Failed") else None


def _reason(state: Object) -> str:
    return one_line(": ".join(state[part] for part in ("reason", "message") if state.get(part)))


def _ended(reason: str) -> Problem:
    return Problem("pod_ended", f"the pod has ended: {reason}", fix="try again; `kubectl get events` may say more")
