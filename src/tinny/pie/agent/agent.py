"""The agent that every mode and the SDK drive: it holds the parts together, and lets in one run at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, Self

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import say
from tinny.pie.agent.additions import mcp_servers
from tinny.pie.agent.briefing import Briefing
from tinny.pie.agent.choice import ModelChoice
from tinny.pie.agent.compactor import Compactor
from tinny.pie.agent.extending import Extensions
from tinny.pie.agent.opening import first_session, first_shelf
from tinny.pie.agent.queues import Kind, Queued, Queues
from tinny.pie.agent.run import Run
from tinny.pie.agent.shell import Shell
from tinny.pie.context.trust import load_settings
from tinny.pie.hooks import Command, Hooks
from tinny.pie.messages import AssistantMessage, Image, Json, Message, UserMessage, now_ms, text_block
from tinny.pie.models import apis
from tinny.pie.options import Options, checked
from tinny.pie.session.file import Session

if TYPE_CHECKING:
    from tinny.pie.events import Emit, Event

Behavior = Literal["steer", "followUp"]
Disposition = Literal["started", "queued", "handled"]
LAST_NOTICES_SECONDS = 5
_QUEUES: dict[Behavior, Kind] = {"steer": "steering", "followUp": "followUp"}


class Agent:
    """Use it in `async with`, which opens its session and at the end stops whatever runs."""

    def __init__(
        self, options: Options | None = None, hooks: Hooks | None = None, warn: Callable[[str], None] = say
    ) -> None:
        self.options, self.hooks, self.warn = checked(options or Options()), hooks or Hooks(), warn
        self.queues, self.compactor, self.shell = Queues(self.emit), Compactor(self), Shell(self)
        self._listeners: tuple[Emit, ...] = ()
        self._run = Run(self)  # the current or the last one
        self._task: asyncio.Task[None] | None = None
        self.extensions = Extensions(self)
        self.is_open = False
        self.choice: ModelChoice

    async def __aenter__(self) -> Self:
        self.shelf = first_shelf(self.options)
        session = first_session(self.options, self.shelf)
        if self.options.name:
            session.set_name(self.options.name)
        await self._take(session)
        try:
            self.briefing.servers = mcp_servers(self)
            await self._begin("startup")
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listeners = ()
        try:
            await self._leave("quit")
        finally:
            await self.extensions.load([])
            self.is_open = False
            self.session.close()
            apis.close()

    async def adopt(self, session: Session, reason: str) -> None:
        """Stop, and go on in `session`, with the settings and resources of its folder."""
        left = self.session
        await self._leave(reason)
        try:
            await self._take(session, afresh=reason == "reload")
        finally:
            self.briefing.servers = mcp_servers(self)
        if left is not session:
            left.close()
            self.queues.for_next_run.clear()
        if self.queues:
            self.queues.clear()
        await self._begin(reason, **({"previousSessionFile": left.path} if left is not session and left.path else {}))

    async def reload(self) -> None:
        """Read the settings, resources and extensions again."""
        await self.adopt(self.session, "reload")

    async def _begin(self, reason: str, **fields: object) -> None:
        await self.hooks.through("session_start", reason=reason, **fields)
        if self.hooks.has("resources_discover"):
            asked = {"cwd": self.session.cwd, "reason": "reload" if reason == "reload" else "startup"}
            more = await self.hooks.through("resources_discover", **asked, skillPaths=[], promptPaths=[])
            self.briefing.load(more["skillPaths"], more["promptPaths"])

    async def _take(self, session: Session, *, afresh: bool = False) -> None:
        """If this fails, the agent stays as it was."""
        had = self.extensions.found
        try:
            settings = load_settings(session.cwd, self.shelf.agent_dir, self.options.approve)
            await self.extensions.follow(settings, afresh=afresh)
            choice = ModelChoice(self.options, settings, session, self.emit, self.warn, self.hooks)
            if afresh and self.choice.model:
                choice.model, choice.thinking = self.choice.model, self.choice.thinking
                choice.extend(self.hooks.providers)
            briefing = Briefing(self.options, settings, session, choice, self.hooks, self.extensions.packaged)
        except BaseException:
            if session is not getattr(self, "session", None):
                session.close()
            await self.extensions.load(had)
            raise
        self.session, self.settings, self.choice, self.briefing = session, settings, choice, briefing
        self.shelf, self.is_open = self.shelf.replace(cwd=session.cwd), True
        for warning in (*session.warnings, *settings.errors, *briefing.resources.warnings):
            self.warn(warning)

    async def _leave(self, reason: str) -> None:
        await asyncio.gather(self.abort(), self.shell.stop())
        await self.hooks.caught_up(LAST_NOTICES_SECONDS)
        await self.hooks.through("session_shutdown", reason=reason)
        if self.briefing.servers:
            await self.briefing.servers.close()

    def subscribe(self, listener: Emit) -> Callable[[], None]:
        """Returns what ends the subscription."""
        self._listeners += (listener,)

        def unsubscribe() -> None:
            self._listeners = tuple(other for other in self._listeners if other is not listener)

        return unsubscribe

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            try:
                listener(event)
            except (Problem, OSError):
                raise
            except Exception as error:  # which the reader of a reply would take for the model's fault, and retry
                raise RuntimeError(f"a listener of {event['type']} raised {error!r}") from error

    @property
    def messages(self) -> list[Message]:
        return self.session.context().messages

    @property
    def is_running(self) -> bool:
        return self._task is not None

    @property
    def streaming(self) -> AssistantMessage | None:
        """The reply that is arriving, or arrived last."""
        return self._run.streaming

    @property
    def failure(self) -> str | None:
        """Why the last run failed, if it did."""
        return self._run.failure

    def system_prompt(self) -> str:
        """During a run, as its hooks have left it."""
        return (self.is_running and self._run.system) or self.briefing.system_prompt()

    async def prompt(self, text: str, images: Sequence[Image] = ()) -> AssistantMessage | None:
        """Run until the agent settles, and return its last reply. Cancelling this aborts the run."""
        before = self._run
        await self.submit(text, images)
        try:
            while self.is_running or self.hooks.is_behind:  # a command or a handler can start a run
                await self.settled()
                await self.hooks.caught_up()
        except asyncio.CancelledError:
            await self.abort()
            raise
        return None if self._run is before else self._run.reply

    async def submit(
        self,
        text: str,
        images: Sequence[Image] = (),
        behavior: Behavior | None = None,
        *,
        source: str | None = None,
        expand: bool = True,
    ) -> Disposition:
        """Start a run and return at once. During a run, `behavior` says which queue the message joins."""
        if not self.is_open:
            raise Problem("agent_closed", "The agent is not open", fix="use it inside `async with`", status=BAD_INPUT)
        if expand and (command := self.command_in(text)):
            await command.run(text.partition(" ")[2])
            return "handled"
        message = await self._message(text, images, behavior, source, expand)
        return self.start(message, behavior) if message else "handled"

    def start(self, message: Queued, behavior: Behavior | None) -> Disposition:
        if self.is_running:
            if not behavior:
                fix = "send it with a streamingBehavior of steer or followUp"
                raise Problem("busy", "Agent is already processing", fix=fix)
            self.queues.add(_QUEUES[behavior], message)
            return "queued"
        self.compactor.require_idle()
        self.choice.require_access()
        self._run = Run(self)
        self._task = asyncio.create_task(self._go(self._run, message))
        return "started"

    async def queue(self, text: str, images: Sequence[Image], behavior: Behavior) -> Disposition:
        """For the current run, or else the next."""
        if self.command_in(text):
            raise Problem("command_queued", "A command cannot be queued", fix="send it as a prompt", status=BAD_INPUT)
        if message := await self._message(text, images, behavior):
            self.queues.add(_QUEUES[behavior], message)
        return "queued" if message else "handled"

    def command_in(self, text: object) -> Command | None:
        if isinstance(text, str) and text.startswith("/"):
            return self.hooks.commands.get(text[1:].partition(" ")[0])
        return None

    def commands(self) -> list[Json]:
        """As RPC's `get_commands` lists them."""
        listed: list[Json] = [
            {"name": name, "description": one.description, "source": "extension", "sourceInfo": one.source_info}
            for name, one in self.hooks.commands.items()
        ]
        return listed + self.briefing.resources.commands()

    async def _message(
        self,
        text: str,
        images: Sequence[Image],
        behavior: Behavior | None,
        source: str | None = None,
        expand: bool = True,
    ) -> UserMessage | None:
        origin = {"source": source or ("rpc" if self.hooks.mode == "rpc" else "interactive")}
        if behavior and self.is_running:
            origin["streamingBehavior"] = behavior
        event = await self.hooks.through("input", text=text, images=list(images), **origin)
        if event.get("action") == "handled":
            return None
        text, images = self.briefing.resources.expand(event["text"]) if expand else event["text"], event["images"]
        if images:
            from tinny.pie.agent.pictures import fitted

            text, images = fitted(text, images, self.settings["images.autoResize"])
        return {"role": "user", "content": [text_block(text), *images], "timestamp": now_ms()}

    async def _go(self, run: Run, message: Queued) -> None:
        try:
            await run.go(message)
            self.shell.record()
        finally:
            self._task = None
            self.emit({"type": "agent_settled", "aborted": run.abort.requested})

    async def settled(self) -> None:
        if self._task:
            await asyncio.shield(self._task)
        await self.compactor.idle.wait()

    async def abort(self) -> None:
        """Stop the run or the compaction, and return once it has. Queued messages stay."""
        self.interrupt()
        await self.settled()

    def interrupt(self) -> None:
        if self.is_running:
            self._run.abort.request()
            self.abort_retry()
        self.compactor.abort()

    def abort_retry(self) -> None:
        self._run.pause.call_off()

    async def compact(self, instructions: str | None = None) -> Json:
        while self.is_running:
            await self.abort()
        return await self.compactor.compact("manual", instructions)

    def rename(self, name: str) -> None:
        if not name.strip():
            raise Problem("bad_name", "Session name cannot be empty", fix="give a name", status=BAD_INPUT)
        self.emit({"type": "session_info_changed", "name": self.session.set_name(name)["name"]})
