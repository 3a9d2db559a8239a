"""What a resident makes of what its gate sees: spend, rate limits, hosts and caps."""

from __future__ import annotations

import time

from tinny.gate.spend import Reached, Spend
from tinny.gate.tabs import BEGAN, BLOCKED, ENDED, REACHED, GateEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.dock.resident_board import Board

_TOO_MANY_REQUESTS = 429


def observe(board: Board, quiet_hosts: set[str], event: GateEvent) -> None:
    with board.changed:
        if event.cap and event.cap.lifts_at:
            board.abort(event.cap.reason)  # it may be in an endless loop, so only the queue waits for the next day
        elif event.cap:
            stop_at(board, event.cap)
        elif event.kind == BEGAN:
            board.set(requests=board.requests + 1, resumes=0.0)
        elif event.kind == ENDED:
            board.set(requests=board.requests - 1, spent=board.spent + (event.spend or Spend()), limited=_limit(event))
            if board.limited is not None:
                board.last_limit = board.limited
            if board.limited and (board.base.prompt or board.unasked):
                board.hold(board.limited, "a rate limit")
        elif event.kind == REACHED:
            board.note_host(event.host, refused=False)
        elif event.kind == BLOCKED and event.host not in quiet_hosts:
            board.note_host(event.host, refused=True)


def stop_at(board: Board, cap: Reached) -> None:
    """Its queue is kept, for when the cap has been raised."""
    if not board.stopping:
        cap = cap if cap.account else cap.replace(reason=f"{cap.reason} (the project file's)")
        board.set(stopping=cap.reason, capped=cap)


def spend_fields(spent: Spend) -> dict[str, Any]:
    """As a prompt's record has them."""
    cost = None if spent.unpriced_tokens and not spent.cost else round(spent.cost, 9)
    return {"cost": cost, "tokens": spent.tokens, "estimated": bool(spent.estimated)}


def _limit(event: GateEvent) -> float | None:
    """An overloaded server names a time too."""
    if event.retry_after is not None and (event.status or 0) >= _TOO_MANY_REQUESTS:
        return time.time() + event.retry_after
    return 0.0 if event.status == _TOO_MANY_REQUESTS else None
