"""Remove from the engines the images that tinny built and that nothing uses."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import Any

from tinny.backends.images import ledger
from tinny.backends.images.ledger import Built, User
from tinny.backends.images.removal import remove_image
from tinny.base.files import remove_file
from tinny.base.problem import Problem
from tinny.config.container_profile import HOST, PROFILES
from tinny.config.workspace import WORKSPACES, Workspace, all_workspaces
from tinny.keeper.presence import RUNNING, UNKNOWN, all_statuses
from tinny.plan.image import image_of

Entries = list[dict[str, Any]]


def clean_images(*, everything: bool, dry_run: bool) -> tuple[Entries, Entries]:
    """Those that go, and those that stay, each with the reason."""
    users = {user: image.key for user, image in ledger.all_users().items()}
    gone = [user for user in users if everything or not user_exists(user)]
    needs = {} if everything else _needs({user: key for user, key in users.items() if user not in gone})
    return _remove(ledger.all_builds(), needs, gone, dry_run=dry_run)


def delete_images(workspace: str, *, dry_run: bool) -> tuple[Entries, Entries]:
    """The same for the image of a workspace that is being deleted."""
    users = {user: image.key for user, image in ledger.all_users().items()}
    key = users.pop(User(workspace), None)
    needs = _needs({user: key for user, key in users.items() if user_exists(user)}, but=workspace)
    return _remove(ledger.builds_of(key) if key else [], needs, [User(workspace)], dry_run=dry_run, but=workspace)


def user_exists(user: User) -> bool:
    if user.workspace:
        return user.workspace in WORKSPACES.files()
    # A name that is no file's is that of an image, from a variable.
    return os.path.isdir(user.project) and (":" in user.profile or user.profile in PROFILES.files())


def _needs(users: dict[User, str], but: str | None = None) -> dict[str, str]:
    """By a recipe's key, why its latest image stays."""
    needs = {}
    for name, workspace in all_workspaces().items():
        if name != but and isinstance(workspace, Workspace) and workspace.profile not in (None, HOST):
            with contextlib.suppress(Problem):
                needs[image_of(PROFILES.load(workspace.profile)).key] = f"the workspace {name} uses it"
    for user, key in users.items():
        needs[key] = f"the workspace {user.workspace} uses it" if user.workspace else f"{user.project} uses it"
    return needs


def _remove(
    builds: Iterable[Built], needs: dict[str, str], gone: list[User], *, dry_run: bool, but: str | None = None
) -> tuple[Entries, Entries]:
    removed: Entries = []
    kept: Entries = []
    lock = ledger.no_removal(shared=False)
    with contextlib.ExitStack() as endings:
        endings.callback(lock.release)
        busy = None if lock.acquire(wait=False) else "an image is being built, so none is removed now"
        statuses = [status for key, status in all_statuses().items() if key != but]
        for built in builds:
            is_latest = built == ledger.latest(built.engine, built.key)
            why = busy or (needs.get(built.key) if is_latest else None)
            if any(s.state == UNKNOWN or (s.state == RUNNING and s.image == built.key) for s in statuses):
                why = "a running box may use it"
            if not (why or dry_run):
                try:
                    remove_image(built)
                except Problem as problem:
                    why = problem.message
            entry = {"image": built.name, "engine": built.engine}
            reason = "tinny built it, and " + ("nothing uses it" if is_latest else "has built it again since")
            (kept if why else removed).append(entry | {"why": why or reason})
        for user in () if dry_run else gone:
            remove_file(user.file)
    return removed, kept
