"""Look after what a shared box does between visitors' runs: hold it for a working agent, and checkpoint the work."""

from __future__ import annotations

import contextlib
import threading
import time

from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.keeper.at_work import TOOL_SECONDS, Leftovers, read_leftovers, who_works
from tinny.keeper.capture import capture_own
from tinny.keeper.holds import Holds
from tinny.keeper.keeper import Keeper
from tinny.keeper.run import Run
from tinny.keeper.summary import summarise
from tinny.keeper.summary_lines import summary_lines
from tinny.plan.spec import guest_command

_MULTIPLEXERS = ("tmux", "herdr")
_LOOK_SECONDS, _ANSWER_SECONDS, _MAX_ANSWER = 2, 5, 1 << 20


class Detached:
    """Visitors' runs begin and end through this. Its own overlaps the one before and the one after, leaving no gap.

    It has none for a mere background process, so that what the user edits meanwhile is not taken for the box's work.
    """

    def __init__(self, keeper: Keeper, holds: Holds, first_label: str, told: set[str]) -> None:
        """`told` are git's warnings that a visitor has had."""
        self._keeper, self._holds, self._told = keeper, holds, told
        self._turn = threading.Lock()
        self._run: Run | None = None
        self._news: list[str] = []
        self._had_multiplexer = first_label in _MULTIPLEXERS

    def begin_run(self, label: str) -> Run:
        with self._turn:
            self._had_multiplexer |= label in _MULTIPLEXERS
            run = self._keeper.begin_run(label)
            self._end_own()
            run.notices += self._news
            self._news = []
            return run

    def end_run(self, run: Run, *, leaving: bool) -> None:
        with self._turn:
            if self._keeper.runs == [run] and self._is_likely():
                self._look(ending=run, attended=self._holds.sessions > leaving)
            self._keeper.end_run(run)

    def keep_news(self, lines: list[str]) -> None:
        """For the next visitor, from a run that had nobody to tell."""
        with self._turn:
            self._news += lines

    def look(self) -> None:
        """Bring the holds up to date, before a decision to stop the box."""
        with self._turn:
            self._look(ending=None, attended=self._holds.sessions > 0)

    def watch(self) -> None:
        """Return when the box is to stop."""
        seen = 0
        while self._holds.wait_unattended(_LOOK_SECONDS):
            is_due, visits = self._holds.is_due, self._holds.visits
            if is_due or visits != seen or self._is_likely():
                self.look()
            seen = visits
            if is_due:
                self._holds.end_if_due()

    def last_news(self) -> list[str]:
        """Once the box has ended, and every run with it."""
        with self._turn:
            self._end_own()
            return self._news

    def _is_likely(self) -> bool:
        """Asking the box takes a process, which most sessions are spared."""
        quiet_for = self._quiet_for()
        recent = quiet_for is not None and quiet_for < TOOL_SECONDS
        return recent or self._had_multiplexer or bool(self._run or self._holds.working)

    def _quiet_for(self) -> float | None:
        last = self._keeper.model_traffic.last
        return None if last is None else max(0, time.time() - last)

    def _look(self, ending: Run | None, *, attended: bool) -> None:
        """An idle resident attends a box without a run, and its agent is no reason for one."""
        if self._holds.over:
            return
        left = self._leftovers()
        self._had_multiplexer |= left.multiplexer
        working = who_works(left, self._quiet_for())
        self._holds.set_working(working)
        if not (left.multiplexer or (working and not attended)):
            if left.youngest is None:
                self._end_own()
        elif all(run is ending for run in self._keeper.runs):
            try:
                self._run = self._keeper.begin_run(f"detached from {self._keeper.spec.workspace}")
            except (Problem, OSError) as error:
                if (line := f"while detached, work was in no checkpoint of its own: {error}") not in self._news:
                    self._news.append(line)

    def _leftovers(self) -> Leftovers:
        with contextlib.suppress(Problem, OSError):
            said = capture_own(self._keeper.session(), guest_command("leftovers"), _ANSWER_SECONDS, _MAX_ANSWER)
            return read_leftovers(said.stdout)
        return Leftovers(multiplexer=self._had_multiplexer)

    def _end_own(self) -> None:
        run, self._run = self._run, None
        if run is None:
            return
        try:
            self._keeper.end_run(run)
        except (Problem, OSError) as error:
            self._news.append(f"while detached: {error}")
        summaries = summarise(run)
        for root, summary in summaries.items():
            where = f", in {printable(root)}" if len(summaries) > 1 else ""
            self._news += [f"while detached{where}: {line}" for line in summary_lines(summary, root, root)]
            self._told.update(line for outcome in summary.git for line in outcome.warnings)
