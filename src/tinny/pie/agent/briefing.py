"""What the model is given: the system prompt, the tools, and each request."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tinny.pie.agent.additions import team_tools
from tinny.pie.agent.choice import ModelChoice
from tinny.pie.calls import Bench
from tinny.pie.context.prompt import prompt_sections
from tinny.pie.context.resources import load_resources
from tinny.pie.context.settings import Settings
from tinny.pie.hooks import Hooks
from tinny.pie.messages import Json, Message, ModelMessage, ThinkingLevel, text_block
from tinny.pie.models.protocol import Model, Request
from tinny.pie.options import Options
from tinny.pie.session.file import Session
from tinny.pie.session.transcript import Transcript
from tinny.pie.tools.builtin import builtin_tools
from tinny.pie.tools.protocol import Tool
from tinny.pie.tools.selection import select_tools

if TYPE_CHECKING:
    from tinny.pie.context.discovery import Kind, Source
    from tinny.pie.mcp.servers import Servers


class Briefing:
    def __init__(
        self,
        options: Options,
        settings: Settings,
        session: Session,
        choice: ModelChoice,
        hooks: Hooks,
        packaged: Callable[[Kind], Sequence[Source]],
    ) -> None:
        self._options, self._settings, self._session = options, settings, session
        self._choice, self._hooks = choice, hooks
        self.packaged = packaged  # what packages add, of any kind
        self.servers: Servers | None = None
        self._builtin = builtin_tools(settings) | team_tools()
        self._picked: tuple[Sequence[str], set[str]] | None = None  # by an extension, and what it could pick from
        self.load()
        self._tools = self.active_tools()

    def load(self, more_skills: Sequence[str] = (), more_templates: Sequence[str] = ()) -> None:
        options, settings = self._options, self._settings
        self.resources = load_resources(
            settings,
            system_prompt=options.system_prompt,
            append_system_prompt=options.append_system_prompt,
            skills=[*options.skill, *more_skills],
            prompt_templates=[*options.prompt_template, *more_templates],
            no_skills=options.no_skills,
            no_prompt_templates=options.no_prompt_templates,
            no_context_files=options.no_context_files,
            more_sources=self.packaged,
        )

    def known_tools(self) -> dict[str, Tool]:
        return self._builtin | (self.servers.tools() if self.servers else {}) | self._hooks.tools

    def choose_tools(self, names: Sequence[str]) -> None:
        self._picked = (list(names), set(self.known_tools()))

    def active_tools(self) -> dict[str, Tool]:
        """A session keeps the tools that it had, so that continuing one grants nothing by surprise."""
        known, options, transcript = self.known_tools(), self._options, self._transcript()
        had = {"defaultTools": [tool["name"] for tool in transcript.tools]}
        names = select_tools(
            known,
            had if transcript.system else self._settings,
            tools=options.tools,
            exclude_tools=options.exclude_tools,
            no_tools=options.no_tools,
            no_builtin_tools=options.no_builtin_tools,
        )
        if self._picked:
            picked, seen = self._picked
            allowed = select_tools(
                known,
                {"defaultTools": list(known)},
                tools=options.tools,
                exclude_tools=options.exclude_tools,
                no_tools=options.no_tools,
            )
            names = [name for name in picked if name in allowed] + [name for name in names if name not in seen]
        return {name: known[name] for name in names}

    def system_prompt(self) -> str:
        """What the next request would carry."""
        return "\n\n".join(self._sections(self.active_tools()).values())

    def _sections(self, tools: dict[str, Tool]) -> dict[str, str]:
        return prompt_sections(self.resources, tools.values(), self._session.cwd, self._choice.model)

    def _transcript(self) -> Transcript:
        return self._session.context().transcript

    def update(self) -> list[Message]:
        """The system message, if one is needed, that brings the session's prompt and tools up to date."""
        self._tools = self.active_tools()
        sections = self._sections(self._tools)
        patch = self._transcript().patch(sections, [tool.declaration for tool in self._tools.values()])
        return [patch] if patch else []

    def bench(self) -> Bench:
        session, model = self._session, self._choice.required()
        env = {"PI_SESSION_ID": session.id, "PI_PROVIDER": model["provider"], "PI_MODEL": model["id"]}
        env["PI_REASONING_LEVEL"] = self._choice.thinking
        if session.path:
            env["PI_SESSION_FILE"] = session.path
        return Bench(self._tools, self._hooks, session.cwd, env)

    async def request(self, model: Model, thinking: ThinkingLevel, system: str | None) -> Request:
        await self._hooks.caught_up()
        transcript = self._transcript()
        messages: Sequence[ModelMessage] = transcript.messages
        if self._hooks.has("context"):
            shown = [message for message in self._session.context().messages if message["role"] != "system"]
            messages = Transcript(
                (await self._hooks.through("context", messages=copy.deepcopy(shown)))["messages"]
            ).messages
        if self._settings["images.blockImages"]:
            messages = list(map(_without_images, messages))
        request = await self.bare_request(model, thinking, transcript.system if system is None else system, messages)
        if self._hooks.has("before_provider_headers"):
            headers = (await self._hooks.through("before_provider_headers", headers=dict(request.access.headers)))[
                "headers"
            ]
            kept = {name.lower(): value for name, value in headers.items() if value is not None}
            request = request.replace(access=request.access.replace(headers=kept))
        if self._hooks.has("before_provider_request"):
            request = request.replace(on_payload=self._payload)
        if self._hooks.has("after_provider_response"):
            request = request.replace(on_response=self._responded)
        if self._hooks.has("provider_stream_event"):
            names = {"provider": model["provider"], "api": model["api"], "model": model["id"]}
            request = request.replace(
                on_event=lambda data: self._hooks.notify("provider_stream_event", **names, data=data)
            )
        return request.replace(tools=transcript.tools, session_id=self._session.id)

    def _responded(self, status: int, headers: Mapping[str, str]) -> None:
        self._hooks.notify("after_provider_response", status=status, headers=dict(headers))

    async def _payload(self, payload: Json) -> Json:
        changed: Json = (await self._hooks.through("before_provider_request", payload=payload))["payload"]
        return changed

    async def bare_request(
        self, model: Model, thinking: ThinkingLevel, system: str, messages: Sequence[ModelMessage]
    ) -> Request:
        access = await self._choice.registry.access(model)
        idle = self._settings.get("retry.provider.timeoutMs", self._settings["httpIdleTimeoutMs"]) / 1000
        if proxy := self._settings.get("httpProxy"):
            unset = (name for name in ("HTTP_PROXY", "HTTPS_PROXY") if name not in os.environ)
            access = access.replace(env={**dict.fromkeys(unset, proxy), **access.env})
        budgets = self._settings.get("thinkingBudgets", {})
        return Request(model, access, system, messages, thinking=thinking, thinking_budgets=budgets, idle_seconds=idle)


def _without_images(message: Any) -> Any:
    blocks = message["content"]
    if isinstance(blocks, str) or all(block.get("type") != "image" for block in blocks):
        return message
    note = text_block("[An image was left out: the user's settings block images.]")
    return {**message, "content": [note if block.get("type") == "image" else block for block in blocks]}
