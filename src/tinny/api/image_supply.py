"""Have a box's image built before the box starts, where the user sees it."""

from __future__ import annotations

from tinny.backends.choice import prepare_image
from tinny.base.problem import Problem
from tinny.keeper.presence import RUNNING, read_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.spec import BoxSpec


def supply_image(spec: BoxSpec, *, rebuild: bool, previous: bool) -> BoxSpec:
    """With `previous`, the spec gets the image that this workspace or project last started on."""
    assert spec.image
    if spec.workspace and (status := read_status(spec.workspace)).state == RUNNING:
        if status.sessions:
            return spec  # it will be joined as it is, or the rebuild refused
        if status.image == spec.image.key and not (rebuild or previous):
            return spec
    from tinny.backends.images.ledger import User, builds_of, last_used, no_removal, note_use

    user = User(spec.workspace) if spec.workspace else User(None, spec.project, spec.container_profile)
    with no_removal():
        image = (last_used(user) if previous else None) or spec.image
        try:
            prepare_image(spec.backend, image, rebuild=rebuild and not previous)
        except Problem as problem:
            if problem.code == "build_failed":
                problem.details["hasPrevious"] = bool((last := last_used(user)) and builds_of(last.key))
            raise
        note_use(user, image)
    return spec.replace(image=image)
