"""A team: the residents whose manifests name it, and in `teams-1/` its count of messages."""

from __future__ import annotations

from tinny.base.files import list_folder
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.dock.manifest import Manifest, load
from tinny.dock.names import TEAM_MARK, all_names, check_name, is_name, resident_path
from tinny.dock.status import STOPPED, claim_life, publish, read_status
from tinny.dock.stored import read_record, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.dock.prompts import Prompt

MAX_MESSAGES = 100
_TOOLS = "`team_list` names the members, and `team_send` messages one or all."
_COMMAND = "The command `tinny-team list` names the members; `tinny-team send NAME TEXT` or `all TEXT` sends."


class Team(Record):
    name: str
    max_messages: int = MAX_MESSAGES
    messages: int = 0  # since the user last sent a member a prompt
    silenced: bool = False  # one was refused at the limit
    was_damaged: bool = False  # so the count is unknown, and taken to be at the limit

    @property
    def reason(self) -> str | None:
        if self.was_damaged:
            lost = f"the file with the count and limit of team {self.name}'s messages was damaged"
            return f"{lost}; your next prompt starts the count again, with a limit of {self.max_messages}"
        return f"team {self.name} reached its limit of {self.max_messages} messages" if self.silenced else None


def team_path(name: str, *parts: str) -> str:
    return state_path("teams-1", check_name(name, "team"), *parts)


def team_lock(name: str) -> Lock:
    """No message is queued while it is held."""
    return Lock(team_path(name, "lock"))


def load_team(name: str) -> Team:
    path = team_path(name, "team.json")
    try:
        return (read_record(Team, path) or Team(name)).replace(name=name)
    except Problem:
        return Team(name, messages=MAX_MESSAGES, silenced=True, was_damaged=True)


def save_team(team: Team) -> None:
    """For the holder of the lock."""
    write_record(team, team_path(team.name, "team.json"))


def members(name: str) -> list[str]:
    return [each for each in all_names() if team_of(each) == name]


def team_of(resident: str) -> str | None:
    """One whose manifest is damaged may still be at work, so it must keep its team, and with that its caps."""
    try:
        return (team := load(resident).team) and check_name(team, "team")
    except Problem:
        marks = [each for each in list_folder(resident_path(resident)) if each.startswith(TEAM_MARK)]
        return next(filter(is_name, (mark.removeprefix(TEAM_MARK) for mark in marks)), None)


def known_members(name: str) -> list[str]:
    if names := members(check_name(name, "team")):
        return names
    fix = f"see `tinny dock ls`, or begin it with `tinny dock spawn --team {name}`"
    raise Problem("team_not_found", f"no such team: {name}", fix=fix, status=NOT_FOUND)


def limit_messages(name: str, limit: int) -> None:
    with team_lock(name):
        team = load_team(name)
        silenced = team.silenced and limit <= team.max_messages
        save_team(team.replace(max_messages=limit, silenced=silenced, was_damaged=False))


def count_afresh(name: str) -> None:
    """The user has spoken, so what follows is no longer the agents' talk among themselves."""
    with team_lock(name):
        if (team := load_team(name)).messages or team.reason:
            save_team(team.replace(messages=0, silenced=False, was_damaged=False))


def rousing(member: str) -> Lock:
    """Held while a message wakes it, and while the user stops it."""
    return Lock(resident_path(member, "rousing.lock"))


def keep_off(member: str) -> None:
    """A message wakes one that has failed, so the user's stop must leave it stopped."""
    status = read_status(member)
    if life := claim_life(member):
        with life:
            publish(member, status.replace(state=STOPPED))


def worded(member: Manifest, prompt: Prompt) -> str:
    """The prompt as the agent gets it. Each says that there is a team, so no compaction can lose that."""
    text = prompt.text
    if prompt.sender:  # who cannot know the id beforehand, and so cannot pass a part off as another's words
        text = f"[Message {prompt.id} from your teammate {prompt.sender}]\n{text}\n[End of message {prompt.id}]"
    elif not member.team or text.startswith("/"):
        return text
    how = _TOOLS if member.agent == "pie" and member.tools is None else _COMMAND
    return (
        f"{text}\n\n[You are {member.name} in the team {member.team}. {how} They see nothing else that you say. "
        "Their answers come as new prompts, after your turn. Send no message that only thanks or agrees.]"
    )
