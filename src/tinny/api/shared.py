"""List, stop and delete the shared boxes of workspaces. Results are what the commands print as JSON."""

from __future__ import annotations

import os
import time

from tinny.api.outside import need_host
from tinny.base.problem import UNCONFIRMED, Problem
from tinny.base.text import count, say
from tinny.config.workspace import WORKSPACES, Workspace, all_workspaces, load_workspace
from tinny.keeper.presence import OWN, RUNNING, STOPPED, UNKNOWN, Presence, Status, all_statuses, box_file, read_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def list_boxes() -> list[dict[str, Any]]:
    """Every named workspace, and then the running boxes of implicit ones, which have no name."""
    need_host("list")
    try:
        statuses, otherwise = all_statuses(), Status(STOPPED)
    except OSError:
        statuses, otherwise = {}, Status(UNKNOWN)
    rows = []
    for name, workspace in all_workspaces().items():
        row = _row(name, statuses.pop(name, otherwise))
        if isinstance(workspace, Workspace):
            rows.append(row | {"profile": workspace.profile, "projects": len(workspace.projects)})
        else:
            rows.append(row | {"error": workspace.message})
    for key, status in statuses.items():
        if status.state != STOPPED:
            folder = status.projects[0] if status.projects else None
            rows.append(_row(None, status) | {"folder": folder} if key.startswith(OWN) else _row(key, status))
    return rows


def workspace_status(name: str) -> str:
    """running, stopped or unknown."""
    return _status(name).state


def stop(name: str, *, force: bool = False, dry_run: bool = False, kill: bool = False) -> dict[str, Any]:
    """Sessions are ended only with `force`. With `kill`, so is a keeper that takes more than five seconds."""
    from tinny.keeper.stopping import stop_box

    need_host("stop")
    status = _status(name)
    result = {"name": name, "status": status.state, "sessions": _sessions(status), **_working(status)}
    if dry_run:
        return {"action": "stop", **result, "dryRun": True}
    if not stop_box(name, even_if_held=force, kill=kill):
        working = read_status(name).working  # the keeper has just looked
        ended = [count(max(status.sessions, 1), "session")] if status.sessions or not working else []
        ended += [f"the work of {', '.join(working)}"] if working else []
        message = f"stopping {name} would end {' and '.join(ended)}"
        raise Problem("confirmation_required", message, fix="pass --force", status=UNCONFIRMED)
    _finish_for_killed_keeper(name)
    return {"action": "none" if status.state == STOPPED else "stopped", **result, "status": STOPPED}


def delete(name: str, *, dry_run: bool = False) -> dict[str, Any]:
    """Its definition, box, home, saved state and own image. Its projects stay, with their checkpoints and drafts."""
    from tinny.api.image_removal import delete_images
    from tinny.api.shared_cleanup import size_of
    from tinny.api.ssh import remove_alias
    from tinny.api.workspaces import workspaces
    from tinny.base.files import remove_tree
    from tinny.host.workspace import saved_state, workspace_state
    from tinny.keeper.stopping import stop_box
    from tinny.keeper.visit import no_answer

    need_host("delete")
    file, status = WORKSPACES.need(name), read_status(name)
    folders = [folder for folder in (saved_state(name), workspace_state(name)) if os.path.lexists(folder)]
    saved = [{"path": folder, "bytes": size_of(folder)} for folder in folders]
    result = {"name": name, "status": status.state, "sessions": _sessions(status), "file": file, "savedState": saved}

    def images() -> dict[str, Any]:
        return dict(zip(("images", "keptImages"), delete_images(name, dry_run=dry_run), strict=True))

    if dry_run:
        return {"action": "delete", **result, **images(), "dryRun": True}
    presence, deadline = Presence(name), time.monotonic() + 5
    while not presence.claim(Status(UNKNOWN)):  # as its keeper, so that nobody opens it meanwhile
        if not stop_box(name, even_if_held=False):
            raise in_use(name)
        if time.monotonic() > deadline and read_status(name).state != STOPPED:
            raise no_answer(name)
    try:
        _finish_for_killed_keeper(name)
        remove_alias(name)
        with workspaces.lock():
            for path in (*folders, box_file(name, "log"), file):
                remove_tree(path)
    finally:
        presence.close()
    return {"action": "deleted", **result, **images(), "status": STOPPED}


def in_use(name: str) -> Problem:
    from tinny.keeper.opening import way_to_free

    fix = way_to_free(name, _working(read_status(name)).get("working", ()))
    return Problem("workspace_in_use", f"{name} cannot be deleted while it is in use", fix=fix)


def _finish_for_killed_keeper(name: str) -> None:
    """Its commits would otherwise wait for a next box, which may never come."""
    from tinny.api.recover import recover
    from tinny.host.workspace import look_members
    from tinny.work.set_aside import finish_duties

    for line in finish_duties():  # first, as it decides which repositories are believed
        say(line)
    try:
        members = look_members(load_workspace(name))[0]
    except Problem:
        return  # a box can outlive its workspace's file, and its projects
    for member in members:
        try:
            lines = [line for outcome in recover(member.project) for line in outcome.warnings]
        except Problem as problem:
            lines = [str(problem)]
        for line in lines:
            say(line)


def _status(name: str) -> Status:
    """A box can outlive its workspace's file."""
    status = Status(STOPPED) if "/" in name or name.startswith(OWN) else read_status(name)
    if status.state != RUNNING and name not in (names := WORKSPACES.files()):
        raise WORKSPACES.not_found(name, names)
    return status


def _sessions(status: Status) -> int | None:
    return None if status.state == UNKNOWN else status.sessions


def _working(status: Status) -> dict[str, list[str]]:
    """The keeper keeps up with it only while there is no session."""
    return {"working": list(status.working)} if status.working and not status.sessions else {}


def _row(name: str | None, status: Status) -> dict[str, Any]:
    left = None if status.stops_at is None else max(0, round((status.stops_at - time.monotonic()) * 1000))
    return {
        "name": name,
        "profile": status.profile or None,
        "status": status.state,
        "sessions": _sessions(status),
        "projects": len(status.projects),
        "shutdownMs": left,
        **_working(status),
    }
