"""Attach to a workspace through tmux or herdr, whose panes outlive the session."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Callable

from tinny.api.box import Box
from tinny.api.ssh import aliases_file, ensure_alias
from tinny.base.files import write_atomic
from tinny.base.paths import cache_path
from tinny.base.problem import Problem
from tinny.config.workspace import Workspace
from tinny.host.programs import find_program, need_program, program_folders
from tinny.plan.gate import proxy_variables

# tmux would fall back on /bin/sh for panes, and refuses a terminal that the box's terminfo lacks.
_TMUX = """\
export SHELL="$(command -v "${SHELL:-bash}" || command -v bash || command -v sh)"
! command -v infocmp >/dev/null || infocmp >/dev/null 2>&1 || export TERM=xterm-256color
for name do
    shift
    if value=$(printenv "$name"); then set -- "$@" set-environment -g "$name" "$value" ';'; fi
done
exec tmux start-server ';' "$@" new-session -A -s tinny"""


def attacher(mode: str, box: Box, workspace: Workspace) -> Callable[[], int]:
    """What to do once the box runs. Whatever the host lacks for it is said now."""
    if mode == "tmux":
        return lambda: _attach_tmux(box)
    if not workspace.sshd:
        fix = "set `attach: herdr` or `sshd: true` in the workspace, or pass `--attach tmux`"
        raise Problem("no_ssh_alias", f"herdr attaches over SSH, which {workspace.name} does not have", fix=fix)
    if not (herdr := find_program("herdr")):
        fix = "install herdr from herdr.dev, or pass `--attach tmux` or `--attach shell`"
        raise Problem("program_missing", "herdr is not installed on this machine", fix=fix)
    ssh = need_program("ssh", "openssh-client")
    return lambda: _attach_herdr(herdr, ssh, ensure_alias(workspace.name))


def _attach_herdr(herdr: str, ssh: str, alias: str) -> int:
    """herdr runs the `ssh` on its PATH. Ours knows the alias with no `Include`, and has none of the user's `Host *`."""
    # herdr would keep its shared connection for ever, and so the box, if its terminal is closed. The first value wins.
    ours = shlex.join([ssh, "-F", aliases_file(), "-oControlPersist=2"])
    script = f'#!/bin/sh\n[ "$1" != -F ] || shift 2\nexec {ours} "$@"\n'
    write_atomic(path := cache_path("herdr-1", "ssh"), script, mode=0o700, durable=False)
    env = os.environ | {"PATH": ":".join([os.path.dirname(path), *program_folders()])}
    status = subprocess.run([herdr, "--remote", alias], env=env, check=False).returncode
    return status if status >= 0 else 128 - status


def _attach_tmux(box: Box) -> int:
    if box.run(["sh", "-c", "command -v tmux"]).returncode:
        where = "add tmux to its container profile's `packages`" if box.spec.image else "install tmux on this machine"
        raise Problem("program_missing", "this box has no tmux", fix=f"{where}, or pass `--attach shell`")
    # The gate's address names the session whose caps apply, so new panes need this one's.
    return box.attach(["sh", "-c", _TMUX, "tmux", *proxy_variables()], is_shell=True)
