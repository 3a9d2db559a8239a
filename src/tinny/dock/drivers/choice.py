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

_PI_AGENTS = ("pie", "pi")


def speaks_acp(agent: str) -> bool:
    return agent not in _PI_AGENTS


def driver_for(agent: str) -> Callable[[Box, Setup, Emit], Driver]:
    if not speaks_acp(agent):
        from tinny.dock.drivers.pi import PiDriver

        return PiDriver
    others = [name for name, each in catalogue().agents.items() if each.acp]
    if agent not in others:
        fix = f"choose one of {', '.join([*_PI_AGENTS, *others])}"
        raise Problem("agent_not_resident", f"{printable(agent)} cannot be a resident", fix=fix, status=BAD_INPUT)
    from tinny.dock.drivers.acp import AcpDriver

    return AcpDriver
