"""Watch over what the agent does, and end it on a stop, an abort or a long silence."""

from __future__ import annotations

import time

from tinny.dock import prompts
from tinny.dock.resident_board import ABORTED, seconds_from
from tinny.keeper.listening import in_background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from tinny.dock.resident_board import Board

    T = TypeVar("T")

SILENCE_VARIABLE, SILENCE_SECONDS = "TINNY_DOCK_SILENCE_SECONDS", 3600
_ABORT_SECONDS = 2


class Cut(Exception):
    """Ends a prompt before its time."""

    def __init__(self, state: str, reason: str) -> None:
        self.state, self.reason = state, reason


def supervise(
    board: Board,
    work: Callable[[], T],
    end: Callable[[], None],
    nudge: Callable[[], None] = lambda: None,
    *,
    limit: float = 0,
) -> T:
    """Do `work` on another thread. `end` asks it to stop early, and `nudge` is called whenever something changes."""
    outcome: list[Any] = []
    silence = limit or seconds_from(SILENCE_VARIABLE, SILENCE_SECONDS)

    def attempt() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            outcome.append(error)
        board.set()

    def is_over() -> object:
        nudge()
        return outcome or board.stopping or board.aborting

    if board.stopping or board.aborting:
        raise cut_of(board)
    board.set(last_sign=time.time())
    in_background(attempt)
    in_time = board.wait(is_over, lambda: None if board.is_held_up else board.last_sign + silence)
    if not outcome:
        cut = cut_of(board) if in_time else Cut(prompts.FAILED, f"nothing happened for {silence:g} s, so it was ended")
        board.dismiss_questions(cut.reason)
        end()
        if not board.wait_until(lambda: outcome, time.time() + _ABORT_SECONDS):
            board.set(exited="the agent did not stop when it was told to")
        raise cut
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    result: T = outcome[0]
    return result


def cut_of(board: Board) -> Cut:
    """For a board that is stopping or aborting. A cap fails the prompt, and the user only interrupts it."""
    is_capped = board.capped if board.stopping else board.aborting != ABORTED
    return Cut(prompts.FAILED if is_capped else prompts.INTERRUPTED, board.stopping or board.aborting)
