"""See to a workspace's agents and tools at each open. With nothing to do, this costs a few `stat`s."""

from __future__ import annotations

import os
import sys

from tinny.base.detaching import spawn_in_own_session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.host.agent import AgentFacts


def supply_tools(agents: Sequence[AgentFacts], *, needed: bool = False) -> None:
    """Install those that are missing, and have the others updated in the background. Only what is `needed` can fail."""
    own = [(found.definition, found.own_install) for found in agents if found.own_install]
    on = next((install.on for _, install in own), None)
    if missing := [agent for agent, install in own if not install.is_ready()]:
        from tinny.api.supply_work import install_missing, install_needed

        (install_needed if needed else install_missing)(missing, on)
    if due := [(agent, install) for agent, install in own if install.exists() and install.is_due(agent)]:
        for _, install in due:
            install.note_checked()  # first, so that a registry that is down is not asked at every open
        # The shell ends at once, so the update is nobody's child and outlives the terminal.
        argv = ["/bin/sh", "-c", 'cd / && "$@" &', "sh", sys.executable, "-Pm", "tinny.api.supply_work"]
        argv += [on.backend, on.profile, on.base, on.key] if on else ["", "", "", ""]
        argv += [agent.package for agent, _ in due]
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.waitpid(spawn_in_own_session(argv, os.environ, quiet), 0)
