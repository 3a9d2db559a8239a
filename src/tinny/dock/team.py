"""A team: the residents whose manifests name it, and in `teams-1/` its count of messages and its lock."""

from __future__ import annotations

from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.dock.manifest import Manifest
from tinny.dock.names import MANIFEST, all_names, check_name, resident_path
from tinny.dock.stored import read_record, write_record

MAX_MESSAGES = 100


class Team(Record):
    name: str
    max_messages: int = MAX_MESSAGES
    messages: int = 0  # since the user last sent a member a prompt
    silenced: bool = False  # one was refused at the limit

    @property
    def reason(self) -> str | None:
        return f"team {self.name} reached its limit of {self.max_messages} messages" if self.silenced else None


def team_path(name: str, *parts: str) -> str:
    return state_path("teams-1", check_name(name, "team"), *parts)


def team_lock(name: str) -> Lock:
    """No message is queued while it is held."""
    return Lock(team_path(name, "lock"))


def load_team(name: str) -> Team:
    return read_record(Team, team_path(name, "team.json")) or Team(name)


def save_team(team: Team) -> None:
    """For the holder of the lock."""
    write_record(team, team_path(team.name, "team.json"))


def members(name: str) -> list[str]:
    found = (read_record(Manifest, resident_path(each, MANIFEST)) for each in all_names())
    return [each.name for each in found if each and each.team == name]


def known_members(name: str) -> list[str]:
    if names := members(check_name(name, "team")):
        return names
    fix = f"see `tinny dock ls`, or begin it with `tinny dock spawn --team {name}`"
    raise Problem("team_not_found", f"no such team: {name}", fix=fix, status=NOT_FOUND)


def limit_messages(name: str, limit: int) -> None:
    if limit < 0:
        raise Problem("bad_limit", f"--max-messages cannot be {limit}", fix="give 0 or more", status=BAD_INPUT)
    with team_lock(name):
        team = load_team(name)
        save_team(team.replace(max_messages=limit, silenced=team.silenced and limit <= team.max_messages))


def count_afresh(name: str) -> None:
    """The user has spoken, so what follows is no longer the agents' talk among themselves."""
    with team_lock(name):
        if (team := load_team(name)).messages or team.silenced:
            save_team(team.replace(messages=0, silenced=False))
