"""The detached keeper of a shared box. `tinny.keeper.opening` lists what it answers."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Container
from typing import Any

from tinny.base.detaching import detach
from tinny.base.files import read_bytes, read_text, write_atomic
from tinny.base.limits import allow_descriptors
from tinny.base.problem import Problem, as_problem
from tinny.base.text import printable
from tinny.config.workspace import WORKSPACES
from tinny.gate.tabs import GateEvent, Tab, Tabs
from tinny.guest.signals import signal
from tinny.guest.wire import Wire, wire_pair
from tinny.keeper.callers import trace
from tinny.keeper.detached import Detached
from tinny.keeper.holds import Holds
from tinny.keeper.keeper import Keeper
from tinny.keeper.listening import in_background, listen_at, one_heap, serve_calls, trim_memory
from tinny.keeper.opening import (
    JOIN,
    JOIN_STALE,
    OWN_VARIABLE,
    RESTART,
    Joined,
    Opening,
    Report,
    greet,
    in_use,
    plan_open,
    receive,
    send,
    way_to_free,
)
from tinny.keeper.places import Places
from tinny.keeper.presence import Presence, box_file, status_of
from tinny.keeper.run import Run
from tinny.keeper.summary import summarise
from tinny.keeper.visit import FIRST_VISITOR, PRESENCE_LOCK
from tinny.plan.gate import with_token
from tinny.plan.spec import BoxSpec

_DESCRIPTORS = 4096  # each session takes a few
_TELLING_SECONDS = 5
_FAREWELL_SECONDS = 2  # for the sessions of a box that was stopped to fetch their reports


def main() -> None:
    detach(handed=2)
    allow_descriptors(_DESCRIPTORS)
    one_heap()
    presence = Presence(sys.argv[1])
    presence.lock.adopt(PRESENCE_LOCK)
    first = Wire(FIRST_VISITOR)
    spec, opening = receive(first)[1]
    SharedKeeper(presence, spec, opening).serve(first)
    os._exit(0)


class SharedKeeper:
    def __init__(self, presence: Presence, spec: BoxSpec, opening: Opening) -> None:
        self._presence, self._spec, self._opening = presence, spec, opening
        self._keeper: Keeper
        self._detached: Detached
        self._started = threading.Event()
        self._told: set[str] = set()  # git's warnings that a visitor has had
        self._tabs = Tabs(lambda port, source: trace(self._keeper.session, port, source))
        self._defined = _defined(presence.key)
        self._places = Places(spec)
        self.holds = Holds(self._publish)

    def serve(self, first: Wire) -> None:
        """`first` is the visitor who wanted this box."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: in_background(self.holds.end))
        try:
            in_background(serve_calls, listen_at(box_file(self._presence.key, "socket")), self._greet)
            self._keeper = Keeper(self._spec, self._opening.label, shared=True)
        except (Problem, OSError) as error:
            self._presence.close()
            return send(first, "problem", as_problem(error))
        self._keeper.tabs = self._tabs
        self._detached = Detached(self._keeper, self.holds, self._opening.label, self._told)
        self.holds.linger = self._opening.linger
        self.holds.take()
        self._keeper.vacate = self._end_if_idle
        in_background(self._serve_run, first, self._keeper.runs[0], [*self._old_news(), *self._keeper.notices])
        self._started.set()
        self._detached.watch()
        failures = []
        try:
            self._keeper.close()
        except (Problem, OSError) as error:  # the box has ended all the same
            failures.append(str(error))
        self.holds.wait_for_sessions(_FAREWELL_SECONDS)
        news = [*failures, *self._detached.last_news()]
        warnings = (line for outcome in self._keeper.git_outcomes for line in outcome.warnings)
        if news := [*news, *(line for line in warnings if line not in self._told), *self._keeper.set_aside.lines("/")]:
            with contextlib.suppress(OSError):  # a full disk
                write_atomic(box_file(self._presence.key, "news"), "".join(f"{line}\n" for line in news))
        self._presence.close()

    def _old_news(self) -> list[str]:
        """What the last box had to say when nobody was there."""
        if (news := read_text(path := box_file(self._presence.key, "news"))) is None:
            return []
        os.unlink(path)
        return [f"when this box last stopped: {line}" for line in news.splitlines()]

    def _publish(self, sessions: int, stops_at: float | None, working: tuple[str, ...]) -> None:
        with contextlib.suppress(OSError):  # a full disk must not end the sessions
            self._presence.publish(status_of(self._spec, sessions, stops_at).replace(working=working))

    def _greet(self, wire: Wire) -> None:
        with contextlib.suppress(OSError), contextlib.closing(wire):
            greet(wire)
            verb, value, _ = receive(wire)
            self._started.wait()
            try:
                self._end_if_dead()
                if verb == "stop":
                    self._stop(wire, even_if_held=value)
                elif verb == "join":
                    self._join(wire, value)
                else:
                    self._open(wire, value)
            except (Problem, OSError) as error:
                send(wire, "problem", as_problem(error))

    def _stop(self, wire: Wire, *, even_if_held: bool) -> None:
        if not even_if_held:
            self._detached.look()
        with self.holds.turn:
            if even_if_held or self.holds.idle:
                self.holds.end()
            send(wire, "ok", stopping := self.holds.over)
        if stopping:
            threading.Event().wait()  # the caller waits for the hang-up that comes with our end

    def _end_if_dead(self) -> None:
        """Its box may have been killed. The next visitor then starts another."""
        if not self.holds.over and self._keeper.box_is_gone():
            self.holds.end()

    def _end_if_idle(self) -> bool:
        """Another command wants one of the box's drafts."""
        self._detached.look()
        with self.holds.turn:
            if self.holds.idle:
                self.holds.end()
            return self.holds.over

    def _open(self, wire: Wire, wanted: Opening) -> None:
        name, holds, outdated = self._presence.key, self.holds, self._places.outdated()
        plan = functools.partial(plan_open, name, self._opening, wanted, outdated=bool(outdated))
        if not holds.sessions and plan(idle=True) == RESTART:
            self._detached.look()
        with holds.turn:
            working = () if holds.sessions else holds.working
            step = RESTART if holds.over else plan(idle=holds.idle, working=working)
            if step == RESTART:
                holds.end()
                return send(wire, "again")
            self._defined = _defined(name) if step == JOIN else self._defined
            holds.linger = wanted.linger
            holds.take()
        run = self._begin_held(wanted.label)
        if run.unguarded and self._end_for(run):
            return send(wire, "again")
        kept = ["the settings that it started with"] if step == JOIN_STALE else []
        kept += [f"the old {printable(path)}, which has been moved, deleted or replaced" for path in outdated]
        fix = f"to catch up, {way_to_free(name, working)}, and open it again"
        stale = [f"{in_use(name, working)}, so it keeps {what}; {fix}" for what in kept]
        self._serve_run(wire, run, [*stale, *run.notices], outdated)

    def _join(self, wire: Wire, label: str) -> None:
        """For a visitor that has planned no box, which takes longer than an SSH login does.

        It gets the first visitor's box and variables, so only if that one gave no options.
        """
        had_options = self._opening.options or any(each.why == OWN_VARIABLE for each in self._spec.variables)
        has_changed = self._defined != _defined(self._presence.key) or self._places.outdated()
        with self.holds.turn:
            if self.holds.over or had_options or has_changed or not self._opening.sshd:
                return send(wire, "again")
            self.holds.take()
        run = self._begin_held(label)
        if run.unguarded and self._end_for(run):
            return send(wire, "again")
        self._serve_run(wire, run, run.notices)

    def _end_for(self, run: Run) -> bool:
        """If nothing else holds the box. Only a new one can have a path read-only."""
        self._detached.look()
        with self.holds.turn:
            if self.holds.sessions > 1 or self.holds.working:
                return False
            self.holds.end()
        self._detached.keep_news([line for line in run.notices if line != run.unguarded])
        self.holds.release()
        return True

    def _begin_held(self, label: str) -> Run:
        try:
            return self._detached.begin_run(label)
        except BaseException:
            self.holds.release()
            raise

    def _serve_run(self, wire: Wire, run: Run, notices: list[str], outdated: Container[str] = ()) -> None:
        """The caller has taken a hold, which ends here. No command is to start in an `outdated` project."""
        detached, spec = self._detached, self._spec
        variables = {variable.name: variable.value for variable in spec.variables if not variable.per_session}
        tab, roots = self._tabs.open(), tuple(each.root for each in spec.projects if each.root not in outdated)
        with contextlib.suppress(OSError), contextlib.closing(wire):
            try:
                send(wire, "ok", Joined(variables, roots, tuple(notices), tab.token))
                while (request := receive(wire))[0] != "end":
                    try:
                        if request[0] == "ssh":
                            return self._serve_ssh(wire, run, tab, *request[1])
                        if request[0] == "begin":
                            run = detached.begin_run(request[1])
                            send(wire, "ok", (run.notices, run.checkpoints))
                        else:
                            self._answer(wire, *request[:2], run, tab)
                    except Problem as problem:
                        send(wire, "problem", problem)
                report = self._end_run(run, leaving=True)
                # To read a bill, a visitor loads the gate's modules, which takes half as long as a join.
                send(wire, "ok", report.replace(bill=tab.last_bill()) if tab.terms else report)
            finally:
                try:
                    self._tabs.close(tab)
                    detached.end_run(run, leaving=True)  # the visitor may have been killed
                finally:
                    self.holds.release()
        run.kept.clear()
        self._end_if_dead()
        trim_memory()

    def _serve_ssh(self, wire: Wire, run: Run, tab: Tab, folder: str, env: dict[str, str] | None) -> None:
        from tinny.keeper.sshd import serve_ssh

        with contextlib.closing(self._keeper.session()) as session:
            session.env, session.workdir = (env or with_token(session.env, tab.token)) | {"PWD": folder}, folder
            serve_ssh(
                session,
                self._spec,
                lambda connection: send(wire, "ok", descriptors=[connection]),
                self._keeper.sync_git,
            )
        self._detached.end_run(run, leaving=True)
        self._detached.keep_news([f"after an SSH connection: {line}" for line in run.set_aside.lines("/")])

    def _end_run(self, run: Run, *, leaving: bool) -> Report:
        self._detached.end_run(run, leaving=leaving)
        summaries = summarise(run)
        if self.holds.over:
            first = next(iter(summaries))
            summaries[first] = summaries[first].replace(stopped=True)
        report = Report(self._keeper.blocked, run.git_since(run.git_after), summaries)
        self._told.update(line for outcome in report.git for line in outcome.warnings)
        return report

    def _answer(self, wire: Wire, verb: str, value: Any, run: Run, tab: Tab) -> None:
        if verb == "tab":
            events, theirs = wire_pair()
            with contextlib.closing(Wire(theirs)):
                tab.agree(value, _Teller(events))
                return send(wire, "ok", descriptors=[theirs])
        if verb in ("bill", "traffic"):
            return send(wire, "ok", tab.bill if verb == "bill" else self._keeper.model_traffic)
        if verb == "session":
            with contextlib.closing(self._keeper.session()) as session:
                return send(wire, "ok", descriptors=[session.fileno()])
        if verb == "rest":
            return send(wire, "ok", self._end_run(run, leaving=False))
        if verb == "ssh-agent":
            if self._keeper.ssh_agent:
                self._keeper.ssh_agent.offer(value)
            return send(wire, "ok")
        if verb == "sync":
            self._keeper.sync_git()
            return send(wire, "ok")
        send(wire, "ok", Report(self._keeper.blocked, run.git_since(self._keeper.git_outcomes)))


def _defined(name: str) -> list[bytes | None]:
    """What a workspace's file says now."""
    return [read_bytes(path) for path in WORKSPACES.files().get(name, ())]


class _Teller:
    """Hands the gate's events to a visitor. One that has stopped reading holds the gate up only once."""

    def __init__(self, wire: Wire) -> None:
        self._wire, self._turn = wire, threading.Lock()
        wire.socket.settimeout(_TELLING_SECONDS)

    def __call__(self, event: GateEvent) -> None:
        with self._turn:
            try:
                send(self._wire, "event", event)
            except OSError:
                self._wire.close()

    def __del__(self) -> None:
        self._wire.close()
