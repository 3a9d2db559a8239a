"""The ProxyCommand of a workspace's alias: NAME CONFIG STATE CACHE. It passes ssh a connection, and ends.

Each login waits for this, so for a running box it loads next to nothing.
"""

from __future__ import annotations

import _socket
import os
import select
import sys

from tinny.base.paths import current_folder
from tinny.base.problem import Problem, as_problem
from tinny.base.text import say
from tinny.host.ssh_settings import refuse_leaks
from tinny.keeper.opening import join, landing, receive, send

_LABEL = "an SSH connection"
_RECEIPT_SECONDS = 1


def main() -> None:
    name, *folders = sys.argv[1:]
    os.environ.update(zip(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"), folders, strict=True))
    try:
        refuse_leaks(f"tinny-{name}")
        _hand_over(_join(name) or _open(name))
    except (Problem, OSError) as error:
        from tinny.cli.output import show_problem

        show_problem(as_problem(error), as_json=False)
        os._exit(1)
    except KeyboardInterrupt:
        os._exit(1)
    os._exit(0)


def _hand_over(connection: int) -> None:
    """ssh hangs up once it has the connection. If we ended before that, macOS might empty it."""
    ssh = _socket.socket(fileno=1)
    ssh.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, connection.to_bytes(4, sys.byteorder))])
    select.select([ssh], [], [], _RECEIPT_SECONDS)


def _join(name: str) -> int | None:
    """None if the box does not run, or is not just what its workspace says now."""
    try:
        entered = join(name, "join", _LABEL)
    except OSError:
        return None
    if entered is None:
        return None
    wire, joined = entered
    for notice in joined.notices:
        say(notice)
    if agent := os.environ.get("SSH_AUTH_SOCK"):
        send(wire, "ssh-agent", agent)
        receive(wire)
    send(wire, "ssh", (landing(current_folder(), joined.folders), None))
    return receive(wire)[2][0]


def _open(name: str) -> int:
    from tinny.api.box import Box
    from tinny.config.workspace import load_workspace

    if not load_workspace(name).sshd:  # the file was edited by hand, so the alias is still there
        raise Problem("no_ssh_alias", f"{name} has SSH turned off", fix="set `sshd: true` in the workspace")
    box = Box(current_folder(), workspace=name)
    box.start(_LABEL)
    for notice in (*box.spec.notices, *box.notices):
        say(notice)
    return box.hand_to_ssh()
