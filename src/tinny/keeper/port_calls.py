"""Call running keepers about their ports. `tinny.keeper.publishing` answers."""

from __future__ import annotations

import json
from typing import Any

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.keeper.control import tell_keepers
from tinny.keeper.listeners import Listener
from tinny.keeper.login_url import Login


class Published(Record):
    host_port: int
    box_port: int
    for_login: bool = False  # and so withdrawn when that ends


class BoxPorts(Record):
    id: str
    name: str | None  # a workspace's or a resident's
    project: str
    command: str  # what the box was started for
    listening: tuple[Listener, ...] | None  # None if the box did not say
    published: tuple[Published, ...]
    login: Login | None  # one that waits for the user


def describe_boxes(of: str) -> list[BoxPorts]:
    """`of` is an id, a name, a folder in tinny's state or a login's ticket. If it is empty, all answer."""
    return sorted(map(_box_ports, _call(of, do="list")), key=lambda box: (box.project, box.name or "", box.id))


def tell_box(box: BoxPorts, **request: object) -> None:
    if not _call(box.id, **request):
        raise Problem("box_ended", "the box does not answer any more", fix="see `tinny ports` for those that run")


def _call(of: str, **request: object) -> list[Any]:
    replies = tell_keepers("ports", json.dumps({"of": of, **request}))
    for _, code, message, fix, status in (reply for reply in replies if reply[0] == "problem"):
        raise Problem(code, message, fix=fix, status=int(status))
    return [json.loads(reply[1]) for reply in replies if reply[0] == "ok"]


def _box_ports(said: dict[str, Any]) -> BoxPorts:
    return BoxPorts(**said).replace(
        listening=None if said["listening"] is None else tuple(Listener(**each) for each in said["listening"]),
        published=tuple(Published(*each) for each in said["published"]),
        login=said["login"] and Login(**said["login"]),
    )
