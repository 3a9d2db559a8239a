"""A box on a draft: the draft's files stand where the project's would."""

from __future__ import annotations

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.plan.options import USERS_OPTION
from tinny.plan.spec import Grant, Mount

DRAFT_TOOLS = "/run/tinny/draft"  # first on PATH


def drafts_folder(state: str) -> str:
    return f"{state}/drafts-1"


def draft_folder(state: str, name: str) -> str:
    return f"{drafts_folder(state)}/named/{name}"


def on_draft(grant: Grant, root: str, state: str, name: str) -> Grant:
    """Nothing else is mounted in the project: the mount point would be made through any link that a box left."""
    for mount in (mount for mount in grant.mounts if mount.why == USERS_OPTION):
        if is_within(mount.target, root):
            message = f"a draft can have no mount inside the project, as at {mount.target}"
            raise Problem("mount_target", message, fix="choose a target such as /mnt/NAME", status=BAD_INPUT)
        if mount.writable and (is_within(root, mount.source) or is_within(mount.source, root)):
            message = f"the writable mount {mount.source} would let a draft change your checkout"
            raise Problem("mount_target", message, fix="mount it read-only", status=BAD_INPUT)
    files = Mount(f"{draft_folder(state, name)}/mount/files", root, writable=True, why=f"the draft {name}")
    return grant.replace(
        mounts=(*(mount for mount in grant.mounts if not is_within(mount.target, root)), files),
        path=(DRAFT_TOOLS, *grant.path),
        covers=tuple(cover for cover in grant.covers if not is_within(cover.path, root)),
    )
