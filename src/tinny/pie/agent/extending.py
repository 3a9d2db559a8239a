"""Which extensions an agent has loaded. With none, nothing of theirs is imported."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinny.pie.agent.additions import package_sources
from tinny.pie.context.discovery import Found
from tinny.pie.context.extension_files import EXTENSIONS, find_extensions
from tinny.pie.context.settings import Settings

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.events import ExtensionError
    from tinny.pie.extensions.loading import Loaded


class Extensions:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._loaded: Loaded | None = None
        self.found: list[Found] = []
        agent.hooks.report = agent.hooks.report or self._report

    async def follow(self, settings: Settings, *, afresh: bool = False) -> None:
        """Have those that go with these settings. If they are the same as before, they stay as they are."""
        options, hooks = self._agent.options, self._agent.hooks

        def missing(path: str) -> None:
            hooks.failed(path, "load", "there is no such file or folder")

        self.packaged = package_sources(settings, options, self._agent.warn)  # also for the other kinds of resource
        found = find_extensions(settings, options.extension, options.no_extensions, missing, self.packaged(EXTENSIONS))
        await self.load(found, afresh=afresh)
        if options.extension_flags and not self._agent.is_open:
            from tinny.pie.arguments import check_extension_flags

            check_extension_flags(options.extension_flags, hooks.flags)

    async def load(self, found: list[Found], *, afresh: bool = False) -> None:
        if found == self.found and not afresh:
            return
        if self._loaded:
            await self._loaded.close()
        self._loaded, self.found = None, found
        if found:
            from tinny.pie.extensions.loading import Loaded

            self._loaded = Loaded(self._agent, found)
            await self._loaded.open()

    def _report(self, error: ExtensionError) -> None:
        self._agent.warn(f"the extension {error['extensionPath']} failed in {error['event']}: {error['error']}")
        self._agent.emit(error)
