"""tinny's network policies, and whether those of a namespace leave a box shut in. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Sequence

from tinny.backends.kubernetes.kubectl import Object
from tinny.backends.kubernetes.pod import BOX, MANAGED, PROVING, ROLE, WITNESS
from tinny.base.problem import Problem
from tinny.base.text import one_line
from tinny.guest.witness import ALLOWED_PORT, FORBIDDEN_PORT

_BOTH = ["Ingress", "Egress"]


def _pods(labels: dict[str, str]) -> Object:
    return {"podSelector": {"matchLabels": labels}}


def _ports(*numbers: int) -> Object:
    return {"ports": [{"protocol": "TCP", "port": number} for number in numbers]}


# By name, as the API gives them back. A change needs a new name, since tinny has no right to alter a policy.
_SPECS: dict[str, Object] = {
    "tinny-1-deny-all": _pods({ROLE: BOX}) | {"policyTypes": _BOTH},
    "tinny-1-proving": _pods({ROLE: BOX, PROVING: "true"})
    | {"policyTypes": ["Egress"], "egress": [{"to": [_pods({ROLE: WITNESS})]} | _ports(ALLOWED_PORT)]},
    # Both ports are open at this end, so only the box's own policy can be what stops it.
    "tinny-1-witness": _pods({ROLE: WITNESS})
    | {"policyTypes": _BOTH, "ingress": [{"from": [_pods({ROLE: BOX})]} | _ports(ALLOWED_PORT, FORBIDDEN_PORT)]},
}


def missing(present: Sequence[Object]) -> list[Object]:
    names = {policy["metadata"]["name"] for policy in present}
    kind = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}
    return [
        kind | {"metadata": {"name": name, "labels": MANAGED}, "spec": spec}
        for name, spec in _SPECS.items()
        if name not in names
    ]


def refuse_allowances(present: Sequence[Object], labels: dict[str, str]) -> None:
    """Policies add up, and no test of one address would find what another allows. `labels` are those of a new box."""
    proven = {name: value for name, value in labels.items() if name != PROVING}
    for policy in present:
        name, spec = policy["metadata"]["name"], policy["spec"]
        if _SPECS.get(name, spec) != spec:
            fix = f"run `kubectl delete networkpolicy {name}` while no box runs, and tinny makes it again"
            raise Problem("network_open", f"tinny's network policy {name} has been changed", fix=fix)
        ways = [way.lower() for way in spec["policyTypes"] if spec.get(way.lower())]
        if ways and name not in _SPECS and any(_selects(spec.get("podSelector", {}), its) for its in (labels, proven)):
            message = f"the network policy {one_line(name)} allows a box {' and '.join(ways)}, so nothing was run"
            fix = f"give tinny a namespace of its own, or have that policy select only pods with no label {ROLE}"
            raise Problem("network_open", message, fix=fix)


def _selects(selector: Object, labels: dict[str, str]) -> bool:
    def holds(key: str, operator: str, values: Sequence[str] = ()) -> bool:
        among = labels.get(key) in values
        return {"In": among, "NotIn": not among, "Exists": key in labels, "DoesNotExist": key not in labels}[operator]

    expressions = selector.get("matchExpressions", ())
    return selector.get("matchLabels", {}).items() <= labels.items() and all(holds(**each) for each in expressions)
