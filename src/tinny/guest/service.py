"""Call a service of the box's keeper. `tinny.gate.services` is the other end."""

from __future__ import annotations

import json
import sys
from typing import Any

from tinny.guest.connect import open_tunnel

_GATE_PORT = 47128  # as in tinny.plan.spec, which a box does not have


def call(name: str, request: dict[str, Any]) -> Any:
    """The result. A refusal ends the program with its reason."""
    gate, reply = open_tunnel(_GATE_PORT, f"{name}.tinny:1")
    try:
        gate.sendall(json.dumps(request).encode() + b"\n")
        while data := gate.recv(1 << 16):
            reply += data
        answer = json.loads(reply)
    except (OSError, ValueError):
        sys.exit("tinny: the keeper did not answer")
    finally:
        gate.close()
    if "error" in answer:
        sys.exit(f"tinny: {answer['error']}")
    return answer["result"]
