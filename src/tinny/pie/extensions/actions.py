"""What an extension can ask and do, in any language: plain data goes in and comes out, in Pi's shapes."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any, Literal

from tinny.pie.agent import switching
from tinny.pie.agent.agent import Agent, Behavior
from tinny.pie.events import Event
from tinny.pie.extensions.ui import Dialogs
from tinny.pie.hooks import Mode
from tinny.pie.messages import CustomMessage, Image, Json, Text, ThinkingLevel, now_ms
from tinny.pie.models.protocol import Model
from tinny.pie.session.entries import Entry
from tinny.pie.session.stats import context_usage


def plain(value: object) -> Any:
    """A copy that a session file can hold. Raises if there is none."""
    return json.loads(json.dumps(value, allow_nan=False))


def custom_message(kind: str, content: Any, display: bool = True, details: object = None) -> CustomMessage:
    if not isinstance(content, str | list):
        raise TypeError("a message's content is a text or a list of blocks")
    fields = {"role": "custom", "customType": kind, "content": content, "display": display, "timestamp": now_ms()}
    message: CustomMessage = plain(fields if details is None else {**fields, "details": details})
    return message


class Actions:
    """It follows the agent from session to session. While extensions load there is none yet, so little of it works."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.ui = Dialogs(agent.hooks)

    @property
    def agent(self) -> Agent:
        """The SDK's, for whatever is not here."""
        if not self._agent.is_open:
            raise RuntimeError("there is no session while extensions load: do this in session_start")
        return self._agent

    @property
    def mode(self) -> Mode:
        return self._agent.hooks.mode

    @property
    def has_ui(self) -> bool:
        return self._agent.hooks.ui is not None

    @property
    def cwd(self) -> str:
        return self.agent.session.cwd

    @property
    def is_idle(self) -> bool:
        return not self.agent.is_running and not self.agent.compactor.is_busy

    @property
    def is_project_trusted(self) -> bool:
        return self.agent.settings.trusted

    @property
    def has_pending_messages(self) -> bool:
        return bool(self.agent.queues)

    @property
    def model(self) -> Model | None:
        return self.agent.choice.model

    @property
    def thinking_level(self) -> ThinkingLevel:
        return self.agent.choice.thinking

    @property
    def session_name(self) -> str | None:
        return self.agent.session.name

    def entries(self) -> list[Entry]:
        """Of every branch. They must not be changed."""
        return list(self.agent.session.entries)

    def branch(self) -> list[Entry]:
        """From the root to where the conversation is. State that is read from it follows forks and /tree."""
        return self.agent.session.branch()

    def flag(self, name: str) -> bool | str | None:
        flag, given = self._agent.hooks.flags.get(name), self._agent.options.extension_flags
        if flag is None or name not in given:
            return flag.default if flag else None
        return given[name] if flag.takes_value else given[name] != "false"

    def context_usage(self) -> Json | None:
        return context_usage(self.agent.session.context(), self.agent.choice.window)

    def system_prompt(self) -> str:
        return self.agent.system_prompt()

    def commands(self) -> list[Json]:
        return self.agent.commands()

    def all_tools(self) -> list[Json]:
        return [dict(tool.declaration) for tool in self.agent.briefing.known_tools().values()]

    def active_tools(self) -> list[str]:
        return list(self.agent.briefing.active_tools())

    def set_active_tools(self, names: Sequence[str]) -> None:
        """From the next turn on. What --tools or --exclude-tools rules out stays off."""
        self.agent.briefing.choose_tools(names)

    def set_model(self, provider: str, model_id: str) -> bool:
        """False if there is no such model, or no key for it."""
        choice = self.agent.choice
        if choice.registry.find(provider, model_id) not in choice.registry.available():
            return False
        choice.switch_to(provider, model_id)
        return True

    def set_thinking_level(self, level: ThinkingLevel) -> None:
        self.agent.choice.set_thinking(level)

    def set_session_name(self, name: str) -> None:
        self.agent.rename(name)

    def set_label(self, entry_id: str, label: str | None) -> None:
        self.agent.session.set_label(entry_id, label)

    def append_entry(self, custom_type: str, data: object = None) -> Entry:
        """Saved in the session, and never shown to the model."""
        entry = self.agent.session.append("custom", customType=custom_type, data=plain(data))
        self.agent.emit({"type": "entry_appended", "entry": entry})
        return entry

    def send_message(
        self,
        custom_type: str,
        content: str | list[Text | Image],
        *,
        display: bool = True,
        details: object = None,
        trigger_turn: bool | None = None,
        deliver_as: Literal["steer", "followUp", "nextTurn"] = "steer",
    ) -> None:
        """For the model. It joins a run that is going, unless `trigger_turn` is False, and starts one if it is True."""
        agent, message = self.agent, custom_message(custom_type, content, display, details)
        if deliver_as == "nextTurn":
            agent.queues.for_next_run.append(message)
        elif trigger_turn or (agent.is_running and trigger_turn is None):
            agent.start(message, deliver_as)
        else:
            self._once_settled(lambda: self._add(message))

    def _add(self, message: CustomMessage) -> None:
        self.agent.emit({"type": "message_start", "message": message})
        self.agent.session.append_message(message)
        self.agent.emit({"type": "message_end", "message": message})

    def _once_settled(self, act: Callable[[], None]) -> None:
        def listen(event: Event) -> None:
            if event["type"] == "agent_settled":
                unsubscribe()
                act()

        if self.agent.is_running:
            unsubscribe = self.agent.subscribe(listen)
        else:
            act()

    async def send_user_message(
        self, text: str, images: Sequence[Image] = (), *, deliver_as: Behavior | None = None, expand: bool = False
    ) -> None:
        """As if typed, but a command, skill or template counts only with `expand`. During a run, say `deliver_as`."""
        await self.agent.submit(text, images, deliver_as, source="extension", expand=expand)

    def abort(self) -> None:
        self.agent.interrupt()

    def shutdown(self) -> None:
        """End pie, once the agent is idle."""
        self._once_settled(self.agent.hooks.shutdown)

    async def compact(self, instructions: str | None = None) -> Json:
        return await self.agent.compact(instructions)

    # The rest wait for the agent, so they are for commands and shortcuts. False means that a hook cancelled it.

    async def wait_for_idle(self) -> None:
        await self.agent.settled()

    async def new_session(self, parent: str | None = None) -> bool:
        return await switching.new_session(self.agent, parent)

    async def switch_session(self, path: str) -> bool:
        return await switching.switch_session(self.agent, path)

    async def fork(self, entry_id: str) -> bool:
        return await switching.fork(self.agent, entry_id) is not None

    async def navigate_tree(self, entry_id: str, *, summarize: bool = False, focus: str | None = None) -> bool:
        return await switching.navigate(self.agent, entry_id, summarize=summarize, focus=focus) is not None

    async def reload(self) -> None:
        await self.agent.reload()
