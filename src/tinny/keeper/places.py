"""Notice that the host has moved, deleted or replaced what a running box has mounted."""

from __future__ import annotations

from tinny.base.held import Held
from tinny.base.paths import outermost
from tinny.plan.options import USERS_OPTION
from tinny.plan.spec import BoxSpec


class Places:
    def __init__(self, spec: BoxSpec) -> None:
        paths = [project.root for project in spec.projects]
        paths += [project.repository.git_dir for project in spec.projects if project.repository]
        paths += [mount.source for mount in spec.mounts if mount.why == USERS_OPTION]
        self._held = [Held(path) for path in dict.fromkeys(paths)]

    def outdated(self) -> list[str]:
        """The paths that no longer lead to what the box has, without those inside another."""
        return outermost([held.path for held in self._held if not held.is_in_place])
