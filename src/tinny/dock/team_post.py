"""What a member's keeper answers to `tinny-team`. It takes the sender and the team from the manifest, never the box."""

from __future__ import annotations

from typing import Any

from tinny.base.problem import Problem
from tinny.base.text import printable, size_text
from tinny.dock import events, power, prompts
from tinny.dock.status import STOPPED, read_status
from tinny.dock.team import load_team, members, rousing, save_team, team_lock

MAX_MESSAGE_BYTES = 64 << 10


class Post:
    def __init__(self, sender: str, team: str) -> None:
        self._sender, self._team = sender, team

    def answer(self, request: dict[str, Any]) -> str:
        names = members(self._team)
        others = [name for name in names if name != self._sender]
        match request:
            case {"do": "list"}:
                return "\n".join(f"{name} {read_status(name).state if name in others else '(you)'}" for name in names)
            case {"do": "send", "to": str(to), "text": str(text)} if to in others:
                return self._send([to], text)
            case {"do": "all", "text": str(text)} if others:
                return self._send(others, text)
            case {"do": "send" | "all", "text": str()}:
                fix = f"name one of {', '.join(others)}" if others else "you are its only member"
                raise Problem("member_not_found", f"team {self._team} has no such other member", fix=fix)
        raise Problem("bad_request", "a team knows no such request", fix="see `tinny-team --help`")

    def _send(self, names: list[str], text: str) -> str:
        data = text.encode(errors="replace")
        if not text.strip() or len(data) > MAX_MESSAGE_BYTES:
            fix = f"send some text, and at most {size_text(MAX_MESSAGE_BYTES)}"
            raise Problem("bad_message", "the message is empty or too large", fix=fix)
        with team_lock(self._team):
            team = load_team(self._team)
            if team.messages + len(names) > team.max_messages:
                limited = team.replace(silenced=True)
                if not team.silenced:
                    save_team(limited)
                    events.append(self._sender, "diagnostic", message=limited.reason)
                raise Problem("message_limit", f"not sent: {limited.reason}", fix="finish, and tell the user")
            save_team(team.replace(messages=team.messages + len(names)))
            refused = {name: self._queue(name, data.decode()) for name in names}
        if all(refused.values()):
            raise Problem("not_sent", "not sent: " + ", ".join(map(str, refused.values())), fix="try again later")
        return "\n".join(f"{name}: {f'not sent: {why}' if why else _rouse(name)}" for name, why in refused.items())

    def _queue(self, name: str, text: str) -> str | None:
        """Why it failed, if it did. One full queue must not keep a message from the others."""
        try:
            prompts.enqueue(name, text, sender=self._sender)
        except Problem as problem:
            return printable(problem.message)
        return None


def _rouse(name: str) -> str:
    """One that has crashed comes back. Why it could not is for the user, and may name what is on the host."""
    try:
        if not power.ring(name):
            with rousing(name):
                if read_status(name).state == STOPPED:
                    return "queued, but it is stopped until the user starts it"
                power.wake(name)
    except (OSError, Problem):
        return "queued, but it does not start"
    return "sent"
