"""Whose a pod is, and the pods that outlived their keeper."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from tinny.backends.kubernetes.kubectl import Kubectl
from tinny.backends.kubernetes.pod import OWNER, PROVING, ROLE, WITNESS
from tinny.base.digest import digest
from tinny.base.files import read_text, write_atomic
from tinny.base.locks import Lock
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
    pods = [pod["metadata"] for pod in kubectl.every("pods", f"{OWNER}={owner()}")]
    if kubectl.every("pods", PROVING):
        pods = [pod for pod in pods if pod["labels"].get(ROLE) != WITNESS]
    return [pod["name"] for pod in pods if re.fullmatch(r"tinny-[a-z0-9-]+", pod["name"])], kubectl.delete_pod
