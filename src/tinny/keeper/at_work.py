"""Decide whether an agent is working in a box. What the box says of itself can only keep it running."""

from __future__ import annotations

from typing import Any

from tinny.base.record import Record
from tinny.base.text import printable
from tinny.base.untrusted_json import json_or_none

GRACE_SECONDS = 300  # after a model's last answer
TOOL_SECONDS = 3600  # the same, while a process runs that this answer may have started
EARLY_SECONDS = 10  # an agent may start a tool while the answer is still coming
USING_A_MODEL = "an agent that is using a model"
_NAMED, _NAME_LENGTH = 5, 40


class Leftovers(Record):
    """The defaults are assumed of a box that does not answer."""

    youngest: float | None = 0  # the age of the newest process that is not tinny's, if there is one
    multiplexer: bool = False
    herdr_agents: tuple[str, ...] = ()  # the working ones


def read_leftovers(output: bytes) -> Leftovers:
    """From what `tinny.guest.leftovers` printed."""
    first, _, rest = output.partition(b"\n")
    match json_or_none(first):
        case {"youngest": float() | None as youngest, "multiplexer": bool() as multiplexer}:
            return Leftovers(youngest, multiplexer, _working_in_herdr(rest))
    return Leftovers()


def who_works(left: Leftovers, quiet_for: float | None) -> tuple[str, ...]:
    """`quiet_for` is the time since the gate last carried model traffic, if it ever did."""
    if left.herdr_agents or left.youngest is None or quiet_for is None:
        return left.herdr_agents
    in_a_tool = left.youngest <= quiet_for + EARLY_SECONDS
    return (USING_A_MODEL,) if quiet_for < (TOOL_SECONDS if in_a_tool else GRACE_SECONDS) else ()


def _working_in_herdr(text: bytes) -> tuple[str, ...]:
    match json_or_none(text):
        case {"result": {"agents": list() as agents}}:
            working = [each for each in agents if isinstance(each, dict) and each.get("agent_status") == "working"]
            return tuple(f"{_name(each)} in herdr" for each in working[:_NAMED])
    return ()


def _name(agent: dict[str, Any]) -> str:
    name = agent.get("name") or agent.get("agent")
    return printable(name[:_NAME_LENGTH]) if isinstance(name, str) and name else "an agent"
