"""An account: caps and spend in a file that any number of boxes are charged to at once."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tinny.base.field_types import is_number, well_typed
from tinny.base.files import read_bytes, remove_file, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.gate.spend import Caps, Reached, Spend, Standing

MAX_HISTORY = 256
_FOLDER = "accounts-1"
_MAX_NAME_BYTES = 200


class Account:
    """`name` is any file name, such as `resident-NAME`. One without a name lives in this process alone.

    An account that has never been written has no caps and no spend.
    """

    def __init__(self, name: str | None = None) -> None:
        if name is not None and (name[:1] in "." or {*name} & {*"/\0"} or len(os.fsencode(name)) > _MAX_NAME_BYTES):
            raise Problem("bad_account", f"{name!r} cannot name an account", fix="use a plain name", status=BAD_INPUT)
        self.name, self.key = name, name or f"/{id(self)}"
        self._path = name and state_path(_FOLDER, f"{name}.json")
        self._kept, self._turn = _Page(None, {}), threading.Lock()

    def standing(self) -> Standing:
        """One read of a small file. A request whose keeper was killed is in it as an estimate."""
        if self._path and not (page := self._read()).orphans():
            return page.standing()
        with self._open() as page:
            return page.standing()

    def set_caps(self, caps: Caps, *, restart_clock: bool = False) -> None:
        """Boxes see them at their next request. The time runs from now, if `caps.seconds` is a change."""
        with self._open() as page:
            if restart_clock or caps.seconds != page.caps.seconds:
                page.deadline = None if caps.seconds is None else time.time() + caps.seconds
            page.caps = caps

    def remove(self) -> None:
        if self._path:
            with Lock(f"{self._path}.lock") as lock:
                remove_file(self._path)
                remove_file(lock.path)

    @contextlib.contextmanager
    def _open(self) -> Iterator[_Page]:
        if not self._path:
            with self._turn:
                yield self._kept
            return
        with Lock(f"{self._path}.lock"):
            page = self._read()
            before = page.text()
            for orphan in page.orphans():
                page.settle(orphan, Spend(**page.pending[orphan]["guess"]))
            yield page
            if (after := page.text()) != before:
                write_atomic(self._path, after)

    def _read(self) -> _Page:
        assert self._path
        try:
            return _Page(self.name, json.loads(b"{}" if (data := read_bytes(self._path)) is None else data)).checked()
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            fix = "give --max-cost or --max-tokens to `tinny dock set`, which starts the count again"
            raise Problem("account_damaged", f"{self._path} is damaged, so its spend is unknown", fix=fix) from None


class _Page:
    """What an account holds."""

    def __init__(self, name: str | None, stored: dict[str, Any]) -> None:
        self._name = name
        self.caps = Caps(**stored.get("caps", {}))
        self.deadline: float | None = stored.get("deadline")
        self.pending: dict[str, dict[str, Any]] = stored.get("pending", {})  # requests under way, oldest first
        self.largest = Spend(**stored.get("largest", {}))  # in each measure, of one request
        self._total, self._today = Spend(**stored.get("total", {})), Spend(**stored.get("today", {}))
        self._day: str = stored.get("day", "")
        self._history: list[tuple[float, float, int]] = [(a, b, c) for a, b, c in stored.get("history", ())]

    def checked(self) -> _Page:
        """No cap is ever reached by NaN, and a negative spend would raise it."""
        spends = [self._total, self._today, self.largest]
        for claim, entry in self.pending.items():
            if not (claim.isalnum() and isinstance(entry["box"], str)):
                raise ValueError("not a claim")
            spends += Spend(**entry["guess"]), Spend(**entry["worst"] or {})
        amounts = [amount for spend in spends for amount in vars(spend).values()]
        amounts += [amount for point in self._history for amount in point]
        if not all(is_number(each) and each >= 0 for each in (*amounts, 0 if self.deadline is None else self.deadline)):
            raise ValueError("not an amount")
        well_typed(self.caps)
        return self

    def text(self) -> str:
        stored = {name.lstrip("_"): value for name, value in vars(self).items() if name != "_name"}
        return json.dumps(stored, default=vars)

    def standing(self) -> Standing:
        today = self._today if self._day == time.strftime("%F") else Spend()
        return Standing(self._name, self.caps, self.deadline, self._total, today, tuple(self._history))

    def orphans(self) -> list[str]:
        return [claim for claim in self.pending if not _is_held(claim)]

    def reserved(self, box: str) -> Spend | None:
        """The most that requests under way may add, but for each other box's latest. None if that has no bound."""
        latest = {entry["box"]: claim for claim, entry in self.pending.items() if entry["box"] != box}
        worst = [entry["worst"] for claim, entry in self.pending.items() if claim not in latest.values()]
        return sum((Spend(**each) for each in worst), Spend()) if all(worst) else None

    def settle(self, claim: str, spend: Spend) -> None:
        self.pending.pop(claim, None)
        if not spend.requests:
            return
        self._today, self._day = self.standing().today + spend, time.strftime("%F")
        self._total += spend
        self.largest = self.largest | spend
        history = self._history
        history.append((round(time.time(), 3), round(self._total.cost, 9), self._total.tokens))
        if len(history) > MAX_HISTORY:  # the point that its neighbours say the most about
            del history[min(range(1, len(history) - 1), key=lambda at: history[at + 1][0] - history[at - 1][0])]


class Claim:
    """One model request's place in its accounts. It is on disk before the request sets out."""

    def __init__(self, accounts: Sequence[Account], box: str) -> None:
        # In one order, so that two claims cannot wait for each other.
        self._accounts = [account for _, account in sorted({account.key: account for account in accounts}.items())]
        self._box, self._id = box, os.urandom(8).hex()
        self._lock = _lock_of(self._id)

    def stake(self, model: str, guess: Spend, bound: Spend | None) -> dict[Account, Reached] | None:
        """The caps that forbid it, so none if it may start; or None if that depends on requests under way.

        `guess` is charged if this process dies. `bound` is the most that it should come to.
        """
        with contextlib.ExitStack() as stack:
            pages = [stack.enter_context(account._open()) for account in self._accounts]
            standings = [page.standing() for page in pages]
            found = (s.reached() or (s.refuses_unpriced(model) if guess.unpriced_tokens else None) for s in standings)
            if reached := {account: cap for account, cap in zip(self._accounts, found, strict=True) if cap}:
                return reached
            for page, standing in zip(pages, standings, strict=True):
                if page.caps.on_spend and ((more := page.reserved(self._box)) is None or standing.reached(more)):
                    return None
            if any(account.name for account in self._accounts):
                self._lock.acquire()
            for page in pages:
                worst = bound | page.largest if bound and page.largest.requests else None  # the first goes alone
                page.pending[self._id] = {"box": self._box, "guess": vars(guess), "worst": worst and vars(worst)}
        return {}

    def settle(self, spend: Spend) -> None:
        """An account that cannot be written now is charged the guess by whoever opens it next."""
        for account in self._accounts:
            with contextlib.suppress(OSError, Problem), account._open() as page:
                page.settle(self._id, spend)
        remove_file(self._lock.path)
        self._lock.release()


def _lock_of(claim: str, *, shared: bool = False) -> Lock:
    return Lock(state_path(_FOLDER, ".claims", claim), shared=shared)


def _is_held(claim: str) -> bool:
    lock = _lock_of(claim, shared=True)
    if not lock.acquire(wait=False):
        return True
    remove_file(lock.path)
    lock.release()
    return False
