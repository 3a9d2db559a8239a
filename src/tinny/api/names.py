"""The names that exist of each kind of thing, for completion. Nothing is written to the config folder."""

from __future__ import annotations

from tinny.api.agents import agent_names
from tinny.config.agent_profile import profile_names
from tinny.config.container_profile import HOST, PROFILES
from tinny.config.shipped_profiles import shipped_profiles
from tinny.config.workspace import WORKSPACES


def names_of(kind: str) -> list[str]:
    match kind:
        case "workspace":
            return sorted(WORKSPACES.files())
        case "container-profile":
            return sorted({HOST, *shipped_profiles(), *PROFILES.files()})
        case "agent-profile":
            return profile_names()
        case "agent":
            return agent_names()
        case "draft":
            from tinny.host.project import find_project
            from tinny.work.drafts.record import all_drafts

            return [draft.name for draft in all_drafts(find_project(".").state)]
    return []
