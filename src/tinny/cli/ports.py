"""`tinny ports`."""

from __future__ import annotations

from typing import Any

from tinny.api import ports as api
from tinny.base.text import printable, say
from tinny.cli.grammar import Call, usage_problem
from tinny.cli.output import confirm, print_json, print_table
from tinny.cli.questions import tell
from tinny.keeper.browsing import login_question
from tinny.keeper.login_url import Login
from tinny.keeper.port_calls import BoxPorts, Published


def ports(call: Call) -> None:
    if sum(map(call.has, ("all", "workspace", "box"))) > 1:
        raise usage_problem(call.command, "give only one of --all, --workspace and --box")
    if call.has("login") and (call.words or call.has("remove")):
        raise usage_problem(call.command, "--login takes no port, and no --remove")
    if call.has("remove") and not call.words:
        raise usage_problem(call.command, "--remove needs a port")
    where: dict[str, Any] = {name: call.value(name) for name in ("workspace", "box")}
    where["folder"] = None if call.has("all") else "."
    if call.has("login"):
        _login(call, where)
    elif call.words:
        _change(call, where)
    else:
        _list(call, api.ports(**where))


def _change(call: Call, where: dict[str, Any]) -> None:
    action, change = ("withdrawn", api.withdraw) if call.has("remove") else ("published", api.publish)
    changed = change(call.words, **where)
    if call.json:
        return print_json({"action": action, "ports": list(map(_port_json, changed))})
    for port in changed:
        leads = "no longer leads" if call.has("remove") else "leads"
        print(f"localhost:{port.host_port} {leads} to the box's port {port.box_port}")


def _login(call: Call, where: dict[str, Any]) -> None:
    asked = []

    def agrees(login: Login) -> bool:
        asked.append(login)
        for line in () if call.json else login_question(login):
            tell(line)
        confirm(call, f"Log the box in to {login.site}?", login=_login_json(login))
        return True

    opened = api.continue_login(agrees, **where, browser=not call.has("no-open"))
    if call.json:
        print_json({"action": "login", **_login_json(asked[0]), "opened": opened})
    else:
        print("Go on in your browser" if opened else "Open the address above in your browser")


def _list(call: Call, boxes: list[BoxPorts]) -> None:
    if call.json:
        return print_json({"boxes": list(map(_box_json, boxes))})
    if not boxes:
        say("no box is running" + ("" if call.has("all") else " there; `tinny ports --all` lists every box"))
    for box in boxes:
        print(printable(f"{box.id}  {box.name or box.command}  in {box.project}"))
        rows = _rows(box)
        print_table([("PORT", "ADDRESS", "PROGRAM", "ON THE HOST"), *rows] if rows else [], indent="  ")
        if not box.listening:
            print("  the box did not say what listens" if box.listening is None else "  nothing listens")
        if box.login:
            print(f"  a login to {box.login.site} waits: tinny ports --login --box {box.id}")


def _rows(box: BoxPorts) -> list[tuple[int, str, str, str]]:
    rows = []
    for port in sorted({each.port for each in box.listening or ()} | {each.box_port for each in box.published}):
        here = [each for each in box.listening or () if each.port == port]
        outside = [
            f"localhost:{p.host_port}{' (login)' if p.for_login else ''}" for p in box.published if p.box_port == port
        ]
        cells = ([each.address for each in here], [each.program for each in here], outside)
        addresses, programs, places = (", ".join(dict.fromkeys(filter(None, cell))) or "-" for cell in cells)
        rows.append((port, addresses, programs, places))
    return rows


def _box_json(box: BoxPorts) -> dict[str, object]:
    return box.as_dict() | {
        "listening": None if box.listening is None else [each.as_dict() for each in box.listening],
        "published": list(map(_port_json, box.published)),
        "login": _login_json(box.login) if box.login else None,
    }


def _port_json(port: Published) -> dict[str, object]:
    return {"hostPort": port.host_port, "boxPort": port.box_port, "forLogin": port.for_login}


def _login_json(login: Login) -> dict[str, object]:
    return {"url": login.url, "site": login.site, "port": login.port}
