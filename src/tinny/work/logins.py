"""Keep the logins in a box's home in step with their store, when the box starts and when it ends.

No file is shared. `tinny.work.logins_file` passes on only checked fields, and is imported only if a file has changed.
"""

from __future__ import annotations

import marshal
import os

from tinny.base.cache import stamp
from tinny.base.files import read_bytes, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.base.text import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.plan.spec import LoginStore

STARTING, RUNNING, ENDING = "starting", "running", "ending"  # where the box is at an exchange
_MAX_LEDGER_BYTES = 256 << 20


class OpenLogins:
    def __init__(self, stores: tuple[LoginStore, ...], home: str) -> None:
        self._stores, self._home = stores, home
        self._locks = [Lock(store.use_lock, shared=True) for store in stores if store.use_lock]
        for lock in self._locks:
            lock.acquire()
        self.exchange(STARTING)

    def close(self) -> None:
        self.exchange(ENDING)
        for lock in self._locks:
            lock.release()

    def exchange(self, moment: str = RUNNING) -> None:
        for store in self._stores:
            if store.files:
                with Lock(f"{store.folder}/lock"):
                    _exchange(store, self._home, moment)
            if store.conversations:
                from tinny.work.logins_conversations import bring_back

                bring_back(store, self._home)


def _exchange(store: LoginStore, own_home: str, moment: str) -> None:
    """The other homes are heard first, since a box may have logged in and still run, or have been killed."""
    data = read_bytes(ledger := f"{store.folder}/agreed", _MAX_LEDGER_BYTES)
    before: dict[tuple[str, str], tuple[Any, ...]] = marshal.loads(data) if data else {}
    after = {(home, path): known for (home, path), known in before.items() if os.path.isdir(home)}
    for path, owner in store.files:
        for home in (*(home for home, known in before if known == path and home != own_home), own_home):
            box_then, owner_then, agreed = before.get((home, path), (None, None, {}))
            box_now, owner_now = stamp(f"{home}/{path}"), stamp(owner)
            is_own = home == own_home
            if (box_now != box_then and (is_own or box_now)) or (is_own and owner_now != owner_then):
                from tinny.work.logins_file import LoginFile

                try:
                    agreed = LoginFile(store, path, owner, home).settle(agreed, deliver=is_own, moment=moment)
                except (OSError, Problem) as error:
                    say(f"the login in {home}/{path} is not shared: {error}")
                # No stamp is (), so a file that has changed meanwhile is looked at again, as is a logout that waits.
                box_seen = box_now if box_now == stamp(f"{home}/{path}") and not (is_own and moment == RUNNING) else ()
                after[home, path] = box_seen, owner_now if is_own else (), agreed
            elif is_own:
                after[home, path] = box_now, owner_now, agreed
    if after != before:
        write_atomic(ledger, marshal.dumps(after))
