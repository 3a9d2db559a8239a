"""What a visitor and the keeper of a shared box say to each other, and whether a visitor joins or restarts it.

The keeper greets with `hello` and its version. A request is a verb and a value, and so is its reply: `ok`, `problem`,
or `again` from a keeper that is ending. Both ends are tinny's own, on the host. Only `stop` works across versions.

open OPENING   hold the box and begin a run, until `end` or a hang-up
join           the same for an SSH connection, in the box as it is; `again` if the visitor must plan one and `open`
ssh FOLDER ENV a descriptor that leads to an sshd; the run ends with that connection. ENV is None after `join`
session        a descriptor that speaks `tinny.guest.session`
tab TERMS      hold the run to these caps and accounts; the descriptor gives an `event` for all that the gate sees
bill, traffic  what the run has spent, and whether the box is talking to a model
ssh-agent PATH use the agent at this socket from now on, if the box has one at all
sync           bring git into step
report         what has been blocked and has come back so far
rest           end the run and report on it, but hold the box
begin LABEL    begin the next run
end            end the run, and report on it
stop EVEN_IF_HELD
"""

from __future__ import annotations

import marshal

from tinny import __version__
from tinny.base.cache import from_plain, to_plain
from tinny.base.paths import WORKSPACE, is_within
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.guest.wire import Wire
from tinny.keeper.control import connect_to
from tinny.keeper.presence import box_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from tinny.gate.tabs import Bill
    from tinny.keeper.summary import Summary
    from tinny.work.git.outcome import GitOutcome

JOIN, JOIN_STALE, RESTART = "join", "join stale", "restart"
GREETING_SECONDS = 5
OWN_VARIABLE = "this session's --env"  # the `why` of one that no other session may get
_MAX_MESSAGE = 1 << 30


class Opening(Record):
    label: str  # of the run
    linger: float  # seconds for which the box outlives the last hold
    configuration: str  # a digest of what a running box cannot take up
    options: str = ""  # the same of the visitor's own box options, if it gave any
    agents: tuple[str, ...] = ()  # those that its box would have
    agent: str | None = None  # the one that it is about to run
    rebuild: bool = False
    sshd: bool = False


class Joined(Record):
    variables: dict[str, str]  # those that are the same for every session
    folders: tuple[str, ...]  # the projects that the box really has
    notices: tuple[str, ...]
    token: str  # the run's name at the gate


class Report(Record):
    blocked: list[str]
    git: list[GitOutcome]
    summaries: dict[str, Summary] | None = None  # once the run has ended
    bill: Bill | None = None  # likewise, if it had terms


def plan_open(
    name: str, running: Opening, wanted: Opening, *, idle: bool, outdated: bool, working: Sequence[str] = ()
) -> str:
    """An `outdated` box has a folder that the host has since replaced. `working` agents hold one with no session."""
    if idle and outdated:
        return RESTART
    same = running.configuration == wanted.configuration
    has_agent = wanted.agent is None or wanted.agent in running.agents
    if same and has_agent and not wanted.rebuild:
        return JOIN
    if idle:
        return RESTART
    stop = way_to_free(name, working)
    if wanted.rebuild and not working:
        raise Problem("workspace_in_use", f"{name} cannot be rebuilt while it is in use", fix=stop)
    if not has_agent:
        message = f"{in_use(name, working)}, and was started without {wanted.agent}"
        raise Problem("workspace_in_use", message, fix=f"{stop}; to have it every time, add it to `tools`")
    if wanted.options and wanted.options != running.options:  # they may well be limits
        message = f"{in_use(name, working)}, and was started with other box options"
        raise Problem("workspace_in_use", message, fix=f"leave them out, {stop}")
    return JOIN_STALE


def in_use(name: str, working: Sequence[str]) -> str:
    return f"{name} is in use" + (f" by {', '.join(working)}" if working else "")


def way_to_free(name: str, working: Sequence[str]) -> str:
    return f"{'let the work finish' if working else 'end its sessions'}, or run `tinny stop {name}`"


def landing(folder: str, projects: Sequence[str]) -> str:
    """Where a session starts whose visitor is in `folder`."""
    if any(is_within(folder, project) for project in projects):
        return folder
    return projects[0] if len(projects) == 1 else WORKSPACE


def call(key: str) -> Wire:
    """A connection to the keeper that has not been greeted yet. Raises OSError if none listens."""
    return connect_to(box_file(key, "socket"), GREETING_SECONDS)


def greet(wire: Wire) -> None:
    send(wire, "hello", __version__)


def join(key: str, verb: str, value: object) -> tuple[Wire, Joined] | None:
    """Ask to `open` or `join`. None if the keeper says `again`; raises OSError if there is none."""
    wire, reply = call(key), None
    try:
        send(wire, verb, value)
        if (version := receive(wire)[1]) != __version__:
            message = f"the box of {key} was started by tinny {version}, and this is {__version__}"
            raise Problem("workspace_in_use", message, fix=f"run `tinny stop {key}`, and open it again")
        wire.socket.settimeout(None)  # it lives, and a checkpoint takes as long as it takes
        reply, joined, _ = receive(wire)
    finally:
        if reply != "ok":
            wire.close()
    return (wire, joined) if reply == "ok" else None


def send(wire: Wire, verb: str, value: object = None, descriptors: Sequence[int] = ()) -> None:
    if isinstance(value, Problem):
        value = (value.code, value.message, value.fix, value.status, value.details)
    wire.send(verb, marshal.dumps(to_plain(value)), descriptors=descriptors)
    if descriptors:  # macOS may empty a socket that only a message holds, so the sender keeps it until this receipt
        wire.socket.recv(1)


def receive(wire: Wire) -> tuple[str, Any, list[int]]:
    """A `problem` is raised."""
    (verb, data), descriptors = wire.receive(_MAX_MESSAGE)
    if descriptors:
        wire.socket.send(b".")
    value = from_plain(marshal.loads(data))
    if verb == b"problem":
        code, message, fix, status, details = value
        raise Problem(code, message, fix=fix, status=status, **details)
    return verb.decode(), value, descriptors
