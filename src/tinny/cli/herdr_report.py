"""Tell the herdr pane that tinny runs in what its agent is doing. No word from the box goes to herdr."""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable

from tinny.api.box import Box
from tinny.base.problem import Problem
from tinny.base.text import printable, say
from tinny.host.programs import find_program

_LOOK_SECONDS, _ANSWER_SECONDS = 0.5, 3
_IDLE_SECONDS = 30  # without model traffic; most tools take less


def reported(box: Box, agent: str, work: Callable[[], int]) -> int:
    """Do the work, whatever becomes of the reports."""
    pane, ended = _Pane(agent), threading.Event()

    def follow() -> None:
        with contextlib.suppress(Problem):  # the box has ended
            while not ended.wait(_LOOK_SECONDS):
                last = box.model_traffic.last
                pane.report("working" if last and last > max(began, time.time() - _IDLE_SECONDS) else "idle")

    began = time.time()
    pane.report("idle")
    if pane.failure:
        say(f"nothing is reported to herdr: {pane.failure}")
        return work()
    (follower := threading.Thread(target=follow, daemon=True)).start()
    try:
        return work()
    finally:
        ended.set()
        follower.join()
        pane.tell("release-agent")
        if pane.failure:  # said only now, as the terminal was the agent's
            say(f"a report to herdr failed: {pane.failure}")


class _Pane:
    def __init__(self, agent: str) -> None:
        self.failure = ""
        self._agent, self._state = agent, ""
        self._id, self._herdr = os.environ.get("HERDR_PANE_ID", ""), find_program("herdr")

    def report(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self.tell("report-agent", "--state", state)

    def tell(self, verb: str, *more: str) -> None:
        if not self._herdr:
            self.failure = "it is not installed; install it, or unset AGENT_SANDBOX_HERDR"
        elif not self._id or self._id.startswith("-"):
            self.failure = "HERDR_PANE_ID names no pane; set it to one from `herdr pane list`"
        else:
            argv = [self._herdr, "pane", verb, self._id, "--source", "custom:tinny", "--agent", self._agent, *more]
            try:
                subprocess.run(
                    argv, input=b"", capture_output=True, check=True, cwd="/", timeout=_ANSWER_SECONDS, process_group=0
                )
            except subprocess.CalledProcessError as error:
                said = printable(error.stderr.decode(errors="replace").strip()[:200])
                self.failure = f"it answered {said or error.returncode}; check HERDR_PANE_ID with `herdr pane list`"
            except (OSError, subprocess.TimeoutExpired):
                self.failure = "it does not answer; check it with `herdr pane list`"
