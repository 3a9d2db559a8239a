"""When a view and its repository are brought into step. Nothing heavy is loaded until one of them has changed."""

from __future__ import annotations

import os
import time

from tinny.base.held import Held
from tinny.base.problem import Problem
from tinny.work.git.signs import signs_of, still

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.git import Repository
    from tinny.work.git.exchange import Exchange, Owning
    from tinny.work.git.far_side import RunInBox
    from tinny.work.git.outcome import GitOutcome
    from tinny.work.git.signs import Signs
    from tinny.work.git.store import ViewStore

PATIENCE_SECONDS = 2.0  # for a lock to go
_RETRY_SECONDS = 30.0
_HOLD_AFTER_SECONDS = 2.0  # so that a short run starts no git


class Sync:
    """`place` is where the box that `run` reaches has the view. One thread at a time may call."""

    def __init__(self, repository: Repository, store: ViewStore, place: str, run: RunInBox, owning: Owning) -> None:
        self._repository, self._store, self._place, self._run = repository, store, place, run
        self._owning = owning
        self._exchange: Exchange | None = None
        self._stuck: tuple[Signs, float] = ({}, 0)
        self._races = 0
        self._hold_at, self._holds = time.monotonic() + _HOLD_AFTER_SECONDS, False
        self._held = [Held(path) for path in {repository.git_dir, repository.common_dir}]
        self.failure, self._destroyed = "", False
        self._cut_short = self._is_retried = False  # by a kill or a full disk; in a bare box, straight after this one

    @property
    def will_pass(self) -> bool:
        """Whether the failure is no fault of the view's."""
        return self._races > 0 or self._cut_short

    @property
    def left_behind(self) -> bool:
        """Whether a round after the box's end would bring back more."""
        return (self._cut_short or not self.failure) and self._store.due()

    def step(self, *, abandoned: bool = False, patience: float = 0) -> None:
        """Bring both sides into step, if either has changed."""
        signs, until = self._stuck
        if not patience and time.monotonic() < until and still(signs):
            return
        begins_to_hold = not self._holds and time.monotonic() >= self._hold_at
        self._holds |= begins_to_hold
        is_locked = os.path.lexists(f"{self._store.folder}/index.lock")  # a round clears what a killed git has left
        if abandoned or begins_to_hold or is_locked or self._store.box_changed() or self._store.host_changed():
            self._rounds(patience, to_box=True, abandoned=abandoned)

    def finish(self, *, abandoned: bool = False) -> None:
        """Bring back what the box has done. It is about to end."""
        if self._store.due():
            self._rounds(PATIENCE_SECONDS, to_box=False, abandoned=abandoned)
        self._is_retried = self._cut_short and not abandoned
        while self._held:
            self._held.pop().close()

    @property
    def outcome(self) -> GitOutcome | None:
        if self._exchange is None:
            return None
        outcome = self._exchange.outcome
        if self._destroyed:
            return outcome.replace(unfinished=(f"{self.failure}; yours is whole, with what was committed until then",))
        if self.failure and not self._is_retried:
            return outcome.replace(unfinished=(f"what the box did last has not come back: {self.failure}",))
        return outcome

    def _rounds(self, patience: float, *, to_box: bool, abandoned: bool) -> None:
        from tinny.guest.git_side import CutShortError, DestroyedError, GitError, RaceError, is_no_room
        from tinny.work.git.exchange import Exchange
        from tinny.work.git.far_side import FarSide

        repository, store, deadline = self._repository, self._store, time.monotonic() + patience
        if self._exchange is None:
            self._exchange = Exchange(repository, store.folder, FarSide(self._place, self._run), self._owning)
        self._exchange.holds_tips = self._holds
        while True:
            host, box = signs_of(repository.git_dir, repository.common_dir), signs_of(store.folder, store.folder)
            late, self._destroyed, self._cut_short = time.monotonic() >= deadline, False, False
            try:
                for held in self._held:
                    if held.moved_to():
                        raise GitError("the repository was moved; move it back, and run `tinny diff` there")
                    if not held.is_in_place:  # the box may be able to write the new one
                        raise GitError("the host's git directory was deleted or replaced")
                self._exchange.run(to_box=to_box, patient=to_box or not late, abandoned=abandoned)
                if store.has_own_settings():
                    self._exchange.note_settings()
                store.in_step(host, box, kept=bool(self._exchange.outcome.unfinished), pending=self._exchange.pending)
                self.failure, self._races, self._stuck = "", 0, ({}, 0)
                return
            except RaceError as error:
                self.failure, self._races = str(error), self._races + 1
                self._cut_short = isinstance(error, CutShortError)
                if late:  # a lock can stay for as long as an editor is open
                    self._stuck = (host | box, time.monotonic() + min(0.02 * self._races**2, 2))
                    return
                time.sleep(0.05)
            except (GitError, OSError, Problem) as error:
                self.failure, self._races, self._stuck = str(error), 0, (host | box, time.monotonic() + _RETRY_SECONDS)
                self._destroyed = isinstance(error, DestroyedError)
                has_ended = (
                    error.code == "box_ended" if isinstance(error, Problem) else isinstance(error, ConnectionError)
                )
                self._cut_short = has_ended or (isinstance(error, OSError) and is_no_room(str(error)))
                return
