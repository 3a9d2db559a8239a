"""The start of a resident's detached process."""

from __future__ import annotations

import contextlib
import os
import sys

from tinny.base.detaching import detach
from tinny.base.loading import load_directly, put_off_collecting
from tinny.base.problem import as_problem

_MAX_CRASH_LOG = 1 << 20


def main() -> None:
    detach(handed=1)
    put_off_collecting()
    load_directly()
    from tinny.dock.power import FIRST_CALLER
    from tinny.dock.resident import Resident
    from tinny.dock.status import claim_life
    from tinny.guest.wire import Wire
    from tinny.keeper.opening import receive, send

    if os.fstat(2).st_size > _MAX_CRASH_LOG:
        os.ftruncate(2, 0)
    name, first = sys.argv[1], Wire(FIRST_CALLER)
    try:
        new = receive(first)[1]
    except ConnectionError:
        os._exit(0)  # whoever started us has been killed
    with contextlib.suppress(ConnectionError):
        try:
            if life := claim_life(name):
                Resident(name, first).live(new)
                life.release()  # before the hang-ups that tell of our end
            else:
                send(first, "taken")
        except OSError as error:  # there is no room for its lock or its socket
            send(first, "problem", as_problem(error))
    os._exit(0)
