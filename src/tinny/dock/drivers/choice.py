"""Which driver an agent has."""

from __future__ import annotations

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.config.agent import catalogue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tinny.api.box import Box
    from tinny.dock.drivers.protocol import Driver, Emit, Setup

DRIVERS = {"pie": "pi:PiDriver", "pi": "pi:PiDriver"}


def speaks_acp(agent: str) -> bool:
    return agent not in DRIVERS


def driver_for(agent: str) -> Callable[[Box, Setup, Emit], Driver]:
    drivers = DRIVERS | {name: "acp:AcpDriver" for name, each in catalogue().agents.items() if each.acp}
    if agent not in drivers:
        fix = f"choose one of {', '.join(drivers)}"
        raise Problem("agent_not_resident", f"{printable(agent)} cannot be a resident", fix=fix, status=BAD_INPUT)
    module, name = drivers[agent].split(":")
    driver: Callable[[Box, Setup, Emit], Driver] = getattr(
        __import__(f"tinny.dock.drivers.{module}", fromlist=[name]), name
    )
    return driver
