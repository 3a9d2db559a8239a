"""Attach to a workspace through tmux or herdr, whose panes outlive the session."""

from __future__ import annotations

from tinny.api.box import Box
from tinny.base.problem import Problem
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


def attach_tmux(box: Box) -> int:
    if box.run(["sh", "-c", "command -v tmux"]).returncode:
        where = "add tmux to its container profile's `packages`" if box.spec.image else "install tmux on this machine"
        raise Problem("program_missing", "this box has no tmux", fix=f"{where}, or pass `--attach shell`")
    # The gate's address names the session whose caps apply, so new panes need this one's.
    return box.attach(["sh", "-c", _TMUX, "tmux", *proxy_variables()], is_shell=True)
