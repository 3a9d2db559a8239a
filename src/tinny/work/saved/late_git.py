"""Count commits that come back after the end of their run as that run's, so that undoing it takes them back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tinny.base.files import write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.work.saved.checkpoints import Checkpoints


@contextmanager
def counted_to_last_run(checkpoints: Checkpoints) -> Iterator[None]:
    """Only if git still stands as that run left it: what the user has done since is not the run's."""
    last, is_as_left = next(filter(None, map(checkpoints.read, reversed(checkpoints.ids()))), None), False
    with suppress(OSError, Problem):  # a store that fails must not keep commits from coming back
        if last and last.after:
            is_as_left = checkpoints.compared(last.after, checkpoints.now()[0]).git == last.after.git
    try:
        yield
    finally:
        if last and last.after and is_as_left:
            with suppress(OSError, Problem), Lock(f"{checkpoints.folder}/store.lock", shared=True):
                now = checkpoints.compared(last.before, checkpoints.now()[0], pin_for=last.id)
                began, ended = Path(path := checkpoints.path(last.id)).read_text().splitlines()
                write_atomic(path, f"{began}\n{json.dumps(json.loads(ended) | {'git': now.git})}\n")
