"""Keep a project safe for the length of one run: a checkpoint before it, and a record of how it left things."""

from __future__ import annotations

import os

from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.host.git_trust import birth_time
from tinny.plan.spec import BoxSpec, Mount
from tinny.work.placing import place
from tinny.work.saved.checkpoints import Checkpoint, Checkpoints
from tinny.work.saved.tree import GIT, LARGE, REBUILT, UNREADABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.work.saved.snapshot import Snapshot

MAX_UNSAVED = 200
_NAMED = 3
_WITHOUT = "pass --no-checkpoint to run with no way to undo"
_REASONS = {LARGE: "too large for a checkpoint", UNREADABLE: "not readable for a checkpoint"}


class Safekeeping:
    """`mounts` make read-only what could not be saved, and `work_trees` are the repositories that the walk met."""

    def __init__(self, spec: BoxSpec, label: str, checkpoints: Checkpoints | None = None) -> None:
        self.checkpoints = checkpoints or Checkpoints(spec.project, spec.repository, spec.state)
        self.ended: Checkpoint | None = None
        self.after: Snapshot | None = None
        try:
            self.began, self.before = self.checkpoints.begin(label)
        except (OSError, Problem) as error:
            cause, fix = (error.message, error.fix) if isinstance(error, Problem) else (error, "repair that")
            raise Problem(
                "checkpoint_failed", f"cannot take a checkpoint: {cause}", fix=f"{fix}, or {_WITHOUT}"
            ) from None
        left_out = {f"{spec.project}/{path}": why for path, why in sorted(self.before.left_out.items())}
        self.work_trees = [os.path.dirname(path) for path, why in left_out.items() if why == GIT]
        self.unsaved = {
            path: why
            for path, why in left_out.items()
            if why in _REASONS and not any(is_within(path, allowed) for allowed in spec.unprotected)
        }
        self._spec = spec

    def mounts(self) -> list[Mount]:
        if len(self.unsaved) > MAX_UNSAVED:
            message = f"more than {MAX_UNSAVED} paths cannot be saved, such as {printable(min(self.unsaved))}"
            raise Problem("checkpoint_failed", message, fix=f"name their folder with --unprotected, or {_WITHOUT}")
        guards = (Mount(path, path, why=_REASONS[why], checked=True) for path, why in self.unsaved.items())
        return [mount for guard in guards for mount in place(guard, self._spec, pin=True)]

    def notices(self) -> list[str]:
        notices = []
        for why, reason in _REASONS.items():
            if paths := [os.path.relpath(path, self._spec.workdir) for path, its in self.unsaved.items() if its == why]:
                named = ", ".join(map(printable, paths[:_NAMED])) + (" and more" if paths[_NAMED:] else "")
                notices.append(f"read-only in the box, being {reason}: {named}; `--unprotected PATH` lifts that")
        return notices

    def lost(self) -> tuple[str, ...]:
        """The installed packages and builds that the run deleted or replaced. A cache is no loss."""
        rebuilt = (path for path, why in sorted(self.before.left_out.items()) if why == REBUILT)
        return tuple(path for path in rebuilt if "cache" not in os.path.basename(path) and self._is_lost(path))

    def _is_lost(self, path: str) -> bool:
        folder, began = f"{self._spec.project}/{path}", self.began.before.time_ns
        try:
            if os.lstat(folder).st_ctime_ns < began:
                return False
            # By what it holds, since `npm ci` and `venv --clear` keep the folder itself.
            return all(birth_time(f"{folder}/{name}") > began for name in os.listdir(folder) if name[0] != ".")
        except OSError:
            return True

    def close(self) -> None:
        """The box has ended."""
        try:
            self.ended, self.after = self.checkpoints.end(self.began)
            self.checkpoints.prune_if_due()
        except (OSError, Problem):
            pass  # as after a kill: the checkpoint itself is whole
