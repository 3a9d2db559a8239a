"""Notice that the host has moved, deleted or replaced what a running box has mounted."""

from __future__ import annotations

import contextlib
import os

from tinny.plan.options import USERS_OPTION
from tinny.plan.spec import BoxSpec

_HANDLE = getattr(os, "O_PATH", os.O_RDONLY | os.O_NONBLOCK)


class Places:
    """A mount stays with the file or folder, not with its path. Each is held open, or a new one could get its inode."""

    def __init__(self, spec: BoxSpec) -> None:
        paths = [project.root for project in spec.projects]
        paths += [project.repository.git_dir for project in spec.projects if project.repository]
        paths += [mount.source for mount in spec.mounts if mount.why == USERS_OPTION]
        self._held: dict[str, int] = {}
        for path in dict.fromkeys(paths):
            with contextlib.suppress(OSError):  # the box's start says what is wrong with it
                self._held[path] = os.open(path, _HANDLE)

    def outdated(self) -> list[str]:
        """The paths that no longer lead to what the box has, without those inside another."""
        paths = [path for path, held in self._held.items() if not _leads_to(path, held)]
        return [path for path in paths if not any(path.startswith(f"{other}/") for other in paths)]


def _leads_to(path: str, held: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(held))
    except OSError:
        return False
