"""Which extensions an agent has loaded. With none, nothing of theirs is imported."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tinny.pie.agent.additions import package_sources
from tinny.pie.context.discovery import Found
from tinny.pie.context.extension_files import EXTENSIONS, find_extensions, given_sources
from tinny.pie.context.settings import Settings
from tinny.pie.context.trust import FOR_THIS_RUN, decide_trust, save_trust

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.events import ExtensionError
    from tinny.pie.extensions.loading import Loaded


class Extensions:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._started_in = os.path.abspath(agent.options.cwd)  # a later session may be in another folder
        self._loaded: Loaded | None = None
        self.found: list[Found] = []
        agent.hooks.report = agent.hooks.report or self._report

    async def follow(self, settings: Settings, *, afresh: bool = False) -> None:
        """Have those that go with these settings. If they are the same as before, they stay as they are."""
        options, hooks = self._agent.options, self._agent.hooks
        options = options.replace(extension=given_sources(options.extension, self._started_in))

        def find() -> list[Found]:
            self.packaged = package_sources(settings, options, self._agent.warn)  # also for the other kinds of resource
            packaged = self.packaged(EXTENSIONS)
            return find_extensions(settings, options.extension, options.no_extensions, packaged)

        await self.load(find(), settings, afresh=afresh)
        if hooks.has("project_trust") and options.approve is None and await self._is_vouched_for(settings):
            settings.trusted = True
            settings.reload()
            await self.load(find(), settings)
        if options.extension_flags and not self._agent.is_open:
            from tinny.pie.arguments import check_extension_flags

            check_extension_flags(options.extension_flags, hooks.flags)

    async def _is_vouched_for(self, settings: Settings) -> bool:
        """Where nobody has decided, the user's own extensions may. The project's are not loaded yet."""
        if decide_trust(settings) is not None:
            return False
        verdict = await self._agent.hooks.through("project_trust", cwd=settings.cwd, trusted="undecided")
        if verdict["trusted"] != "undecided":
            FOR_THIS_RUN[os.path.realpath(settings.cwd)] = verdict["trusted"] == "yes"
            if verdict.get("remember"):
                save_trust(settings.cwd, settings.agent_dir, verdict["trusted"] == "yes")
        return bool(verdict["trusted"] == "yes")

    async def load(self, found: list[Found], settings: Settings | None = None, *, afresh: bool = False) -> None:
        if found == self.found and not afresh:
            return
        if self._loaded:
            await self._loaded.close()
        self._loaded, self.found = None, found
        if found:
            from tinny.pie.extensions.loading import Loaded

            self._loaded = Loaded(self._agent, found)
            await self._loaded.open(settings or self._agent.settings)

    def _report(self, error: ExtensionError) -> None:
        self._agent.warn(f"the extension {error['extensionPath']} failed in {error['event']}: {error['error']}")
        self._agent.emit(error)
