"""Give a checkpoint to the commits that come back from a box outside any run, so that an undo can take them back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tinny.base.problem import Problem
from tinny.guest.git_side import CutShortError, is_no_room
from tinny.work.saved.checkpoints import Checkpoint, Checkpoints
from tinny.work.saved.snapshot import store_lock

_LABEL = "commits from a box, after its run"


@contextmanager
def owning_late_git(checkpoints: Checkpoints, number: int | None = None) -> Iterator[None]:
    """Around a change to the host's git. `number` is the checkpoint of the box's last run, if that is known.

    The owner is written down first, since a kill or a full disk may allow no writing afterwards.
    """
    owner = None
    try:
        owner = _open_owner(checkpoints, number)
    except (OSError, Problem) as error:  # a damaged store must not keep commits from coming back
        if is_no_room(str(error)) or (isinstance(error, Problem) and error.code in ("store_failed", "git_failed")):
            raise CutShortError(f"cannot record it for undo: {error}") from None  # so it waits in the view
    try:
        yield
    except CutShortError:
        owner = None  # it stays open, for what the next command finishes
        raise
    finally:
        if owner and owner.after:
            with suppress(OSError, Problem), store_lock(checkpoints.folder):
                git = checkpoints.compared(owner.before, checkpoints.now()[0], pin_for=owner.id).git
                checkpoints.rewrite(owner.replace(after=owner.after.replace(git=git), git_is_open=False))


def _open_owner(checkpoints: Checkpoints, number: int | None) -> Checkpoint | None:
    """The last run, if git stands as it left it. Else a new checkpoint: what was done since is not that run's."""
    last = next(filter(None, map(checkpoints.read, reversed(checkpoints.ids()))), None)
    if last is None or (last.after is None and (number is None or not checkpoints.is_running(last))):
        return None  # none are taken here, or that run's end is still to come
    if last.git_is_open:
        return last
    with store_lock(checkpoints.folder):
        now = checkpoints.now()[0]
        is_its = number in (None, last.id) and not last.undoes
        if not (is_its and last.after and checkpoints.compared(last.after, now).git == last.after.git):
            last = checkpoints.new(_LABEL, now).replace(after=now)
        checkpoints.rewrite(owner := last.replace(git_is_open=True))
    return owner
