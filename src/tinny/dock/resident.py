"""A resident's life: start, work through the queue, stay on, start again what dies, and stop."""

from __future__ import annotations

import os
import time

from tinny.base.problem import Problem, as_problem
from tinny.dock import manifest as manifests
from tinny.dock import prompts, status
from tinny.dock.caps import check_price, reached
from tinny.dock.drivers.choice import speaks_acp
from tinny.dock.manifest import Manifest
from tinny.dock.names import exists
from tinny.dock.power import already_exists
from tinny.dock.recovery import drop_queue, report_interrupted
from tinny.dock.resident_board import Board
from tinny.dock.resident_box import Lodging
from tinny.dock.resident_gate import stop_at
from tinny.dock.resident_line import Line
from tinny.dock.resident_watch import Cut, supervise
from tinny.dock.resident_work import Work, end_run, label_of
from tinny.guest.signals import signal
from tinny.keeper.listening import in_background, one_heap, trim_memory
from tinny.keeper.opening import send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.gate.spend import Reached
    from tinny.guest.wire import Wire

MAX_RESTARTS, RESTART_WINDOW_SECONDS = 5, 600
_START_SECONDS = 120  # for the agent, which may be installing packages
_DRAFT_LOOK_SECONDS = 1
_NEW_DAY_SECONDS = 1  # the date is read from a coarser clock, by which it is still yesterday at midnight


class _Compaction:
    def __init__(self, instructions: str) -> None:
        self.instructions, self.is_done = instructions, False
        self.problem: Problem | None = None


class Resident:
    """Its caller holds the life's lock. `first` is whoever started it, and is told how the start went."""

    def __init__(self, name: str, first: Wire) -> None:
        self.board = Board(name)
        self.is_ready = self.is_opening = self.is_over = self.drops_queue = False
        self._name, self._first = name, first
        self._manifest: Manifest
        self._lodging: Lodging | None = None
        self._compaction: _Compaction | None = None
        self._deaths: list[float] = []

    def live(self, new: dict[str, Any] | None) -> None:
        """`new` has the fields of a resident that is to be created."""
        board, problem = self.board, None
        if new and exists(self._name):
            return self._tell_first("problem", already_exists(self._name))
        board.set(base=board.base.replace(model=status.read_status(self._name).model))  # in case it gets no further
        line = Line(self)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # as at a shutdown, so the queue is kept
            signal.signal(number, lambda *_: in_background(lambda: board.set(stopping="the agent was told to end")))
        try:
            board.log("spawned", pid=os.getpid())
            self._manifest = Manifest(**new) if new else manifests.load(self._name)
            report_interrupted(self._name, "the agent's process ended while it ran")
            self._cap()
            if not board.stopping:
                self._open()
                self._serve()
        except Cut as cut:
            problem = Problem("resident_stopped", cut.reason, fix="start it again")
        except (OSError, Problem) as error:
            problem = as_problem(error)
        finally:
            self._end(problem)
            line.flush()

    def compact(self, instructions: str) -> None:
        """From another thread."""
        board = self.board
        with board.changed:
            is_idle = board.base.state == status.IDLE and not (board.unasked or self._compaction)
            if not is_idle or prompts.count_pending(self._name):
                raise Problem("resident_busy", f"agent {self._name} is not idle", fix="wait for its prompts to end")
            self._compaction = compaction = _Compaction(instructions)
            board.set(rung=True)
            board.changed.wait_for(lambda: compaction.is_done or self.is_over)
        if compaction.problem or not compaction.is_done:
            raise compaction.problem or Problem("resident_off", "the agent has stopped", fix="compact it again")

    def ring(self) -> None:
        """From another thread: the queue or the caps may have changed."""
        if lodging := self._lodging:
            lodging.box.reread_caps()
        self.board.set(rung=True)

    def _serve(self) -> None:
        board = self.board
        while not board.stopping:
            with board.changed:  # an abort that came too late must not cut the next start or compaction short
                board.set(rung=False, aborting=board.aborting if board.unasked else "")
            if board.exited and self._lodging:
                self._restart(board.exited)
            elif board.vacating:
                self._close()
            elif board.unasked and self._lodging:
                self._follow_unasked(self._lodging)
            elif self._compaction:
                self._compact(self._compaction)
            elif prompt := next(prompts.pending(self._name), None):
                self._work(prompt)
            else:
                self._rest()

    def _rest(self, until: float | None = None) -> None:
        board = self.board
        if board.base.state != status.IDLE:
            board.show(status.IDLE)
        trim_memory()
        board.wait_until(lambda: board.rung or board.stopping or board.exited or board.vacating or board.unasked, until)

    def _cap(self) -> Reached | None:
        """The one that is reached. Any but a daily one stops the resident."""
        if (cap := reached(self._manifest)) and not cap.lifts_at:
            stop_at(self.board, cap)
        return cap

    def _open(self) -> Lodging:
        board = self.board
        lodging = self._lodging = Lodging(self._manifest, board)
        self._manifest = lodging.manifest
        self.is_opening = True  # a box may wait minutes for its image or its node, and has nothing to lose yet
        try:
            lodging.open()
        finally:
            self.is_opening = False
        one_heap()
        ready = supervise(board, lodging.start_agent, lodging.agent.close, limit=_START_SECONDS)
        if not self.is_ready:
            check_price(self._manifest, ready.model, lodging.box.acp if speaks_acp(self._manifest.agent) else None)
        session = ready.session or self._manifest.session
        if not exists(self._name):
            manifests.save(self._manifest.replace(session=session))
        elif session != self._manifest.session or self._manifest.unasked_draft:
            manifests.update(self._name, session=session, unasked_draft=self._manifest.unasked_draft)
        self._manifest = self._manifest.replace(session=session)
        board.set(base=board.base.replace(model=ready.model or self._manifest.model, thinking=self._manifest.thinking))
        if not self.is_ready:
            self.is_ready = True
            board.show(status.RUNNING if prompts.count_pending(self._name) else status.IDLE)
            self._tell_first("ok")
        end_run(lodging, board)
        return lodging

    def _lodged(self) -> Lodging | None:
        """A box for the next piece of work. None means that the loop is to look again."""
        board = self.board
        with board.changed:
            if board.vacating:
                return None
            if board.base.state != status.WAITING:
                board.show(status.RUNNING)
        try:
            return self._lodging or self._open()
        except (OSError, Problem) as error:
            self._close()
            if (problem := as_problem(error)).code == "draft_in_use":
                board.show(status.WAITING, f"the draft {self._manifest.draft} is in use")
                self._pause(_DRAFT_LOOK_SECONDS)
            else:
                self._count_death(problem.message)
            return None

    def _restart(self, reason: str) -> None:
        """The agent has died, perhaps with its box. Either way a new box is the one state that is known."""
        self.board.show(status.STARTING, reason)
        self._close()
        self._count_death(reason)
        if not (self._manifest.workspace or self.board.stopping):  # a workspace may have been stopped on purpose
            self._lodged()

    def _count_death(self, reason: str) -> None:
        now = time.monotonic()
        self._deaths = [*(moment for moment in self._deaths if moment > now - RESTART_WINDOW_SECONDS), now]
        if len(self._deaths) > MAX_RESTARTS:
            message = f"it was restarted {MAX_RESTARTS} times in a short while; the last time: {reason}"
            raise Problem("resident_keeps_dying", message, fix=f"mend that, and run `tinny dock start {self._name}`")
        self.board.log("restarting", reason=reason)
        self._pause(0.05 * 3 ** (len(self._deaths) - 1))

    def _pause(self, seconds: float) -> None:
        self.board.wait_until(lambda: self.board.stopping, time.time() + seconds)

    def _begin_run(self, lodging: Lodging, label: str) -> int | None:
        """Its checkpoint. If it takes a new box, the board says so."""
        try:
            notices, checkpoint = lodging.box.begin_run(label)
        except Problem as problem:
            if problem.code not in ("box_ended", "box_outdated"):
                raise
            self.board.set(exited=problem.message)
            return None
        for notice in notices:
            self.board.log("diagnostic", message=notice)
        return checkpoint

    def _work(self, prompt: prompts.Prompt) -> None:
        """A prompt that could not ask the model once stays in the queue."""
        if (cap := self._cap()) and cap.lifts_at:
            self.board.hold(resumes := cap.lifts_at + _NEW_DAY_SECONDS, cap.reason)
            self._rest(resumes)
            self.board.set(resumes=0.0)
        elif not cap and (lodging := self._lodged()):
            checkpoint = self._begin_run(lodging, label_of(self._name, prompt))
            if not (self.board.exited or self.board.stopping):
                Work(lodging, self.board, prompt).carry_out(checkpoint)

    def _follow_unasked(self, lodging: Lodging) -> None:
        """An extension has started a run. Its checkpoint is a moment late, but ahead of the model's first reply."""
        board = self.board

        def settle() -> None:
            with board.changed:
                board.changed.wait_for(lambda: not board.unasked)

        self._begin_run(lodging, f"dock {self._name}: a run that an extension started")
        if not board.exited:
            try:
                supervise(board, settle, lodging.agent.abort)
            except Cut as cut:
                board.log("diagnostic", message=f"a run that an extension started has ended: {cut.reason}")
            end_run(lodging, board)

    def _compact(self, compaction: _Compaction) -> None:
        if lodging := self._lodged():
            self.board.show(status.COMPACTING)
            try:
                supervise(self.board, lambda: lodging.agent.compact(compaction.instructions), lodging.agent.abort)
            except Cut as cut:
                compaction.problem = Problem("compact_cancelled", cut.reason, fix="compact it again")
            except Problem as problem:
                compaction.problem = problem
            compaction.is_done, self._compaction = True, None
            self.board.show(status.IDLE)

    def _close(self) -> None:
        lodging, self._lodging = self._lodging, None
        if lodging:
            lodging.close()

    def _end(self, problem: Problem | None) -> None:
        board = self.board
        failed = not board.stopping
        reason = (str(problem) if problem else "a fault in tinny") if failed else str(board.capped or "") or None
        board.set(stopping=board.stopping or "the agent has failed", resumes=0.0)
        try:
            self._close()
            if self.drops_queue:
                drop_queue(self._name)
            report_interrupted(self._name, reason or board.stopping)
            if self.is_ready and (workspace := self._manifest.workspace):
                from tinny.keeper.stopping import stop_box

                stop_box(workspace, even_if_held=False)
        except (OSError, Problem) as error:  # as on a full disk: its next start closes the records
            problem = problem or as_problem(error)
        finally:
            self.is_over = True
            board.log(state := status.FAILED if failed else status.STOPPED, reason=reason)
            board.set(base=board.base.replace(pid=None, at_cap=bool(board.capped)))
            board.show(state, reason)
            if cap := board.capped:
                whose = f"--team {team}" if (team := self._manifest.team) else self._name
                problem = Problem("cap_reached", cap.reason, fix=f"{cap.fix}, with `tinny dock set {whose}`")
            if problem:
                self._tell_first("problem", problem)

    def _tell_first(self, verb: str, value: object = None) -> None:
        try:
            send(self._first, verb, value)
        except OSError:
            pass  # it has been told, or has gone
        if verb == "ok":
            self._first.close()
