"""End a box's processes: all of them, or those that one run has started, known by a variable that they inherit."""

from __future__ import annotations

from tinny.keeper.capture import capture_own
from tinny.keeper.session import Session

_SECONDS = 10
# Again until none is left, as one may fork meanwhile. Only a whole variable is followed by a NUL.
_SWEEP = r"""
for round in 1 2 3 4 5; do
    found=
    for file in $(grep -lsF "$0" /proc/[0-9]*/environ); do
        tr '\0' '\n' < "$file" | grep -qxF "$0" && pid=${file#/proc/} && found="$found ${pid%/*}"
    done
    [ -n "$found" ] && kill -9 $found || break
done
"""


def sweep(session: Session, name: str, value: str) -> None:
    session.env.pop(name, None)
    capture_own(session, ["sh", "-c", _SWEEP, f"{name}={value}"], _SECONDS)


def sweep_all(session: Session) -> None:
    """Only process 1 stays."""
    capture_own(session, ["sh", "-c", "kill -9 -1"], _SECONDS)
