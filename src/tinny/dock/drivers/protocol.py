"""What a driver is: it runs one agent in a resident's box, and turns what that says into a few neutral events.

A driver is a class called as `Driver(box, setup, emit)`, and `choice.py` names it. All that the agent sends is hostile:
a driver checks each type. The resident cuts long texts, and limits how often it logs.
"""

from __future__ import annotations

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol
else:
    Protocol = object


class Setup(Record):
    agent: str
    model: str | None = None
    thinking: str | None = None
    system_prompt: str | None = None  # the text
    tools: tuple[str, ...] | None = None  # None for the agent's own choice
    flags: tuple[str, ...] = ()  # each `key` or `key=value`
    session: str | None = None  # the last `Ready.session`, to go on from
    fork: str | None = None  # with no session: a file on the host, a copy of which is to go on
    env: tuple[tuple[str, str], ...] = ()  # more variables for the agent
    arguments: tuple[str, ...] = ()  # more words for its command line


class Ready(Record):
    model: str  # empty if the agent does not say
    session: str  # what the next start needs to remember this one


class Result(Record):
    """Of one run. It failed if there is an `error`."""

    text: str = ""
    error: str = ""
    aborted: bool = False


class Turn(Record):
    """The model begins a reply."""


class Delta(Record):
    """A piece of a reply, for whoever watches. `Text` brings the whole."""

    text: str


class Text(Record):
    text: str


class Tool(Record):
    name: str
    summary: str = ""  # such as the command or the path


class Retrying(Record):
    """The agent waits by itself before it asks the model again."""

    seconds: float
    reason: str


class Compacting(Record):
    reason: str = ""


class Compacted(Record):
    reason: str = ""
    error: str = ""
    cancelled: bool = False


class Question(Record):
    """It waits for `Driver.answer`, which the resident always calls in the end."""

    id: str
    text: str
    options: tuple[str, ...] = ()  # the only answers, if there are any
    seconds: float | None = None  # after which the agent stops waiting


class External(Record):
    """A message that an extension put into the conversation."""

    type: str
    text: str = ""


class Diagnostic(Record):
    text: str


class Unasked(Record):
    """A run that no `prompt` started has begun, or with a `result` has ended."""

    result: Result | None = None


class Exited(Record):
    """The agent's process has ended. Nothing follows."""

    reason: str


Event = (
    Turn | Delta | Text | Tool | Retrying | Compacting | Compacted | Question | External | Diagnostic | Unasked | Exited
)

if TYPE_CHECKING:
    Emit = Callable[[Event], None]  # any thread may call it


class Driver(Protocol):
    """`start`, `prompt` and `compact` block, one at a time, and raise the problem `agent_exited` if the agent does.

    `abort`, `answer` and `close` come from other threads, also during `start`, and return at once.
    """

    def start(self) -> Ready:
        """Raises a `Problem` with the cause, such as an unknown model or a setting that this agent lacks."""

    def prompt(self, text: str) -> Result:
        """Returns when the agent has settled. A teammate's message and a failed check's output come this way too."""

    def compact(self, instructions: str) -> None:
        """Raises a `Problem` if it fails."""

    def abort(self) -> None:
        """Ask for the end of the run. If `prompt` does not return soon, the resident ends the box."""

    def answer(self, question: str, answer: str | None) -> None:
        """None denies it."""

    def close(self) -> None:
        """Ask the agent to exit. `Exited` says when it has."""
