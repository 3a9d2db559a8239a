"""Carry bytes into and out of a command's standard streams."""

from __future__ import annotations

import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

CHUNK = 1 << 16
_LAST_CHUNKS = 1024  # more than a pipe or terminal holds, yet a background writer cannot keep us for ever


class Outflow:
    """From a descriptor that we own to `deliver`."""

    def __init__(self, source: int, deliver: Callable[[bytes], object]) -> None:
        self._source: int | None = source
        self._deliver = deliver
        os.set_blocking(source, False)

    def waits_for(self) -> tuple[int, int] | None:
        return None if self._source is None else (self._source, select.POLLIN)

    def step(self) -> bool:
        """Move one chunk, and tell whether there was one."""
        try:
            if self._source is not None and (data := os.read(self._source, CHUNK)):
                self._deliver(data)
                return True
        except BlockingIOError:
            return False
        except OSError:
            pass  # either side has gone; closing tells the command, by SIGPIPE or SIGHUP
        self.close()
        return False

    def finish(self) -> None:
        for _ in range(_LAST_CHUNKS):
            if not self.step():
                break

    def close(self) -> None:
        if self._source is not None:
            os.close(self._source)
            self._source = None


class Inflow:
    """`pending`, and then all that `source` has, into a descriptor that we own."""

    def __init__(self, source: int | None, sink: int, pending: bytes = b"") -> None:
        self.source, self.pending, self.paused = source, memoryview(pending), False
        self.sink: int | None = sink
        os.set_blocking(sink, False)

    def waits_for(self) -> tuple[int, int] | None:
        if self.sink is None or self.paused:
            return None
        return (self.sink, select.POLLOUT) if self.pending or self.source is None else (self.source, select.POLLIN)

    def step(self) -> None:
        try:
            if not self.pending and self.source is not None:
                self.pending = memoryview(os.read(self.source, CHUNK))
            if self.pending and self.sink is not None:
                self.pending = self.pending[os.write(self.sink, self.pending) :]
                return
        except BlockingIOError:
            return
        except OSError:
            pass
        self.close()

    def finish(self) -> None:
        """The command has ended."""

    def close(self) -> None:
        if self.sink is not None:
            os.close(self.sink)
            self.sink = None


def pump(flows: Iterable[Inflow | Outflow], others: dict[int, int], timeout: float | None = None) -> list[int]:
    """Wait once, move what can move, and return those of the `others` that are ready."""
    waiting, events = {}, {}
    for flow in flows:
        if wanted := flow.waits_for():
            waiting[wanted[0]] = flow
            events[wanted[0]] = wanted[1]
    ready = _wait(events | others, timeout)
    for descriptor in ready:
        if descriptor in waiting:
            waiting[descriptor].step()
    return [descriptor for descriptor in ready if descriptor in others]


def _wait(events: dict[int, int], timeout: float | None) -> list[int]:
    if sys.platform == "darwin":  # whose poll() refuses devices, terminals among them
        reads, writes = ([fd for fd in events if events[fd] == kind] for kind in (select.POLLIN, select.POLLOUT))
        return [descriptor for ready in select.select(reads, writes, [], timeout) for descriptor in ready]
    poller = select.poll()
    for descriptor, event in events.items():
        poller.register(descriptor, event)
    return [descriptor for descriptor, _ in poller.poll(None if timeout is None else timeout * 1000)]


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # another program has made the shared descriptor non-blocking
            select.select([], [descriptor], [])
