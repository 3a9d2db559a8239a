"""Remove what tinny made and no longer needs, and never work that exists nowhere else."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from typing import Any

from tinny.api.drafts import unlanded_work
from tinny.api.image_cleanup import unneeded_roots
from tinny.api.image_removal import clean_images
from tinny.api.install import unnamed_installs
from tinny.api.outside import need_host
from tinny.api.resident_claims import resident_claims
from tinny.api.ssh import has_only_aliases, refresh_aliases
from tinny.backends.container_leftovers import clear_leftovers
from tinny.backends.images import ledger
from tinny.base.digest import folder_name
from tinny.base.files import list_folder, remove_tree
from tinny.base.paths import cache_path, config_path, is_within, state_path
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.config.workspace import WORKSPACES
from tinny.host.project import state_of
from tinny.host.writable import writable_folders
from tinny.keeper.presence import OWN, STOPPED, UNKNOWN, Status, all_statuses, no_new_boxes
from tinny.work.drafts.record import all_drafts
from tinny.work.git.store import slots_of, stores_in
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.saved.pruning import MAX_AGE_NS, prune
from tinny.work.set_aside import finish_duties

Verdict = tuple[str, bool, str]  # a path, whether it goes, and why

_CONFIG = ("workspaces", "profiles", "agents", "agent-profiles", "workspace-state", "allowed-hosts")
_GUARDS = ("git-ledger-1", "git-vouched-1", "writable-1")
_WIPE = "a full wipe"


def cleanup(*, everything: bool = False, dry_run: bool = False) -> dict[str, Any]:
    """With `everything`, also the configuration, logins, homes, checkpoints and cache."""
    need_host("cleanup")
    with contextlib.nullcontext() if dry_run else no_new_boxes():
        if everything:
            _refuse_if_residents()
        statuses = all_statuses()
        live = {key: status for key, status in statuses.items() if status.state != STOPPED}
        _refuse_if_running(live, everything=everything)
        for line in () if dry_run else finish_duties():
            say(line)
        used = [path for status in live.values() for path in status.uses]
        verdicts = [
            (path, False, "a running box uses it") if any(is_within(its, path) for its in used) else (path, goes, why)
            for path, goes, why in (_all() if everything else _unneeded(statuses))
            if os.path.lexists(path)
        ]
        removed = [{"path": path, "bytes": size_of(path), "why": why} for path, goes, why in verdicts if goes]
        removed += [
            {"path": name, "why": "a container whose box has ended"} for name in clear_leftovers(dry_run=dry_run)
        ]
        images, kept_images = clean_images(everything=everything, dry_run=dry_run)
        if not dry_run:
            _remove({path for path, goes, _ in verdicts if goes})
            refresh_aliases()
    kept = [{"path": path, "why": why} for path, goes, why in verdicts if not goes] + kept_images
    removed += images
    result = {"action": "cleanup" if dry_run else "cleaned", "all": everything, "removed": removed, "kept": kept}
    return result | ({"dryRun": True} if dry_run else {})


def size_of(path: str) -> int:
    """No link is followed, and what cannot be read counts as nothing."""
    total, ahead = 0, [path]
    while ahead:
        with contextlib.suppress(OSError):
            if os.path.isdir(path := ahead.pop()) and not os.path.islink(path):
                ahead += (f"{path}/{name}" for name in os.listdir(path))
            else:
                total += os.lstat(path).st_size
    return total


def _remove(paths: set[str]) -> None:
    for root in writable_folders():
        if state_of(root) in paths and (checkpoints := Checkpoints(root, None, state_of(root))).ids():
            with contextlib.suppress(OSError, ValueError, sqlite3.Error, Problem):  # a damaged store must go too
                prune(checkpoints, max_age_ns=0)  # for their refs, which are in the repositories
    for path in sorted(paths):
        remove_tree(path)


def _refuse_if_residents() -> None:
    """One that is off still has its memory in a home, its spend in an account, and perhaps prompts in its queue."""
    if names := [claim.name for claim in resident_claims()]:
        message = f"a full wipe would take the memory of these residents: {', '.join(names)}"
        raise Problem("residents_exist", message, fix="remove each with `tinny dock rm NAME`", residents=names)


def _refuse_if_running(live: dict[str, Status], *, everything: bool) -> None:
    names = [status.projects[0] if key.startswith(OWN) and status.projects else key for key, status in live.items()]
    if everything and live:
        message = f"a full wipe must wait for these to stop: {', '.join(names)}"
        raise Problem("workspaces_running", message, fix="end their sessions, or use `tinny stop NAME`", running=names)
    if any(status.state == UNKNOWN for status in live.values()):
        message = "the state of a box is unknown, and so is what it uses"
        raise Problem("state_unknown", message, fix="see `tinny list`, and stop it with `tinny stop --force NAME`")


def _unneeded(statuses: dict[str, Status]) -> Iterator[Verdict]:
    for name in list_folder(state_path("boxes-1")):
        key, _, kind = name.rpartition(".")
        if kind in ("lock", "status", "socket") and statuses.get(key, Status(STOPPED)).state == STOPPED:
            yield state_path("boxes-1", name), True, "left by a box that was killed"
    claims = resident_claims()
    for name in sorted(set(list_folder(state_path("workspaces-1"))) - set(WORKSPACES.files())):
        but = next((f", but the resident {claim.name} is in it" for claim in claims if claim.workspace == name), "")
        yield state_path("workspaces-1", name), not but, f"the workspace {name} no longer exists{but}"
    yield from unneeded_roots()
    for folder in unnamed_installs():
        yield folder, True, "no agent or workspace needs this install"
    drafts = (
        draft for name in list_folder(state_path("projects")) for draft in all_drafts(state_path("projects", name))
    )
    for root in sorted(filter(_is_gone, {*writable_folders(), *(draft.root for draft in drafts)})):
        state = state_of(root)
        resident = next((f"the resident {claim.name} is in it" for claim in claims if claim.is_in(root)), None)
        reason = resident or _only_copy(state) or _recent_checkpoint(root, state)
        for path in (state, state_path("homes", folder_name(root))):
            yield path, not reason, f"{root} is gone, but {reason}" if reason else f"{root} is gone"


def _all() -> Iterator[Verdict]:
    for name in list_folder(state_path()):
        if name == "projects":
            for state in (state_path(name, each) for each in list_folder(state_path(name))):
                reason = _only_copy(state)
                yield state, not reason, reason or _WIPE
        elif name in _GUARDS:
            yield state_path(name), False, "it says what boxes could write, which tinny must go on distrusting"
        elif name == "set-aside-1":
            for each in list_folder(state_path(name)):
                if each != "due":
                    yield state_path(name, each), False, "it has the only copy of git files that were set aside"
        elif name not in ("locks", ledger.FOLDER):  # which forgets each image once it is gone
            yield state_path(name), True, _WIPE
    if os.path.islink(config_path()):
        yield config_path(), False, "it is a link to a folder of yours"
    else:
        for name in list_folder(config_path()):
            ours = name in _CONFIG or (name == "ssh" and has_only_aliases())
            yield config_path(name), ours, _WIPE if ours else "tinny did not make it"
    yield cache_path(), True, _WIPE


def _is_gone(root: str) -> bool:
    """One that cannot be looked at, or whose parent is missing too, may be on a disk that is not mounted."""
    try:
        os.lstat(root)
    except OSError as error:
        return isinstance(error, FileNotFoundError) and os.path.isdir(os.path.dirname(root))
    return False


def _only_copy(state: str) -> str | None:
    """What a project's state holds that is nowhere else."""
    for name, why in unlanded_work(state).items():
        return f"the draft {name} was not landed ({why})"
    if any(store.kept or store.due() for slot in slots_of(state) for store in stores_in(slot)):
        return "it holds git work of a box that has not come back; start a box in that project"
    if list_folder(f"{state}/refused-views-1"):
        return "it holds commits that could not come back, in refused-views-1"
    return None


def _recent_checkpoint(root: str, state: str) -> str | None:
    checkpoints = Checkpoints(root, None, state)
    last = next(filter(None, map(checkpoints.read, reversed(checkpoints.ids()))), None)
    is_recent = last and time.time_ns() - last.before.time_ns < MAX_AGE_NS
    return "its checkpoints are recent, and may be the only copy of its files" if is_recent else None
