"""Show long text on a terminal through the user's pager."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from tinny.base.paths import home
from tinny.base.problem import Problem
from tinny.host.programs import find_program, users_path

_NOT_FOUND = 127


def page(lines: Iterable[str]) -> None:
    """An empty $PAGER means none."""
    command = os.environ.get("PAGER", "less" if find_program("less") else "")
    if not command.strip():
        sys.stdout.writelines(lines)
        return
    # The work is not reviewed yet, so no `less` from the project's `.venv/bin` may run.
    env = {"LESS": "FRX", **os.environ, "PATH": users_path()}
    folder = home() if os.path.isdir(home()) else "/"
    pager = subprocess.Popen(command, shell=True, cwd=folder, env=env, stdin=subprocess.PIPE, errors="backslashreplace")
    assert pager.stdin
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the pager's
    try:
        with suppress(BrokenPipeError), pager.stdin:
            pager.stdin.writelines(lines)
    finally:
        pager.wait()
    if pager.returncode == _NOT_FOUND:
        raise Problem("pager_missing", f"cannot run the pager {command!r}", fix="repair $PAGER, or set it to nothing")
