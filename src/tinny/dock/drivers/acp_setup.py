"""Decide how a resident's settings reach an agent that speaks ACP, and refuse those that it cannot honour."""

from __future__ import annotations

import json

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.dock.drivers.acp_messages import offers
from tinny.dock.drivers.fields import table_at, tables_at, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.config.agent import Acp
    from tinny.dock.drivers.fields import Json
    from tinny.dock.drivers.protocol import Setup

_NAMED_CHOICES = 20
_MAX_VARIABLE = 120 << 10  # Linux starts no program with one over 128 KiB


def model_of(acp: Acp, setup: Setup) -> str | None:
    return setup.model and setup.model.removeprefix(acp.model_prefix)


def by_definition(acp: Acp, setup: Setup) -> tuple[dict[str, str], Json]:
    """The agent's variables and its session's fields, for what the protocol itself cannot say."""
    ways = dict(acp.given)
    if setup.flags:
        raise _lacks(setup, "--x")
    if setup.tools is not None and "tools" not in ways:
        raise _lacks(setup, "--tools" if setup.tools else "--no-tools")
    values = {"model": model_of(acp, setup), "system_prompt": setup.system_prompt, "tools": _tools(acp, setup)}
    given: Json = {}
    for setting, value in values.items():
        for change in ways.get(setting, ()) if value is not None else ():
            (*keys, last), leaf = json.loads(change)
            table = given
            for key in keys:
                table = table.setdefault(key, {})
            table[last] = value if leaf == "{value}" else leaf
    env = {name: each if isinstance(each, str) else json.dumps(each) for name, each in table_at(given, "env").items()}
    if any(len(value.encode(errors="replace")) > _MAX_VARIABLE for value in env.values()):
        message = f"{setup.agent} takes its system prompt in a variable, which holds at most {_MAX_VARIABLE >> 10} KiB"
        raise Problem("setting_unsupported", message, fix="shorten it, or move a part to AGENTS.md", status=BAD_INPUT)
    return env, table_at(given, "session")


def system_prompt_fields(acp: Acp, setup: Setup, abilities: Json) -> Json:
    """It takes the place of the agent's own where that is possible, and follows it where not."""
    if setup.system_prompt is None or "system_prompt" in dict(acp.given):
        return {}
    if not offers(abilities, "sessionCapabilities", "systemPrompt"):
        raise _lacks(setup, "--system-prompt")
    mode = "override" if offers(abilities, "sessionCapabilities", "systemPrompt", "mode", "override") else "append"
    return {"systemPrompt": {"mode": mode, "content": [{"type": "text", "text": setup.system_prompt}]}}


def option_of(session: Json, category: str) -> Json:
    return next((option for option in tables_at(session, "configOptions") if option.get("category") == category), {})


def choose(setup: Setup, flag: str, option: Json, wanted: str) -> str:
    """The value for one of the session's options."""
    if not option:
        raise _lacks(setup, flag)
    listed = tables_at(option, "options")
    listed += [choice for group in listed for choice in tables_at(group, "options")]
    values = [value for choice in listed if (value := text_at(choice, "value"))]
    for value in (wanted, "none") if wanted == "off" else (wanted,):
        if value in values:
            return value
    raise _unknown(f"{setup.agent} has no {flag} {wanted}", values)


def _tools(acp: Acp, setup: Setup) -> list[str] | None:
    """An agent passes over a name that it does not know, and would be left without the tool."""
    if setup.tools is None:
        return None
    known = {name.lower(): name for name in acp.tool_names or setup.tools}
    if unknown := [name for name in setup.tools if name.lower() not in known]:
        raise _unknown(f"tools not found: {', '.join(unknown)}", acp.tool_names)
    return [known[name.lower()] for name in setup.tools]


def _unknown(message: str, choices: Sequence[str]) -> Problem:
    named = ", ".join(choice[:100] for choice in choices[:_NAMED_CHOICES]) + ", ..." * (len(choices) > _NAMED_CHOICES)
    return Problem("setting_unknown", printable(message), fix=printable(f"choose from {named}"), status=BAD_INPUT)


def _lacks(setup: Setup, flag: str) -> Problem:
    fix = "leave it out, or choose another --agent"
    return Problem("setting_unsupported", f"{setup.agent} does not take {flag}", fix=fix, status=BAD_INPUT)
