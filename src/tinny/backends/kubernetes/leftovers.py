"""Whose a pod is, and the pods that outlived their keeper."""

from __future__ import annotations

import os
from collections.abc import Callable

from tinny.backends.container_stage import stage_lock
from tinny.backends.kubernetes.kubectl import Kubectl
from tinny.backends.kubernetes.pod import BOX, OWNER, PROVING, ROLE, WITNESS
from tinny.base.digest import digest
from tinny.base.files import read_text, write_atomic
from tinny.base.locks import Lock, is_held
from tinny.base.paths import cache_path, state_path
from tinny.config.kubernetes import cluster_settings


def owner() -> str:
    """The same only for those who see each other's locks: a home that is copied or shared gives another."""
    path = state_path("kubernetes-1", "owner")
    with Lock(f"{path}.lock"):
        if not (chance := read_text(path)):
            write_atomic(path, chance := os.urandom(16).hex())
    return digest(repr((chance, os.uname().nodename, os.path.realpath(cache_path()))))


def our_pods() -> tuple[list[str], Callable[[str], object]]:
    """Their names, and what removes one. A witness is left while anyone's box is starting."""
    kubectl = Kubectl(cluster_settings())
    return names_of(kubectl, BOX, *([] if kubectl.every("pods", PROVING) else [WITNESS])), kubectl.delete_pod


def names_of(kubectl: Kubectl, *roles: str) -> list[str]:
    """Those of ours that are not being deleted."""
    pods = kubectl.every("pods", f"{OWNER}={owner()},{ROLE} in ({','.join(roles)})")
    names = (pod["metadata"]["name"] for pod in pods if "deletionTimestamp" not in pod["metadata"])
    return [name for name in names if os.path.basename(name) == name]  # each names a lock file too


def unattended_pods() -> set[str]:
    names = names_of(Kubectl(cluster_settings()), BOX)
    return {name for name in names if not is_held(stage_lock("kubernetes", name).path)}
