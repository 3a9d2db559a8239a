"""Start a box, serve it and end it."""

from __future__ import annotations

import _thread
import os

from tinny.backends.choice import backend_named, carries_files, notices_of
from tinny.base.files import make_folder
from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.gate.trust import trust_folder
from tinny.guest.wire import Wire
from tinny.host.writable import note_writable
from tinny.keeper.clock import clock_notices
from tinny.keeper.presence import Presence, status_of
from tinny.keeper.run import Run
from tinny.plan.spec import CA_FOLDER, GATE_PORT, BoxSpec, Mount
from tinny.work.git.store import has_leftovers
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.set_aside import Duty, SetAside, writable_roots
from tinny.work.view import GitViews

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from contextlib import AbstractContextManager

    from tinny.gate.gate import Gate
    from tinny.gate.services import Service
    from tinny.gate.ssh_agent import AgentFilter
    from tinny.gate.tabs import Bill, GateEvent, Tabs, Terms, Traffic
    from tinny.host.git import Repository
    from tinny.keeper.capture import Completed
    from tinny.keeper.carried import CarriedFiles
    from tinny.keeper.git_session import GitSession
    from tinny.keeper.publishing import Publishing
    from tinny.keeper.session import Session
    from tinny.keeper.summary import Summary
    from tinny.work.drafts.opening import OpenDraft
    from tinny.work.git.outcome import GitOutcome


class Keeper:
    """The box starts with one run, for `label`. A `shared` one outlives its runs, and its caller lists it."""

    def __init__(self, spec: BoxSpec, label: str, *, shared: bool = False) -> None:
        self.spec, self.workdir = spec, spec.workdir
        self.runs: list[Run] = []  # those that `end_run` has not ended
        self.set_aside = SetAside()  # at the end of a shared box, beyond what its runs did
        self.name: str | None = None  # by which `tinny ports` finds the box
        self.notices: list[str] = []
        self.services: dict[str, Service] = {}  # what the box can call, by name
        self.ssh_agent: AgentFilter | None = None
        self.tabs: Tabs | None = None  # set before the first command, if at all
        self.vacate: Callable[[], bool] = lambda: False  # another wants the draft: will the box end soon?
        self._shared, self._label = shared, label
        self._turn = _thread.allocate_lock()  # to begin or end a run, or the box
        self._endings: list[Callable[[], object]] = []  # what `close` calls, last first
        self._exchanges: list[Callable[[], object]] = []  # of conversations and logins with the host
        self._publishing: Publishing | None = None
        self._making_publisher = _thread.allocate_lock()
        self._duty: Duty | None = None
        self._drafts: list[OpenDraft] = []
        self._carried: CarriedFiles | None = None
        self._summaries: dict[str, Summary] | None = None
        self._views: GitViews | None = None
        self._git: GitSession | None = None
        self._last_run: dict[str, int] = {}  # its checkpoints, while no run is going
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        """Each step adds to `_endings` what undoes it."""
        start_box = backend_named(self.spec.backend)
        self._prepare_home()
        spec, views = self._guard_projects()
        if spec.kept_in_home:
            from tinny.keeper.furnishing import take_saved_state

            take_saved_state(spec)
        trust = Mount(trust_folder(), CA_FOLDER)
        self._box = start_box(spec.replace(mounts=(*spec.mounts, *views.mounts, trust)))
        self._endings.append(self._box.stop)
        self._while_booting(views)
        self._box.wait_ready()
        self._move_in(spec, views)
        self._open_doors(spec)

    def _prepare_home(self) -> None:
        """Say that the box runs, and fetch the installs, conversations and logins that it is to have."""
        spec = self.spec
        if spec.draft and not self._shared and carries_files(spec.backend):
            from tinny.keeper.vacant_home import in_vacant_home

            spec, lock = in_vacant_home(spec)
            self.spec = spec
            self._endings.append(lock.release)
        if not self._shared:
            (presence := Presence()).claim(status_of(spec))
            self._endings.append(presence.close)
        make_folder(spec.home)
        self._endings += [install.hold().release for install in spec.installs]
        if spec.session_copies:
            from tinny.work.pi_sessions import exchange_all

            exchange_all(spec.session_copies)
            self._exchanges.append(lambda: exchange_all(spec.session_copies))
            self._endings.append(self._exchanges[-1])
        if spec.logins:
            from tinny.work.logins import OpenLogins

            logins = OpenLogins(spec.logins, spec.home)
            self._endings.append(logins.close)
            self._exchanges.append(logins.exchange)

    def _guard_projects(self) -> tuple[BoxSpec, GitViews]:
        """Begin the first run. The spec gains the drafts, and the mounts that protect what no checkpoint holds."""
        spec = self.spec
        for mount in spec.mounts:
            if mount.writable:
                note_writable(mount.source)
        self._recover(spec)
        if spec.draft:
            spec = self._open_drafts(spec, spec.draft)
        self.runs.append(run := Run(spec, self._label, self._checkpoints()))
        self._run_spec, self._guarded = spec, {path for kept in run.kept.values() for path in kept.unsaved}
        self._endings.append(self._end_all)
        self._duty = Duty(writable_roots(spec)) if self._shared else None
        self.notices += [notice for kept in run.kept.values() for notice in kept.notices()]
        spec = spec.replace(mounts=(*spec.mounts, *(mount for kept in run.kept.values() for mount in kept.mounts())))
        views = self._views = GitViews(spec, run.work_trees, [each.draft for each in self._drafts])
        self._endings.append(views.close)
        return spec, views

    def _while_booting(self, views: GitViews) -> None:
        """The box boots on another core, so this costs no time, and also loads what will be needed later."""
        from tinny.keeper import attach, session, summary  # noqa: F401
        from tinny.keeper.control import ControlSocket
        from tinny.keeper.doorbell import Doorbell
        from tinny.keeper.gateway import Gateway
        from tinny.work import git_search  # noqa: F401
        from tinny.work.git import follower  # noqa: F401

        views.seed()
        self._control = ControlSocket()
        self._doorbell = Doorbell()
        self._gateway = Gateway(self.spec, self._box, self._doorbell, self._make_gate)
        self._endings += [self._withdraw_ports, self._control.close, self._gateway.close, self._doorbell.close]

    def _move_in(self, spec: BoxSpec, views: GitViews) -> None:
        """Fill the running box's home, and begin to follow its files and commits."""
        if carries_files(spec.backend):
            from tinny.keeper.carried import CarriedFiles

            self._carried = CarriedFiles(self._box)  # type: ignore[arg-type]
            self._endings.append(self._carried.close)
        try:
            if spec.image:
                from tinny.keeper.furnishing import furnish

                furnish(self._box, spec, self.session)
            self._box.plant(spec.seeds)
        except OSError as error:
            fix = f"repair or remove that path; the box's home is {spec.home}"
            raise Problem("home_damaged", f"cannot prepare the box's home: {error}", fix=fix) from None
        views.follow(self._run_for_git, self._halt, self._owning)
        self._endings += [self._close_git, views.finish, self._fetch_last]
        self.notices += notices_of(spec.backend) + clock_notices(self._box.clock_lag())

    def _open_doors(self, spec: BoxSpec) -> None:
        """The gate, the published ports, the control socket and the SSH agent."""
        self._gateway.listen(GATE_PORT)
        self._gateway.reload()
        for ports in spec.publish:
            way = "in the workspace's `publish` or with" if spec.workspace else "with"
            fix = f"choose another port on the host, {way} --publish HOST_PORT:{ports.box_port}"
            self._publisher().publish(ports, fix)
        self._doorbell.on_call(self._control.listener.fileno(), self._answer_control)
        if spec.ssh_agent is not None:
            from tinny.keeper.ssh_agent import forward_agent

            self.ssh_agent = forward_agent(spec.ssh_agent, self.session(), self.services)

    def _publisher(self) -> Publishing:
        with self._making_publisher:
            if self._publishing is None:
                from tinny.keeper.publishing import Publishing

                taken = self._gateway.ports
                self._publishing = Publishing(self.spec, self._label, self._box.dial, self.session, taken)
            return self._publishing

    def _withdraw_ports(self) -> None:
        if self._publishing:
            self._publishing.close()

    def _open_drafts(self, spec: BoxSpec, name: str) -> BoxSpec:
        from tinny.keeper.vacating import claim_draft
        from tinny.work.drafts.opening import OpenDraft

        for project in spec.projects:
            opened = OpenDraft(spec, project, name, claim_draft(project.state, name, "start a box on"))
            self._drafts.append(opened)
            self._endings.append(opened.close)
            if spec.draft_is_unasked:
                self._endings.append(self._remove_empty_drafts)
            self.notices += opened.notices
            spec = opened.spec
        self._recover(spec)
        return spec

    def _remove_empty_drafts(self) -> None:
        """A summary needs its draft, so it is made first."""
        if self._summaries is None:
            self._summaries = self.summaries if self.runs else {}
            for opened in self._drafts:
                stays, root = not opened.remove_if_empty(), opened.draft.root
                if root in self._summaries:
                    self._summaries[root] = self._summaries[root].replace(draft_stays=stays)

    def _checkpoints(self) -> dict[str, Checkpoints]:
        return {each.draft.root: each.checkpoints() for each in self._drafts}

    def _fetch_last(self) -> None:
        if self._carried:
            self._carried.fetch_last()
            self._carried.report_to(self.runs)

    def _recover(self, spec: BoxSpec) -> None:
        for state in (project.state for project in spec.projects if has_leftovers(project.state)):
            from tinny.keeper.recovery import recover_views

            self.notices += [line for each in recover_views(spec.replace(state=state)) for line in each.warnings]

    def sync_git(self) -> None:
        """Where files are carried, this brings them into step too: a view shows a change only once it is back."""
        if self._carried:
            self._carried.fetch()
            self._carried.send()
        if self._views:
            self._views.sync()

    @property
    def git_outcomes(self) -> list[GitOutcome]:
        return self._views.outcomes if self._views else []

    def begin_run(self, label: str) -> Run:
        """Take checkpoints in the running box. Any thread may call this, and `end_run`."""
        with self._turn:
            if not self._endings:
                raise Problem("box_ended", "the box has been stopped", fix="open it again")
            self.sync_git()
            run = Run(self._run_spec, label, self._checkpoints(), shared=self._shared)
            run.git_before = self.git_outcomes
            run.notices += clock_notices(self._box.clock_lag())
            if unsaved := sorted({path for kept in run.kept.values() for path in kept.unsaved} - self._guarded):
                named = printable(unsaved[0]) + (" and more" if unsaved[1:] else "")
                run.unguarded = f"in no checkpoint, and writable until the box restarts: {named}"
                run.notices.append(run.unguarded)
            if self._gateway.gate and not self.runs:
                self._gateway.gate.forget_blocked()
            self.runs.append(run)
            self._rest_git({})
            self._exchange()
            return run

    def end_run(self, run: Run) -> None:
        """The box goes on."""
        with self._turn:
            if self._endings and run in self.runs:
                self._duty = self._duty or Duty(writable_roots(self._run_spec))  # for what it does between runs
                self.runs.remove(run)
                try:
                    self.sync_git()
                    self._exchange()
                finally:
                    if self._carried:
                        self._carried.report_to([run])
                    self._rest_git({} if self.runs else run.checkpoints)
                    run.end(self.git_outcomes)

    def _rest_git(self, last_run: dict[str, int]) -> None:
        """Afterwards no round is under way that takes a run to be going when none is."""
        self._last_run = last_run
        if self._views:
            self._views.rest(not self.runs)

    def _owning(self, repository: Repository) -> AbstractContextManager[None] | None:
        """For what comes back between runs: it found no room before, or a process that outlived its run made it."""
        for project in self._run_spec.checkpointed:
            if (number := self._last_run.get(project.root)) and is_within(repository.work_tree, project.root):
                from tinny.work.saved.late_git import owning_late_git

                own = Checkpoints(project.root, project.repository, project.state)
                return owning_late_git(self._checkpoints().get(project.root, own), number)
        return None

    def next_run(self, label: str) -> tuple[list[str], dict[str, int]]:
        """For the one user of a box that is not shared, after `rest`: the run's notices and checkpoints."""
        run = self.begin_run(label)
        if run.unguarded:
            raise Problem("box_outdated", run.unguarded, fix="start a new box, which has it read-only")
        return run.notices, run.checkpoints

    def rest(self) -> dict[str, Summary]:
        from tinny.keeper.summary import summarise

        self.end_run(run := self.runs[0])
        return summarise(run)

    def _exchange(self) -> None:
        """A run has begun or ended in the running box."""
        for exchange in self._exchanges:
            exchange()
        if self._carried:
            self._carried.rest(not self.runs)
            if self.runs and self._exchanges:
                self._carried.send()

    def _end_all(self) -> None:
        git = self.git_outcomes
        for run in self.runs:
            run.end(git, self._recover_own)
        if self._duty:
            self._recover_own()

    def _recover_own(self) -> list[GitOutcome]:
        """For what had to wait until the box was gone and its repositories were harmless."""
        duty, self._duty = self._duty, None
        if duty:
            duty.close()
            self.set_aside = duty.done
        if self._views and self._views.left_behind and not self._views.late:
            from tinny.keeper.recovery import recover_late

            self._views.late = recover_late(self._run_spec)
        return self._views.late if self._views else []

    @property
    def summaries(self) -> dict[str, Summary]:
        """Of the one run of a box that is not shared, once that has ended."""
        from tinny.keeper.summary import summarise

        return self._summaries or summarise(self.runs[0])

    def session(self) -> Session:
        from tinny.keeper.session import Session

        env = {variable.name: variable.value for variable in self.spec.variables}
        try:
            return Session(self._box.open_session(), env, self.spec.workdir)
        except OSError as error:
            fix = "start a new box" if isinstance(error, ConnectionError) else "end some of its processes, or stop it"
            raise Problem("box_ended", f"the box cannot start a command: {error}", fix=fix) from None

    def box_is_gone(self) -> bool:
        try:
            os.close(self._box.open_session())
        except OSError as error:
            return isinstance(error, ConnectionError)  # one that is out of processes refuses, but lives
        return False

    def _run_for_git(self, words: Sequence[str], feed: bytes) -> Completed:
        from tinny.keeper.git_session import GitSession

        if self._carried and words[-1] == "apply":  # it needs the host's new objects
            self._carried.send()
        self._git = self._git or GitSession(self.session)
        return self._git(words, feed)

    def _halt(self) -> None:
        from contextlib import suppress

        from tinny.keeper.sweep import sweep_all

        with suppress(OSError, Problem):  # that session is among them
            sweep_all(self.session())

    def _close_git(self) -> None:
        if self._git:
            self._git.close()

    @property
    def blocked(self) -> list[str]:
        """The hosts that the gate has refused so far."""
        return self._gateway.gate.blocked() if self._gateway.gate else []

    def open_tab(self, terms: Terms, observer: Callable[[GateEvent], object]) -> None:
        """Charge all that a box which is not shared does from now on."""
        from tinny.gate.tabs import Tabs

        self.tabs = Tabs()
        self._tab = self.tabs.open()
        self._tab.agree(terms, observer)

    @property
    def bill(self) -> Bill:
        return self._tab.bill

    @property
    def model_traffic(self) -> Traffic:
        """Known with or without a cap, and with no I/O."""
        from tinny.gate.tabs import Traffic

        return self._gateway.gate.model_traffic() if self._gateway.gate else Traffic()

    def close(self) -> None:
        with self._turn:
            self._end_from_last()

    def _end_from_last(self) -> None:
        """One that fails, as on a full disk, must not leave the box running."""
        if self._endings:
            try:
                self._endings.pop()()
            finally:
                self._end_from_last()

    def _make_gate(self) -> Gate:
        from tinny.gate.gate import Gate
        from tinny.gate.services import answering

        self.services["browser"] = answering(lambda request: self._publisher().leave_login(request))
        gate = Gate(self.spec, self.tabs)
        gate.offer(self.services)
        return gate

    def _answer_control(self) -> None:
        """`tinny.keeper.control` lists the messages."""
        wire = self._control.accept()
        try:
            (verb, subject), _ = wire.receive()
            if verb == b"ports":  # the answer may take the box a while
                _thread.start_new_thread(self._publisher().answer, (Wire(os.dup(wire.fileno())), subject, self.name))
            elif verb == b"vacate":
                is_ours = any(each.draft.folder == os.fsdecode(subject) for each in self._drafts)
                wire.send("ok" if is_ours and self.vacate() else "other")
            elif os.fsdecode(subject) not in ("", *self.spec.states):
                wire.send("other")
            elif self.spec.network == "none":
                wire.send("error", f"a box in {self.spec.project} has --network none, and stays shut")
            else:
                self._gateway.reload()
                wire.send("ok")
        except Problem as problem:
            wire.send("error", str(problem))
        finally:
            wire.close()
