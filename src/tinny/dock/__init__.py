"""Residents: named agents that stay on in a box, each with a queue of prompts. This is `tinny dock` as Python."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.dock.catalog import models
    from tinny.dock.looking import history, logs, ls, show, skill
    from tinny.dock.prompts import Prompt
    from tinny.dock.roster import rm, set, spawn, start, stop
    from tinny.dock.talking import abort, answer, compact, send, wait
    from tinny.dock.team_work import set_team, stop_team, wait_team

__all__ = [
    "Prompt",
    "abort",
    "answer",
    "compact",
    "history",
    "logs",
    "ls",
    "models",
    "rm",
    "send",
    "set",
    "set_team",
    "show",
    "skill",
    "spawn",
    "start",
    "stop",
    "stop_team",
    "wait",
    "wait_team",
]  # fmt: skip

_HOMES = {
    "catalog": ("models",),
    "looking": ("history", "logs", "ls", "show", "skill"),
    "prompts": ("Prompt",),
    "roster": ("rm", "set", "spawn", "start", "stop"),
    "talking": ("abort", "answer", "compact", "send", "wait"),
    "team_work": ("set_team", "stop_team", "wait_team"),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(__import__(f"tinny.dock.{module}", fromlist=[name]), name)
    raise AttributeError(f"module 'tinny.dock' has no attribute {name!r}")
