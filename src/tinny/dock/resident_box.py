"""A resident's box and the agent in it, from one start to its end."""

from __future__ import annotations

import os
import time

from tinny.api.box import Box
from tinny.base.problem import Problem
from tinny.dock.caps import KEYWORDS, account_of, overriding, own_account
from tinny.dock.drivers.choice import driver_for, speaks_acp
from tinny.dock.drivers.protocol import Setup
from tinny.dock.resident_gate import observe
from tinny.dock.status import IDLE
from tinny.keeper.sweep import sweep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.dock.drivers.protocol import Driver, Event, Ready
    from tinny.dock.manifest import Manifest
    from tinny.dock.resident_board import Board

MARK = "TINNY_RESIDENT"  # in the environment of all that it starts
_EXIT_SECONDS = 2


class Lodging:
    """`open` starts the box and `start_agent` the agent. `close` ends whatever of that there is."""

    def __init__(self, manifest: Manifest, board: Board) -> None:
        self.manifest, self._board = manifest, board
        self._closed = self._started = self._is_ready = False
        try:
            os.chdir(manifest.cwd)  # where the options' paths start
        except OSError as error:
            message = f"cannot enter {manifest.cwd}: {error.strerror}"
            raise Problem("folder_gone", message, fix="put that folder back, or remove the resident") from None
        try:
            options = dict(manifest.box)
            options["acp"] = speaks_acp(manifest.agent)
            options["accounts"] = [*{own_account(manifest.name).name, account_of(manifest).name}]
            options["observer"] = lambda event: observe(board, self.box.quiet_hosts, event)
            options |= {"resident": manifest.name, "team": manifest.team}
            if manifest.draft and not manifest.workspace:
                options["draft"] = manifest.draft
            self.box: Box = Box(manifest.cwd, agent=manifest.agent, workspace=manifest.workspace, **options)
        finally:
            os.chdir("/")
        self.box.spec = self.box.spec.replace(**overriding(manifest))
        if self.box.spec.draft and not manifest.draft:
            self.manifest = manifest.replace(unasked_draft=self.box.spec.draft)
        self.env = {MARK: manifest.name} | ({"TINNY_TEAM": manifest.team} if manifest.team else {})
        self.agent: Driver = driver_for(manifest.agent)(self.box, self._setup(), self._take)

    def _setup(self) -> Setup:
        same = {name: value for name, value in self.manifest.as_dict().items() if name in Setup._fields}
        return Setup(**same, env=tuple(self.env.items()))

    def open(self) -> None:
        board = self._board
        self.box.start(f"dock {self.manifest.name} starts")
        self._started = True
        board.set(exited="", vacating=False, reply=self.agent.answer)
        board.set(base=board.base.replace(**{name: getattr(self.box.spec, name) for name in KEYWORDS}))
        self.box.on_vacate(self._vacate)
        self.box.call_it(self.manifest.name)
        if team := self.manifest.team:
            from tinny.dock.team_post import Post

            self.box.serve("team", Post(self.manifest.name, team).answer)
        self._sweep()  # what a killed process of ours left

    def start_agent(self) -> Ready:
        ready = self.agent.start()
        self._is_ready = True
        for notice in (*self.box.spec.notices, *self.box.notices):
            self._board.log("diagnostic", message=notice)
        return ready

    def close(self) -> None:
        board = self._board
        board.dismiss_questions("the agent is ending")
        self.agent.close()
        if self._started:
            board.wait_until(lambda: board.exited or not self._is_ready, time.time() + _EXIT_SECONDS)
            self._sweep()
        self._closed = True
        self.box.stop()
        board.set(exited="", requests=0, unasked=False, compacting=False, vacating=False)

    def _take(self, event: Event) -> None:
        if not self._closed:
            self._board.take(event)

    def _vacate(self) -> bool:
        """Another command wants the draft. An idle resident gives it up, and has a new box for its next prompt."""
        board = self._board
        with board.changed:
            if board.base.state == IDLE and not (board.unasked or board.compacting):
                board.set(vacating=True)
            return board.vacating

    def _sweep(self) -> None:
        """A shared box outlives the resident, and what that started there must not."""
        if self.manifest.workspace:
            sweep_after(self.manifest.name, self.box)


def sweep_after(name: str, box: Box) -> None:
    try:
        sweep(box.session(), MARK, name)
    except (OSError, Problem):
        pass  # the box has ended
