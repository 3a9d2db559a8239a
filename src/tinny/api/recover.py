"""Bring back the commits of boxes that were killed."""

from __future__ import annotations

from tinny.work.git.store import has_leftovers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.project import Project
    from tinny.work.git.outcome import GitOutcome


def recover(project: Project, state: str | None = None) -> list[GitOutcome]:
    """Call this before reading the project's git state, and show each outcome's `warnings`. It is quick if idle.

    `state` is a draft's folder, for the boxes on that draft.
    """
    if not has_leftovers(state := state or project.state):
        return []
    from tinny.api.look import look
    from tinny.config.options import BoxOptions
    from tinny.keeper.recovery import recover_views
    from tinny.plan.box import plan

    return recover_views(plan(look(project.root, BoxOptions(), preview=True)).replace(state=state))
