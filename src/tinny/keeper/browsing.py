"""Take a box's login to the host's browser, once the user has agreed."""

from __future__ import annotations

import contextlib
import re

from tinny.base.problem import Problem
from tinny.host.opener import has_desktop, open_on_desktop
from tinny.keeper.dialog import Declined, Dialog
from tinny.keeper.login_url import Login
from tinny.keeper.port_calls import BoxPorts, describe_boxes, tell_box


def login_question(login: Login) -> list[str]:
    return [
        login.url,
        "",
        f"The box asks to open that page of {login.site} in your browser,",
        f"and to answer on localhost:{login.port} until the login ends.",
        "Agree only if you have just begun this login: the box gets the account.",
    ]


def begin_login(box: BoxPorts, login: Login, *, browser: bool = True) -> bool:
    """Publish its callback, and tell whether a browser was opened."""
    tell_box(box, do="login", ticket=login.ticket)
    return browser and has_desktop() and open_on_desktop(login.url)


def offer_login(ticket: str, dialog: Dialog) -> bool | None:
    """Whether the user agreed; None if no login waits under that ticket."""
    for box in describe_boxes(ticket) if re.fullmatch("[0-9a-f]{16}", ticket) else ():
        if box.login and box.login.ticket == ticket:
            agreed = False
            with contextlib.suppress(Declined), dialog:
                # A whole word, since the box chooses the moment, and could have the user about to press y.
                if agreed := dialog.line(*login_question(box.login), "", "Type yes to go on: ").lower() == "yes":
                    _go_on(box, box.login, dialog)
            return agreed
    return None


def _go_on(box: BoxPorts, login: Login, dialog: Dialog) -> None:
    try:
        if begin_login(box, login):
            return
        news = ["No browser could be opened, so open the address above yourself."]
    except Problem as problem:
        news = [problem.message, f"  fix: {problem.fix}"]
    dialog.show("", "", *news, "Press any key to go back. ")
    dialog.next_keys()
