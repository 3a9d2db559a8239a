"""Start or join a shared box, and hold it for the length of one run."""

from __future__ import annotations

import _thread
import os
import time

from tinny.base.detaching import spawn_detached
from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.guest.wire import Wire, wire_pair
from tinny.keeper.opening import GREETING_SECONDS, Joined, Opening, Report, join, landing, receive, send
from tinny.keeper.presence import Presence, box_file, status_of
from tinny.keeper.session import Session
from tinny.plan.gate import with_token
from tinny.plan.spec import WORKSPACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tinny.gate.tabs import Bill, GateEvent, Terms, Traffic
    from tinny.keeper.summary import Summary
    from tinny.plan.spec import BoxSpec
    from tinny.work.git.outcome import GitOutcome

PRESENCE_LOCK, FIRST_VISITOR = 3, 4  # descriptors that a keeper is started with
RETRY_SECONDS = 0.01


class Visit:
    """It has what `tinny.Box` uses of a `Keeper`. `key` names the box, and `spec` is used only if that must start.

    A keeper that is started finds its secrets in `environ`. Commands run in `folder`, if the box has it.
    """

    def __init__(self, key: str, spec: BoxSpec, opening: Opening, environ: dict[str, str], folder: str) -> None:
        self._key, self._asking = key, _thread.allocate_lock()
        self._last: Report | None = None
        self._wire, joined = _enter(key, spec, opening, environ)
        self.notices = list(joined.notices)
        self.workdir = landing(folder, joined.folders)
        if self.workdir != folder and any(is_within(folder, project.root) for project in spec.projects):
            self.workdir = WORKSPACE  # what is meant for this project must not run in another
            self.notices.append(f"{printable(folder)} is not in the box yet, so this starts in {WORKSPACE}")
        own = {variable.name: variable.value for variable in spec.variables if variable.per_session}
        self._env = {variable.name: variable.value for variable in spec.variables} | joined.variables | own
        self._env["PWD"] = self.workdir
        self._env = with_token(self._env, joined.token)
        self._roots = [project.root for project in spec.checkpointed]
        if spec.ssh_agent:
            self._ask("ssh-agent", spec.ssh_agent)

    def session(self) -> Session:
        return Session(self._ask("session")[1][0], self._env, self.workdir)

    def hand_to_ssh(self) -> int:
        """A connection to an sshd in the box. The run is now that connection's, and ends with it."""
        try:
            return self._ask("ssh", (self.workdir, self._env))[1][0]
        finally:
            self._wire.close()

    def sync_git(self) -> None:
        self._ask("sync")

    def open_tab(self, terms: Terms, observer: Callable[[GateEvent], object]) -> None:
        def listen(events: Wire) -> None:
            try:
                while True:
                    observer(receive(events)[1])
            except OSError:
                pass  # the run has ended
            finally:
                events.close()

        _thread.start_new_thread(listen, (Wire(self._ask("tab", terms)[1][0]),))

    @property
    def bill(self) -> Bill:
        bill: Bill = self._last.bill if self._last and self._last.bill else self._ask("bill")[0]
        return bill

    @property
    def model_traffic(self) -> Traffic:
        traffic: Traffic = self._ask("traffic")[0]
        return traffic

    @property
    def blocked(self) -> list[str]:
        return self._report().blocked

    @property
    def git_outcomes(self) -> list[GitOutcome]:
        return self._report().git

    @property
    def summaries(self) -> dict[str, Summary]:
        return self._report().summaries or {}

    def next_run(self, label: str) -> tuple[list[str], dict[str, int]]:
        notices, checkpoints = self._ask("begin", label)[0]
        return notices, checkpoints

    def rest(self) -> dict[str, Summary]:
        report: Report = self._ask("rest")[0]
        return report.summaries or {}

    def close(self) -> None:
        """End the run. The box stays, for other visitors or for its countdown."""
        if self._last:
            return
        try:
            self._last = self._ask("end")[0]
            self._wire.socket.recv(1)  # the keeper hangs up once the session no longer counts
        except (Problem, OSError):
            from tinny.keeper.summary import Summary

            unknown = Summary(unknown="the box's keeper has gone; `tinny diff` and `tinny undo` still work")
            self._last = self._last or Report([], [], {self._roots[0]: unknown})
        finally:
            self._wire.close()

    def _report(self) -> Report:
        report: Report = self._last or self._ask("report")[0]
        return report

    def _ask(self, verb: str, value: object = None) -> tuple[Any, list[int]]:
        try:
            with self._asking:
                send(self._wire, verb, value)
                return receive(self._wire)[1:]
        except OSError:
            raise Problem("box_ended", f"the box of {self._key} has ended", fix="open it again") from None


def no_answer(key: str) -> Problem:
    message = f"the state of {key} is unknown: it has a keeper, which does not answer"
    return Problem("state_unknown", message, fix=f"try again, or run `tinny stop --force {key}`")


def _enter(key: str, spec: BoxSpec, opening: Opening, environ: dict[str, str]) -> tuple[Wire, Joined]:
    deadline = time.monotonic() + GREETING_SECONDS
    while True:
        try:
            if entered := join(key, "open", opening):
                return entered
            deadline = time.monotonic() + GREETING_SECONDS
        except OSError:
            if (presence := Presence(key)).claim(status_of(spec)):
                return _start(presence, spec, opening, environ)
            if time.monotonic() > deadline:
                raise no_answer(key) from None
        time.sleep(RETRY_SECONDS)


def _start(presence: Presence, spec: BoxSpec, opening: Opening, environ: dict[str, str]) -> tuple[Wire, Joined]:
    """The keeper is handed the lock, so there is no moment at which a second could start."""
    wire, theirs = wire_pair()
    log = box_file(presence.key, "log")
    handed = {PRESENCE_LOCK: presence.lock.fileno(), FIRST_VISITOR: theirs}
    try:
        try:
            spawn_detached("tinny.keeper.shared", presence.key, handed, environ, log, append=False)
        finally:
            os.close(theirs)
            presence.lock.release()
        send(wire, "start", (spec, opening))
        return wire, receive(wire)[1]
    except BaseException as error:
        wire.close()
        if isinstance(error, ConnectionError):
            raise Problem("keeper_failed", f"the keeper of {presence.key} has ended", fix=f"see {log}") from None
        raise
