"""See what listens in running boxes, and publish or withdraw their ports.

Each function is for the boxes that have the project of `folder`, or with None for all. A `workspace`, or a `box` by its
id or a resident's name, is found from any folder.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tinny.api.outside import need_host
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.text import printable
from tinny.config.options import Publish
from tinny.config.values import read_publish
from tinny.host.project import find_project
from tinny.host.workspace import need_workspace_state
from tinny.keeper.browsing import begin_login
from tinny.keeper.login_url import Login
from tinny.keeper.port_calls import BoxPorts, Published, describe_boxes, tell_box

Wanted = int | str | Sequence[int | str]  # each is PORT or "HOST_PORT:PORT"


def ports(folder: str | None = ".", *, workspace: str | None = None, box: str | None = None) -> list[BoxPorts]:
    need_host("ports")
    if workspace is not None:
        return describe_boxes(need_workspace_state(workspace))
    if not box:
        return describe_boxes("") if folder is None else _of_project(folder)
    if not (found := describe_boxes(box)):
        fix = "see them with `tinny ports --all`"
        raise Problem("box_not_running", f"no running box is called {printable(box)}", fix=fix, status=NOT_FOUND)
    return found


def publish(
    wanted: Wanted, folder: str | None = ".", *, workspace: str | None = None, box: str | None = None
) -> list[Published]:
    """All of them or none, until the box ends. Of several boxes, it is the one that listens on them."""
    pairs, boxes = _read(wanted), _running(ports(folder, workspace=workspace, box=box))
    inside = {pair.box_port for pair in pairs}
    chosen = _one([each for each in boxes if inside <= {found.port for found in each.listening or ()}] or boxes)
    tell_box(chosen, do="publish", ports=[(pair.host_port, pair.box_port) for pair in pairs])
    return [Published(pair.host_port, pair.box_port) for pair in pairs]


def withdraw(
    wanted: Wanted, folder: str | None = ".", *, workspace: str | None = None, box: str | None = None
) -> list[Published]:
    """With their open connections. A number is the host's port, or failing that a box's."""
    pairs, boxes = _read(wanted), _running(ports(folder, workspace=workspace, box=box))
    found = [each for pair in pairs for each in _published_as(pair, boxes)]
    for owner, port in found:
        tell_box(owner, do="withdraw", ports=[port.host_port])
    return list(dict.fromkeys(port for _, port in found))


def continue_login(
    agrees: Callable[[Login], bool],
    folder: str | None = ".",
    *,
    workspace: str | None = None,
    box: str | None = None,
    browser: bool = True,
) -> bool:
    """Go on with the login that waits in a box, if `agrees` does. Returns whether a `browser` was opened."""
    if not (waiting := [each for each in _running(ports(folder, workspace=workspace, box=box)) if each.login]):
        fix = (
            "begin the login in the box first; if it only prints its address, publish the port with `tinny ports PORT`"
        )
        raise Problem("login_not_found", "no login is waiting", fix=fix, status=NOT_FOUND)
    chosen = _one(waiting)
    assert chosen.login
    return agrees(chosen.login) and begin_login(chosen, chosen.login, browser=browser)


def _of_project(folder: str) -> list[BoxPorts]:
    try:
        return describe_boxes(find_project(folder).state)
    except Problem as problem:
        if problem.code != "project_refused":
            raise
        return []  # such as the home, where a new terminal opens


def _read(wanted: Wanted) -> list[Publish]:
    return list(dict.fromkeys(map(read_publish, [wanted] if isinstance(wanted, int | str) else wanted)))


def _running(boxes: list[BoxPorts]) -> list[BoxPorts]:
    if not boxes:
        fix = "start one, or see the others with `tinny ports --all`"
        raise Problem("box_not_running", "no such box is running", fix=fix, status=NOT_FOUND)
    return boxes


def _one(boxes: list[BoxPorts]) -> BoxPorts:
    if boxes[1:]:
        named = ", ".join(f"{box.id} ({printable(box.name or box.command)})" for box in boxes)
        raise Problem("box_ambiguous", f"several boxes fit: {named}", fix="name one with --box", status=BAD_INPUT)
    return boxes[0]


def _published_as(pair: Publish, boxes: list[BoxPorts]) -> list[tuple[BoxPorts, Published]]:
    every = [(box, port) for box in boxes for port in box.published]
    bare = pair.host_port == pair.box_port
    if found := [(b, p) for b, p in every if p.host_port == pair.host_port and (bare or p.box_port == pair.box_port)]:
        return found
    if bare and (found := [(box, port) for box, port in every if port.box_port == pair.box_port]):
        _one(list(dict.fromkeys(box for box, _ in found)))
        return found
    named = pair.host_port if bare else f"{pair.host_port}:{pair.box_port}"
    raise Problem("port_not_published", f"port {named} is not published", fix="see `tinny ports`", status=NOT_FOUND)
