"""What a back end provides. `tests/backend/` is the rest of the definition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from tinny.plan.spec import BoxSpec, Seed

NO_ROOM = "carry_no_room"  # the code of a fetch that failed here, and has cost nothing yet


class RunningBox(Protocol):
    """Sockets are handed over as descriptors, which the caller then owns. Any thread may call."""

    def wait_ready(self) -> None:
        """Return once commands can run, or raise a `Problem`."""

    def plant(self, seeds: Sequence[Seed]) -> None:
        """Prepare the box's home, from inside."""

    def listen(self, port: int) -> list[int]:
        """Listening sockets that receive what the box sends to this port of its own loopback."""

    def dial(self, port: int) -> int:
        """A connection to this port of the box's loopback."""

    def open_session(self) -> int:
        """A socket that speaks the protocol of `tinny.guest.session`."""

    def clock_lag(self) -> int:
        """How many seconds the box's clock is behind the host's, as a VM's can be after the host has slept."""

    def stop(self) -> None:
        """End the box. When this returns, none of its processes remain."""


class CarryingBox(RunningBox, Protocol):
    """Of a back end that carries files: its mounts are copies. Each call returns what the user should know."""

    def send_files(self) -> list[str]:
        """Copy in what has changed on the host since `wait_ready` or the last call, or raise a `Problem`."""

    def fetch_files(self) -> list[str]:
        """The same the other way, for the writable mounts. `stop` does not do this. After `NO_ROOM`, try again."""


class Backend(Protocol):
    def __call__(self, spec: BoxSpec, /) -> RunningBox:
        """Begin to start a box and return at once. Refuse a spec of which any part cannot be honoured."""
