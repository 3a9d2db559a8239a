"""What the host has of agent profiles and shared logins."""

from __future__ import annotations

from tinny.base.paths import state_path


def profile_state(name: str) -> str:
    """What tinny keeps for an agent profile beyond any box's reach."""
    return state_path("logins-1", "agent-profiles", name)


def use_lock(name: str) -> str:
    """Every box that uses the profile holds this, shared."""
    return state_path("locks", f"agent-profile-{name}")
