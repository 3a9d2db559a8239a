"""Spread pieces of work over the cores. Threads would spend their time handing Python's lock to each other."""

from __future__ import annotations

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")
else:  # the same, without its enums
    import _signal as signal

_MAX_PROCESSES = 8
_MAX_PIECES = 128  # each has a ticket of one byte


def spread(work: Callable[[Sequence[Item]], Result], items: Sequence[Item], processes: int) -> list[Result]:
    """The results of `work` on consecutive pieces of `items`, from at most so many processes, this one included.

    `work` must use no descriptor or lock from before the call, and give what `marshal` can carry. A piece that
    another process fails at is done again here, so an error is raised as if there had been no other.
    """
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    if (processes := min(processes, cores, len(items), _MAX_PROCESSES)) < 2:
        return [work(items)]
    size = -(-len(items) // _MAX_PIECES)
    pieces = [items[at : at + size] for at in range(0, len(items), size)]
    tickets, issuing = os.pipe()
    os.write(issuing, bytes(range(len(pieces))))
    os.close(issuing)

    def drawn() -> Iterator[tuple[int, Result]]:
        """Whoever is free takes the next, so a busy core holds nothing up."""
        while ticket := os.read(tickets, 1):
            yield ticket[0], work(pieces[ticket[0]])

    helpers: list[tuple[int, int]] = []
    done: dict[int, Result] = {}
    try:
        helpers += filter(None, (_fork(drawn(), tickets) for _ in range(processes - 1)))
        done.update(drawn())
    finally:
        os.read(tickets, _MAX_PIECES)  # after an error, so that the others stop
        os.close(tickets)
        for helper in helpers:
            done.update(_collect(*helper))
    return [done[number] if number in done else work(piece) for number, piece in enumerate(pieces)]


def _fork(results: Iterator[tuple[int, Result]], tickets: int) -> tuple[int, int] | None:
    """The new process and the pipe on which it answers. It runs none of this one's signal handlers or finalisers."""
    answer, answering = os.pipe()
    parent, collects = os.getpid(), gc.isenabled()
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    gc.disable()
    try:
        if child := os.fork():
            return child, answer
        try:
            _close_all_but(tickets, answering)  # or it would keep this one's locks and pipes alive
            done = []
            while os.getppid() == parent and (result := next(results, None)):
                done.append(result)
            with open(answering, "wb") as pipe:
                pipe.write(marshal.dumps(done))
        finally:
            os._exit(0)
    except (OSError, RuntimeError):  # no process is to be had
        os.close(answer)
        return None
    finally:
        os.close(answering)
        if collects:
            gc.enable()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _close_all_but(*kept: int) -> None:
    for descriptor in {*map(int, os.listdir("/dev/fd"))}.difference(kept):
        os.closerange(descriptor, descriptor + 1)  # which does not mind that the listing's own has gone
    for _ in range(3):  # so that what it prints goes nowhere, and never into a file that it has opened
        os.open(os.devnull, os.O_RDWR)


def _collect(child: int, answer: int) -> list[tuple[int, Result]]:
    with open(answer, "rb") as pipe:
        data = pipe.read()
    try:
        os.waitpid(child, 0)
    except ChildProcessError:
        pass  # the program that tinny is a part of has reaped it
    try:
        return list(marshal.loads(data))
    except (EOFError, ValueError):
        return []
