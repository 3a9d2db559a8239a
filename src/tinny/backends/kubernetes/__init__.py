"""The `kubernetes` back end: a box in a pod of the user's own cluster."""

from __future__ import annotations

from tinny.base.problem import Problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.backends.kubernetes.box import PodBox
    from tinny.plan.image import Image
    from tinny.plan.spec import BoxSpec


def start(spec: BoxSpec) -> PodBox:
    from tinny.backends.kubernetes.box import PodBox

    return PodBox(spec)


def prepare_image(image: Image, *, rebuild: bool) -> None:
    from tinny.backends.kubernetes.images import pushed_image
    from tinny.backends.kubernetes.kubectl import Kubectl
    from tinny.config.kubernetes import cluster_settings

    Kubectl(settings := cluster_settings())  # to refuse before a long build
    pushed_image(image, settings, rebuild=rebuild)


def whereabouts(spec: BoxSpec) -> dict[str, str]:
    from tinny.backends.kubernetes.kubectl import Kubectl
    from tinny.config.kubernetes import cluster_settings

    kubectl = Kubectl(settings := cluster_settings())
    facts = {
        "context": kubectl.context,
        "namespace": kubectl.namespace,
        "registry": settings.registry,
        "runtimeClass": spec.runtime or settings.runtime_class,
        "nodeSelector": ",".join(map("=".join, settings.node_selector)),
    }
    return {name: value for name, value in facts.items() if value}


def findings() -> list[tuple[str, str | Problem]]:
    from tinny.backends.kubernetes.kubectl import Kubectl
    from tinny.config.kubernetes import cluster_settings

    try:
        (kubectl := Kubectl(cluster_settings())).every("networkpolicies")
    except Problem as problem:
        return [("cluster", problem)]
    return [("cluster", f"{kubectl.place} answers; whether a pod can reach its own node is not tested")]


def unattended() -> set[str]:
    from tinny.backends.kubernetes.leftovers import unattended_pods

    return unattended_pods()
