"""`tinny run` and `tinny AGENT`."""

from __future__ import annotations

from tinny.api.box import Box
from tinny.base.problem import Problem
from tinny.base.text import has_terminal, say
from tinny.cli.summary import summary_lines
from tinny.cli.table import BOX_OPTIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from tinny.cli.grammar import Call, Option

_NAMED_HOSTS = 5

# Problems that a person at a terminal can clear on the spot, and the function that offers to.
_OFFERS = {"trust_required": "trust:offer_trust", "agent_missing": "install:offer_install"}


def run(call: Call) -> int:
    return _attach(_plan(call), call.words)


def agent(call: Call) -> int:
    box = _plan(call, call.command.name)
    return _attach(box, box.agent_command(*call.words))


def box_keywords(call: Call) -> dict[str, Any]:
    def given(option: Option) -> object:
        return call.values[option.name] if option.repeats else call.value(option.name) if option.value else True

    return {option.name.replace("-", "_"): given(option) for option in BOX_OPTIONS if call.has(option.name)}


def _plan(call: Call, agent: str | None = None) -> Box:
    offers = dict(_OFFERS)
    while True:
        try:
            return Box(agent=agent, **box_keywords(call))
        except Problem as problem:
            if problem.code not in offers or not has_terminal():
                raise
            module, function = offers.pop(problem.code).split(":")
            getattr(__import__(f"tinny.cli.{module}", fromlist=[function]), function)(call, problem)


def _attach(box: Box, argv: Sequence[str]) -> int:
    for notice in box.spec.notices:
        say(notice)
    box.start(label=" ".join(argv))
    with box:
        for notice in box.notices:
            say(notice)
        status = box.attach(argv)
    for project, summary in box.summaries.items():
        for line in summary_lines(summary, project, box.spec.workdir):
            say(line)
    if blocked := box.blocked:
        more = f" and {len(blocked) - _NAMED_HOSTS} more" if len(blocked) > _NAMED_HOSTS else ""
        fix = "the network is off" if box.spec.network == "none" else "open one with `tinny allow HOST`"
        say(f"blocked {', '.join(blocked[:_NAMED_HOSTS])}{more}; {fix}")
    return status
