"""Decide whether an address that a box wants opened is a login, and which port it calls back to."""

from __future__ import annotations

import re
from urllib.parse import parse_qs

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.base.text import printable

MAX_URL = 1500  # about what one screen shows
# Narrow, so that no browser can read another host in it than the one that the user is shown.
_URL = re.compile(r"https://((?:[a-z0-9-]{1,63}\.){1,8}[a-z][a-z0-9-]{1,62})(?::\d{1,5})?(?:/[^?#]*)?\?([^#]*)", re.I)
_CHARACTERS = re.compile(r"[\w.~:/?@!$&'()*+,;=%\[\]-]+", re.ASCII)
_CALLBACK = re.compile(r"http://(?:localhost|127\.0\.0\.1):([1-9][0-9]{3,4})(?:[/?].*)?")


class Login(Record):
    url: str
    site: str
    port: int
    ticket: str  # names this very request, so that a box cannot swap it while the user reads


def read_login(url: object, ticket: str) -> Login:
    if isinstance(url, str) and len(url) <= MAX_URL and _CHARACTERS.fullmatch(url) and (parts := _URL.fullmatch(url)):
        site, callbacks = parts[1].lower(), parse_qs(parts[2]).get("redirect_uri", [])
        callback = _CALLBACK.fullmatch(callbacks[0]) if len(callbacks) == 1 else None
        if callback and 1024 <= (port := int(callback[1])) < 1 << 16 and not site.endswith(".localhost"):
            return Login(url, site, port, ticket)
    # Programs such as `gh browse` do not print the address themselves.
    message = f"a box has no browser but for logins, so open {printable(str(url)[:MAX_URL])} yourself"
    raise Problem("not_a_login", message, fix="for a server in the box, first run `tinny ports PORT` on the host")
