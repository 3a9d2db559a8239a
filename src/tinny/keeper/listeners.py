"""Ask a box what listens in it. The box can answer anything, so only what fits is kept."""

from __future__ import annotations

import ipaddress
import re

from tinny.base.record import Record
from tinny.keeper.capture import capture_own
from tinny.keeper.session import Session
from tinny.plan.spec import guest_command

MAX_LISTENERS = 256
_SECONDS, _MAX_BYTES = 4, 1 << 20  # `tell_keepers` waits for longer
_LINE = re.compile(rb"^([0-9a-f]{8}|[0-9a-f]{32}) ([1-9][0-9]{0,4}) (.{0,32})", re.MULTILINE)


class Listener(Record):
    port: int
    address: str
    program: str  # or empty


def find_listeners(session: Session) -> list[Listener]:
    session.env = {}
    return read_listeners(capture_own(session, guest_command("ports"), _SECONDS, _MAX_BYTES).stdout)


def read_listeners(answer: bytes) -> list[Listener]:
    """By port. `tinny.guest.ports` writes the answer."""
    found = {(int(port), address): name for address, port, name in _LINE.findall(answer) if int(port) < 1 << 16}
    return [
        Listener(port, str(ipaddress.ip_address(bytes.fromhex(address.decode()))), re.sub(rb"[^ -~]", b"?", n).decode())
        for (port, address), n in sorted(found.items())[:MAX_LISTENERS]
    ]
