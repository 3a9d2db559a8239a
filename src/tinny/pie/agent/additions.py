"""Packages, MCP servers and a team join an agent here. A run that has none imports none of their code."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tinny.pie.context.discovery import Kind, Source
from tinny.pie.context.extension_files import is_package
from tinny.pie.context.settings import BOX_PACKAGES, Settings

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent
    from tinny.pie.mcp.servers import Servers
    from tinny.pie.options import Options
    from tinny.pie.tools.protocol import Tool


def package_sources(
    settings: Settings, options: Options, warn: Callable[[str], None]
) -> Callable[[Kind], Sequence[Source]]:
    given = [source for source in options.extension if is_package(source, settings.cwd)]
    declared = settings.user.get("packages") or settings.project.get("packages")
    if not (given or declared or os.path.exists(f"{settings.agent_dir}/{BOX_PACKAGES}")):
        return lambda kind: ()
    from tinny.pie.packages.loading import Packages

    return Packages(settings, given, options.offline, warn).sources


def mcp_servers(agent: Agent) -> Servers | None:
    """As in Pi, an extension with a `/mcp` of its own takes the place of all this."""
    settings = agent.settings
    if agent.options.no_mcp or "mcp" in agent.hooks.commands or "-builtin:mcp" in settings.get("extensions", ()):
        return None
    if not any(os.path.exists(f"{folder}/mcp.json") for folder in settings.folders()):
        return None
    from tinny.pie.mcp.servers import Servers

    had = [tool["name"] for tool in agent.session.context().transcript.tools]
    return Servers(settings, agent.options, agent.hooks, had, agent.warn)


def team_tools() -> dict[str, Tool]:
    if not os.environ.get("TINNY_TEAM"):
        return {}
    from tinny.pie.tools import team

    return team.team_tools()
