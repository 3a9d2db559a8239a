"""`tinny.Box`: plan a box, start it and run commands in it."""

from __future__ import annotations

import os

from tinny.api.look import look
from tinny.base.paths import innermost
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.options import parse_options
from tinny.host.project import real_folder
from tinny.plan.box import plan
from tinny.work.set_aside import finish_duties

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, Unpack

    from tinny.api.keywords import BoxKeywords
    from tinny.config.agent import Acp
    from tinny.gate.spend import Reached, Spend
    from tinny.gate.tabs import GateEvent, Traffic
    from tinny.keeper.capture import Completed
    from tinny.keeper.keeper import Keeper
    from tinny.keeper.limits import Limits
    from tinny.keeper.session import Session
    from tinny.keeper.summary import Summary
    from tinny.keeper.visit import Visit
    from tinny.work.git.outcome import GitOutcome


class Box:
    """A box for the project that holds `folder`. The keywords are the command line's box options.

    Making one only plans it, so `spec` can be read first. It runs from `start` to `stop`, or inside `with`.
    With a `workspace`, those two join and leave that workspace's shared box, which has a keeper of its own.
    A `preview` cannot be started, and leaves out a project file that is not trusted instead of refusing it.
    With `acp`, the box has what its agent needs to speak the Agent Client Protocol.
    A box for a `resident`, or for a member of a `team`, may have a home apart: see `tinny.api.households`.

    Its model requests are charged to the named `accounts` (see `tinny.gate.account`), besides its own caps. `observer`
    is told what the gate sees, on other threads, and must be quick.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        agent: str | None = None,
        workspace: str | None = None,
        preview: bool = False,
        acp: bool = False,
        resident: str | None = None,
        team: str | None = None,
        accounts: Sequence[str] = (),
        observer: Callable[[GateEvent], object] | None = None,
        **options: Unpack[BoxKeywords],
    ) -> None:
        given = parse_options(dict(options), real_folder(".") if options else "/")
        self._overdue = finish_duties()  # first, as it decides which repositories are believed
        self._facts = look(
            os.fspath(folder), given, agent, workspace=workspace, preview=preview, acp=acp, resident=resident
        )
        self._preview = preview
        if acp and (adapter := self.acp.adapter):
            agent = adapter.name  # what a shared box that is running may lack
        self._given, self._agent, self._folder = given, agent, os.fspath(folder)
        household = None
        if resident and not workspace:
            from tinny.api.households import household_of

            household = household_of(resident, team, self._facts.options.backend)
        self.spec = plan(self._facts.replace(household=household, has_accounts=bool(accounts)))
        self._keeper: Keeper | Visit | None = None
        self._running = False
        self._accounts, self._observer = (accounts,) if isinstance(accounts, str) else tuple(accounts), observer
        self._limits: Limits | None = None
        self._attached: Session | None = None

    def start(self, label: str = "tinny.Box", *, rebuild: bool = False, previous_image: bool = False) -> None:
        """`label` stands for this run in the list of checkpoints.

        With `rebuild` the image is built again, and a shared box starts afresh. After the problem `build_failed`,
        `previous_image` starts the box on the image that it last had.
        """
        if self._preview:
            raise Problem("box_is_preview", "a preview cannot be started", fix="leave out preview=True")
        if self._running:
            return
        if self.spec.draft_is_unasked and not self.spec.workspace:  # or each run that is killed would leave a copy
            from tinny.api.work_on import remove_abandoned

            remove_abandoned(self._facts.project)
        if self.spec.image:
            from tinny.api.image_supply import supply_image

            self.spec = supply_image(self.spec, rebuild=rebuild, previous=previous_image)
        if self._facts.agents and (self.spec.workspace or self.spec.image):
            from tinny.api.supply import supply_tools

            supply_tools(self._facts.agents, needed=not self.spec.workspace)
        if self.spec.workspace:
            from tinny.api.shared_opening import visit

            self._keeper = visit(self.spec, self._facts, self._given, self._agent, self._folder, label, rebuild=rebuild)
        else:
            from tinny.keeper.keeper import Keeper

            self._keeper = Keeper(self.spec, label)
        spec = self.spec
        if spec.max_cost or spec.max_tokens or spec.max_time or self._accounts or self._observer:
            from tinny.keeper.limits import Limits

            try:
                self._limits = Limits(self._keeper, spec, self._accounts, self._observer)
            except BaseException:
                self._keeper.close()
                raise
        self._running = True

    def stop(self) -> None:
        """End the box and every process in it, or this session of a shared one."""
        self._running = False
        if self._limits:
            self._limits.close()
        if self._keeper:
            self._keeper.close()

    def __enter__(self) -> Box:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(
        self,
        argv: Sequence[str],
        *,
        input: bytes = b"",
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Completed:
        """Run a command and collect its output. Several threads may do so at once.

        A cap ends it with the status 124, and `capped` then says which.
        """
        from tinny.keeper.capture import capture

        keeper = self._live()
        session = keeper.session()
        session.env.update(env or {})
        keeper.sync_git()
        if self._limits:
            with self._limits.over(session) as command:
                completed = capture(session, argv, input, timeout)
            completed = completed.replace(returncode=command.status(completed.returncode))
        else:
            completed = capture(session, argv, input, timeout)
        keeper.sync_git()
        return completed

    def attach(self, argv: Sequence[str], *, is_shell: bool = False) -> int:
        """Run a command on this process's own streams and terminal, and return its exit status."""
        from tinny.keeper.attach import attach

        providers = None
        if pi := next((found for found in self._facts.agents if found.definition.adapter == "pi"), None):
            providers = () if pi.isolated else vars(pi.adapted[0])["providers"]
        session = self._attached = self._live().session()
        if not self._limits:
            return attach(session, argv, is_shell=is_shell, providers=providers)
        with self._limits.over(session, is_shell=is_shell) as command:
            status = attach(session, argv, is_shell=is_shell, providers=providers)
        return command.status(status)

    @property
    def was_typed_at(self) -> bool:
        """Whether the last command of `attach` showed a prompt of its own."""
        return bool(self._attached and self._attached.was_typed_at)

    def reread_caps(self) -> None:
        """Take up a change to an account's time cap now, and not at the next model request."""
        if self._limits:
            self._limits.reread()

    def session(self) -> Session:
        """For one command whose streams the caller serves. A cap ends it, unless there is an `observer` to do so."""
        session = self._live().session()
        if self._limits and not self._observer:
            self._limits.adopt(session)
        return session

    def hand_to_ssh(self) -> int:
        """In place of `stop`, for a workspace: a connection to an sshd in the box, with which the session ends."""
        from tinny.keeper.visit import Visit

        keeper, self._running = self._live(), False
        assert isinstance(keeper, Visit)
        return keeper.hand_to_ssh()

    def end_run(self) -> dict[str, Summary]:
        """End the run that `start` or `begin_run` began, and keep the box. Returns what `summaries` would."""
        return self._live().rest()

    def begin_run(self, label: str) -> tuple[list[str], int | None]:
        """After `end_run`: take a checkpoint. Returns what came up, and its number in the working folder's project."""
        notices, checkpoints = self._live().next_run(label)
        root = self._around([project.root for project in self.spec.checkpointed])
        if self.spec.checkpoint and not os.path.isdir(root) and root not in checkpoints:
            raise Problem("project_gone", f"{root} is no longer there, so it has no checkpoint", fix="put it back")
        return notices, checkpoints.get(root)

    def on_vacate(self, agrees: Callable[[], bool]) -> None:
        """When another command wants this box's draft, `agrees` says whether the caller is about to stop the box."""
        if keeper := self._own_keeper():
            keeper.vacate = agrees

    def call_it(self, name: str) -> None:
        """`tinny ports --box NAME` then finds the running box. A workspace's has that workspace's name."""
        if keeper := self._own_keeper():
            keeper.name = name

    def serve(self, name: str, answer: Callable[[dict[str, Any]], object]) -> None:
        """Answer the running box's calls to the service `name`, on other threads. Any program there can call."""
        from tinny.gate.services import answering

        if not (self._running and (keeper := self._own_keeper())):
            raise Problem("box_not_own", "only a running box of its own can be served", fix="start one, without -w")
        keeper.services[name] = answering(answer)

    def explain(self) -> dict[str, Any]:
        """What the box gets and why, as `tinny explain --json` prints it."""
        from tinny.api.explain import explanation

        return explanation(self.spec)

    def agent_command(self, *arguments: str) -> list[str]:
        """The command that starts this box's agent with its prompts off."""
        from tinny.plan.agent import agent_command

        if not self._facts.agents:
            raise Problem("no_agent", "this box has no agent", fix="pass agent=NAME to Box", status=BAD_INPUT)
        return agent_command(self._facts.agents[0], arguments)

    @property
    def acp(self) -> Acp:
        """How the agent of a box with `acp` speaks that protocol."""
        acp = self._facts.agents[0].definition.acp
        assert acp
        return acp

    def acp_command(self) -> tuple[list[str], dict[str, str]]:
        """The command that does, and more variables for it."""
        from tinny.plan.agent import acp_command

        return acp_command(self._facts.agents, self.acp)

    @property
    def workdir(self) -> str:
        """Where commands run."""
        return self._keeper.workdir if self._keeper else self.spec.workdir

    @property
    def notices(self) -> list[str]:
        """What came up while the box started."""
        return self._overdue + (self._keeper.notices if self._keeper else [])

    @property
    def blocked(self) -> list[str]:
        """The hosts that the gate has refused, but for those that the agent tries at every start."""
        return [host for host in self._keeper.blocked if host not in self.quiet_hosts] if self._keeper else []

    @property
    def quiet_hosts(self) -> set[str]:
        return {host for agent in self._facts.agents for host in agent.definition.quiet_hosts}

    @property
    def spent(self) -> Spend | None:
        """On models, since `start`. None if the box has no cap on spend, account or observer, and so no meter."""
        return self._limits.spent if self._limits else None

    @property
    def capped(self) -> Reached | None:
        """The cap that last stopped something."""
        return self._limits.capped if self._limits else None

    @property
    def model_traffic(self) -> Traffic:
        """Whether the box is talking to a model, and when it last did. This needs no cap."""
        from tinny.gate.tabs import Traffic

        return self._keeper.model_traffic if self._keeper and self._running else Traffic()

    @property
    def git_outcomes(self) -> list[GitOutcome]:
        """The commits and conflicts that have come back so far, for each repository in which git was used."""
        return self._keeper.git_outcomes if self._keeper else []

    @property
    def summary(self) -> Summary:
        """What the run did: files, commits, and what the host would run unasked."""
        summaries = self.summaries
        return summaries[self._around(list(summaries))]

    @property
    def summaries(self) -> dict[str, Summary]:
        """The same for each project of a workspace, by its folder."""
        if self._running or not self._keeper:
            raise Problem("box_not_ended", "this box has not ended", fix="read `summary` after `with`, or stop()")
        return self._keeper.summaries

    def _around(self, roots: list[str]) -> str:
        return innermost(roots, self.workdir) or roots[0]

    def _live(self) -> Keeper | Visit:
        if not (self._running and self._keeper):
            raise Problem("box_not_running", "this box is not running", fix="use it in `with`, or call start()")
        return self._keeper

    def _own_keeper(self) -> Keeper | None:
        """None for a shared box, whose keeper is another process."""
        from tinny.keeper.keeper import Keeper

        return keeper if isinstance(keeper := self._live(), Keeper) else None
