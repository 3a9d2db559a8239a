"""Take a draft, from an idle resident if need be."""

from __future__ import annotations

import time

from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.plan.draft import draft_folder
from tinny.work.drafts.record import claim

_PATIENCE_SECONDS, _RETRY_SECONDS = 60, 0.02


def claim_draft(state: str, name: str, doing: str) -> Lock:
    deadline = None
    while True:
        try:
            return claim(state, name, doing)
        except Problem:
            from tinny.keeper.control import tell_keepers

            if deadline is None and ["ok"] in tell_keepers("vacate", draft_folder(state, name)):
                deadline = time.monotonic() + _PATIENCE_SECONDS
            if deadline is None or time.monotonic() > deadline:
                raise
        time.sleep(_RETRY_SECONDS)
