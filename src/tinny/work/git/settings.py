"""Name the config and hooks that a box has set in its view. They never come back, which the user must be told."""

from __future__ import annotations

from tinny.host.git import Repository
from tinny.work.git.far_side import FarSide
from tinny.work.git.host_side import host_side, side_at

_NAME_LENGTH = 80


def dropped_settings(repository: Repository, seed: str, far: FarSide) -> tuple[str, ...]:
    """Those that the host has anyway are left out, so that a tool which sets them at each install is not reported."""
    with host_side(repository) as side:
        known = {*side.settings(), *side_at(seed, seed, side.empty).settings()}
    names = (entry.partition("\n")[0][:_NAME_LENGTH] for entry in far.settings() if entry not in known)
    return tuple(name for name in dict.fromkeys(names) if not name.startswith("lfs."))  # git-lfs's own notes
