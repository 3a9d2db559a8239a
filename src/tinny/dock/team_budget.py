"""What a team's members share: its caps and its limit on messages, from the first one's spawn to the last one's end."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from tinny.api import households
from tinny.base.files import make_folder, remove_tree
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.dock import caps, power
from tinny.dock.manifest import Manifest, load
from tinny.dock.names import check_name
from tinny.dock.team import limit_messages, members, team_path
from tinny.gate.spend import Caps


def check_membership(member: Manifest, max_messages: int | None) -> None:
    if member.team is None:
        if max_messages is not None:
            raise Problem("usage", "--max-messages needs a team", fix="add --team TEAM", status=BAD_INPUT)
    elif check_name(member.team, "team") and member.workspace:
        message = "a member needs a box of its own: all in a workspace's box could speak as it"
        raise Problem("team_in_workspace", message, fix="leave out -w, or --team", status=BAD_INPUT)
    check_messages(max_messages)


def check_messages(limit: int | None) -> None:
    if limit is not None and not (isinstance(limit, int) and limit >= 0):
        raise Problem("usage", f"--max-messages cannot be {limit!r}", fix="give 0 or more", status=BAD_INPUT)


@contextlib.contextmanager
def joining(team: str, given: Caps, max_messages: int | None) -> Iterator[None]:
    """Around a member's creation. If that fails, the team stays as it was."""
    with _membership(team):
        if _forget_if_empty(team):
            share(team, given, max_messages)
        try:
            yield
        except BaseException:
            _forget_if_empty(team)
            raise
        share(team, given, max_messages)


def leave(team: str) -> None:
    """Once a member's manifest is gone."""
    with _membership(team):
        _forget_if_empty(team)


def share(team: str, given: Caps, max_messages: int | None) -> None:
    make_folder(team_path(team))  # by which a team's name is known
    caps.give(caps.team_account(team), given)
    if max_messages is not None:
        limit_messages(team, max_messages)
    for name in members(team) if caps.any_given(given) else ():
        with contextlib.suppress(Problem):
            caps.note_raised(load(name))
        with contextlib.suppress(Problem):
            power.ring(name)  # each has its own timer for the deadline, and for the next day


def _forget_if_empty(team: str) -> bool:
    if members(team):
        return False
    caps.team_account(team).remove()
    households.remove_homes(households.of_team(team))
    remove_tree(team_path(team))
    return True


def _membership(team: str) -> Lock:
    return Lock(state_path("locks", f"team-{team}"))
