"""What Pi's keys and logins mean: references to variables, commands, and tokens that expire."""

import os
import re
import time
from collections.abc import Mapping
from typing import Any

COMMAND_SECONDS = 10  # as in Pi
REFRESH_SECONDS = 60
EXPIRY_MARGIN_SECONDS = 60  # below Pi's five minutes, so that Pi agrees whenever a refresh is asked for
REFRESH_WORDS = ("auth", "print-bearer-token", "--provider")
_REFERENCE = re.compile(r"\$(?:([$!])|(\w+)|\{(\w+)\}|\{[^}]*\})", re.ASCII)


def variables_in(value: str) -> tuple[str, ...]:
    return () if value.startswith("!") else tuple(filter(None, map(_variable, _REFERENCE.finditer(value))))


def interpolate(value: str, environ: Mapping[str, str]) -> str:
    """`value` with its `$NAME`, `${NAME}`, `$$` and `$!` filled in. A variable that is not set is empty."""
    return _REFERENCE.sub(lambda m: environ.get(name, "") if (name := _variable(m)) else m[1] or m[0], value)


def _variable(reference: re.Match[str]) -> str:
    name = reference[2] or reference[3] or ""
    return name if name.isidentifier() else ""


def valid_token(login: Any, margin: float) -> str | None:
    """The access token of an entry of auth.json, if it lasts `margin` more seconds."""
    token, expires = (login.get("access"), login.get("expires")) if isinstance(login, dict) else (None, None)
    is_fresh = isinstance(expires, int | float) and expires > (time.time() + margin) * 1000
    return token if is_fresh and isinstance(token, str) else None


def copilot_proxy(token: str) -> str:
    """The part of Copilot's token that names the host for its plan."""
    return found[0] if (found := re.search(r"proxy-ep=[\w.-]+", token)) else ""


def copilot_url(token: str, login: Mapping[str, Any]) -> str | None:
    if proxy := copilot_proxy(token):
        return "https://" + re.sub(r"^proxy\.", "api.", proxy.partition("=")[2])
    domain = login.get("enterpriseUrl")
    return f"https://copilot-api.{domain.rpartition('://')[2]}" if isinstance(domain, str) else None


def output_of(argv: list[str], seconds: float, cwd: str | None, env: Mapping[str, str]) -> str | None:
    """What a program prints, or None if it fails."""
    import signal
    import subprocess

    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    try:
        # A session of its own: Ctrl-C in the middle of a refresh would lose the new refresh token.
        process = subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=True, **streams)
    except (OSError, ValueError):
        return None
    with process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None
    return None if process.returncode else str(output, errors="replace").strip()
