"""Find the real value of a key or a login of Pi's, for the gate.

A source is `pi FOLDER KIND WHEREABOUTS FILE PLACE...`, and KIND says what the text at PLACE in FOLDER/FILE is:

    value     a literal, a reference to variables or a `!command`
    literal   the key itself
    url N     a URL, of which the key is the Nth value of its query that looks like one
    login     the access token of a subscription
"""

from __future__ import annotations

import os
import time
from _thread import allocate_lock
from typing import Any
from urllib.parse import unquote

from tinny.base.cache import stamp
from tinny.base.digest import digest
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.pi_auth import (
    COMMAND_SECONDS,
    EXPIRY_MARGIN_SECONDS,
    REFRESH_SECONDS,
    REFRESH_WORDS,
    interpolate,
    output_of,
    valid_token,
)
from tinny.base.problem import Problem
from tinny.base.settings import read_settings
from tinny.config.pi_values import (
    found_at,
    keys_in_query,
    split_scheme,
    strings,
    whereabouts,
    without_user,
)
from tinny.host.node import is_node_script, own_node
from tinny.host.programs import find_program, users_path
from tinny.host.writable import box_could_write

RETRY_SECONDS = 5
# Pi runs a command of auth.json once, and the others for each request, since they may print short-lived tokens.
_OUTPUT_LASTS_SECONDS = {"auth.json": float("inf"), "models.json": 30, "mcp.json": 30}

_files: dict[str, tuple[object, dict[str, Any]]] = {}
_outputs: dict[str, tuple[float, str]] = {}
_refreshes: dict[tuple[str, str], tuple[float, Problem]] = {}
_running = allocate_lock()


def reveal_pi(source: tuple[str, ...]) -> str:
    _, folder, kind, then, file, *place = source
    owner = place[0 if file == "auth.json" else 1]
    home, table = ("mcp.json", "mcpServers") if file == "mcp.json" else ("models.json", "providers")
    if whereabouts(found_at(_read(f"{folder}/{home}"), table, owner)) != then:
        raise Problem("secret_moved", f"{owner} has a new address in Pi's {home}", fix="start a new box")
    if kind == "login":
        return _access_token(folder, owner)
    text = found_at(_read(f"{folder}/{file}"), *place)
    if not isinstance(text, str):
        return ""
    if kind == "literal":
        return text
    if kind != "value":
        url = without_user(text)
        spans = keys_in_query(url)[int(kind.removeprefix("url ")) :]
        return unquote(url[slice(*spans[0])]) if spans else ""
    if text.startswith("!"):
        return _output(text[1:], _OUTPUT_LASTS_SECONDS[file], f"the command for {owner} in Pi's {file}")
    own = {} if file == "mcp.json" else found_at(_read(f"{folder}/auth.json"), owner, "env")
    return interpolate(split_scheme(text)[1], os.environ | {at[0]: value for at, value in strings(own) if at and value})


def _read(path: str) -> dict[str, Any]:
    now = stamp(path)
    if (known := _files.get(path)) and known[0] == now:
        return known[1]
    if box_could_write(os.path.realpath(path)):
        return {}
    # Pi empties auth.json and then writes it, so a file that is blank or cut short may be whole in a moment.
    for pause in (0.02, 0.2, 0):
        try:
            if (content := read_settings(path)) or not now or now[2]:
                break
        except Problem:
            if not pause:
                raise
        time.sleep(pause)
        now = stamp(path)
    _files[path] = now, content or {}
    return content or {}


def _output(command: str, lasts: float, what: str) -> str:
    if (known := _outputs.get(command)) and time.time() < known[0]:
        return known[1]
    with _running:
        if (latest := _outputs.get(command)) and latest is not known:
            return latest[1]
        output = _run(["/bin/sh", "-c", command], COMMAND_SECONDS)
        if not output:
            fix = "make it print the key from any folder; it runs on the host, in /"
            raise Problem("secret_missing", f"{what} {'failed' if output is None else 'printed nothing'}", fix=fix)
        _outputs[command] = time.time() + lasts, output
        return output


def _access_token(folder: str, provider: str) -> str:
    """Only the host's Pi ever uses the refresh token, under its own lock, so a rotation cannot be lost."""
    if token := _fresh_token(folder, provider, EXPIRY_MARGIN_SECONDS):
        return token
    # Pi's lock would do, but this one spares the other boxes a Node process each.
    with Lock(state_path("locks", f"pi-login-{digest(folder)}")):
        if token := _fresh_token(folder, provider, EXPIRY_MARGIN_SECONDS):
            return token
        retry_at, problem = _refreshes.get((folder, provider), (0, None))
        if problem is None or time.time() >= retry_at:
            problem = _refresh(folder, provider)
            _refreshes[folder, provider] = time.time() + RETRY_SECONDS, problem
        if token := _fresh_token(folder, provider, 0):
            return token
        raise problem


def _fresh_token(folder: str, provider: str, margin: float) -> str | None:
    return valid_token(_read(f"{folder}/auth.json").get(provider), margin)


def _refresh(folder: str, provider: str) -> Problem:
    """Have Pi refresh the login, and return what to say if it is still expired afterwards."""
    message = f"Pi's login for {provider} has expired"
    if not (pi := find_program("pi")):
        return Problem(
            "login_expired", f"{message}, and there is no Pi on the host to refresh it", fix="put pi on PATH"
        )
    start = [node, pi] if (node := own_node()) and is_node_script(pi) else [pi]
    _run([*start, *REFRESH_WORDS, provider], REFRESH_SECONDS, PI_CODING_AGENT_DIR=folder)
    _files.pop(f"{folder}/auth.json", None)
    # What Pi said is left out: this text goes to the box, and a token server's answer may quote a token.
    fix = f"run `pi auth login {provider}` on the host"
    return Problem("login_expired", f"{message}, and Pi on the host could not refresh it", fix=fix)


def _run(argv: list[str], seconds: float, **variables: str) -> str | None:
    """Run a program with nothing that a box could write as its folder or on its PATH."""
    env = os.environ | {"PATH": users_path(), "PWD": "/", **variables}
    return output_of(argv, seconds, "/", env)
