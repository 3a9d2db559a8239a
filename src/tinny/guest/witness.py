"""Both ends of the proof that a cluster enforces a pod's network policy.

A witness is a pod that runs this file. It listens on two ports, reads nothing, and ends when nobody calls any more.
A new box's policy allows one of them, so `main` can tell a network that is shut from a witness that is dead.
"""

from __future__ import annotations

import select
import socket
import sys
import time

ALLOWED_PORT, FORBIDDEN_PORT = 7001, 7002
SHUT, OPEN, UNHEARD = "shut", "open", "unheard"

_GREETING = b"tinny witness 1\n"
_IDLE_SECONDS = 900
_CALLS = 3  # a packet that is merely lost must not pass for one that was stopped
_PATIENCE, _LEAST_SECONDS = 10, 0.1  # a forbidden call gets so many times as long as an allowed one took


def listen() -> None:
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    # In this order, a greeting shows that both ports listen.
    ports = (FORBIDDEN_PORT, ALLOWED_PORT)
    listeners = [socket.create_server(("", port), family=family, dualstack_ipv6=both, backlog=4096) for port in ports]
    while called := select.select(listeners, [], [], _IDLE_SECONDS)[0]:
        for listener in called:
            try:
                with listener.accept()[0] as caller:
                    caller.send(_GREETING)
            except OSError:
                pass


def main() -> None:
    """Print the verdict for each of a witness's addresses."""
    print(*(verdict(address, ALLOWED_PORT, FORBIDDEN_PORT) for address in sys.argv[1:]), flush=True)


def verdict(address: str, allowed: int, forbidden: int) -> str:
    if (took := _greeted(address, allowed)) is None:
        return UNHEARD
    seconds = max(_LEAST_SECONDS, _PATIENCE * took)
    for _ in range(_CALLS):
        try:
            socket.create_connection((address, forbidden), seconds / _CALLS).close()
            return OPEN
        except OSError:
            pass
    return UNHEARD if _greeted(address, allowed) is None else SHUT


def _greeted(address: str, port: int) -> float | None:
    """How long it took to connect."""
    began = time.monotonic()
    try:
        with socket.create_connection((address, port), 1) as witness:
            took = time.monotonic() - began
            return took if witness.recv(99) == _GREETING else None
    except OSError:
        return None


if __name__ == "__main__":
    listen()
