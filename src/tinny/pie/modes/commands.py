"""What each RPC command takes and does."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, get_args

from tinny.base.problem import BAD_INPUT, Problem
from tinny.pie.agent import switching
from tinny.pie.agent.agent import Agent
from tinny.pie.agent.queues import Pace
from tinny.pie.json_values import present
from tinny.pie.messages import Json, ThinkingLevel
from tinny.pie.session.finding import forkable
from tinny.pie.session.stats import session_stats

NO_DATA: Any = object()
# The type of each field, or its values. A name means the same in every command.
_FIELDS: dict[str, type | tuple[str, ...]] = {
    "images": list,
    "enabled": bool,
    "excludeFromContext": bool,
    "level": get_args(ThinkingLevel),
    "mode": get_args(Pace),
    "streamingBehavior": ("steer", "followUp"),
}
_KINDS = {str: "a string", bool: "true or false", list: "a list of images"}


async def _prompt(agent: Agent, message: str, images: Any, behavior: Any) -> Json:
    return {"disposition": await agent.submit(message, images or (), behavior)}


async def _queue(agent: Agent, message: str, images: Any, behavior: Any) -> Json:
    return {"disposition": await agent.queue(message, images or (), behavior)}


def _state(agent: Agent) -> Json:
    return present(
        model=agent.choice.model,
        thinkingLevel=agent.choice.thinking,
        isStreaming=agent.is_running,
        isCompacting=agent.compactor.is_busy,
        steeringMode=agent.settings["steeringMode"],
        followUpMode=agent.settings["followUpMode"],
        sessionFile=agent.session.path,
        sessionId=agent.session.id,
        sessionName=agent.session.name,
        autoCompactionEnabled=agent.settings["compaction.enabled"],
        messageCount=len(agent.messages),
        pendingMessageCount=len(agent.queues),
    )


def _cycle_model(agent: Agent) -> Json | None:
    choice = agent.choice
    model = choice.cycle_model()
    return {"model": model, "thinkingLevel": choice.thinking, "isScoped": bool(choice.scope)} if model else None


def _entries(agent: Agent, since: str | None) -> Json:
    entries = agent.session.entries
    if since is not None:
        found = next((index for index, entry in enumerate(entries) if entry.get("id") == since), None)
        if found is None:
            raise Problem("no_entry", f"Entry not found: {since}", fix="leave `since` out to get all entries")
        entries = entries[found + 1 :]
    return {"entries": entries, "leafId": agent.session.leaf}


def _stats(agent: Agent) -> Json:
    return session_stats(agent.session, agent.choice.window)


def _export(agent: Agent, path: str | None) -> Json:
    from tinny.pie.session.export import export_html

    return {"path": export_html(agent.session, path)}


def _last_text(agent: Agent) -> Json:
    for message in reversed(agent.messages):
        if message["role"] == "assistant" and (message["content"] or message.get("stopReason") != "aborted"):
            text = "".join(block["text"] for block in message["content"] if block["type"] == "text")
            return present(text=text.strip() or None)
    return {}


async def _fork(agent: Agent, entry_id: str) -> Json:
    text = await switching.fork(agent, entry_id)
    return present(text=text, cancelled=text is None)


async def _cancelled(change: Any) -> Json:
    return {"cancelled": not await change}


def _save(agent: Agent, name: str, value: object) -> None:
    try:
        agent.settings.save(name, value)
    except Problem as problem:  # in a box the file may be read-only
        agent.warn(f"{problem.message}, so {name} holds only for this session")


# The fields that each one is called with, after the agent. One with `?` may be left out.
_QUESTIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "prompt": ("message images? streamingBehavior?", _prompt),
    "steer": ("message images?", partial(_queue, behavior="steer")),
    "follow_up": ("message images?", partial(_queue, behavior="followUp")),
    "clear_queue": ("", lambda agent: agent.queues.clear()),
    "get_state": ("", _state),
    "get_messages": ("", lambda agent: {"messages": agent.messages}),
    "get_last_assistant_text": ("", _last_text),
    "get_commands": ("", lambda agent: {"commands": agent.commands()}),
    "set_model": ("provider modelId", lambda agent, provider, name: agent.choice.switch_to(provider, name)),
    "cycle_model": ("", _cycle_model),
    "get_available_models": ("", lambda agent: {"models": agent.choice.registry.available()}),
    "cycle_thinking_level": ("", lambda agent: present(level=agent.choice.cycle_thinking()) or None),
    "get_available_thinking_levels": ("", lambda agent: {"levels": agent.choice.levels()}),
    "compact": ("customInstructions?", Agent.compact),
    "bash": ("command excludeFromContext? id?", lambda agent, *given: agent.shell.run(*given)),
    "get_session_stats": ("", _stats),
    "export_html": ("outputPath?", _export),
    "new_session": ("parentSession?", lambda agent, parent: _cancelled(switching.new_session(agent, parent))),
    "switch_session": ("sessionPath", lambda agent, path: _cancelled(switching.switch_session(agent, path))),
    "fork": ("entryId", _fork),
    "clone": ("", lambda agent: _cancelled(switching.clone(agent))),
    "get_fork_messages": ("", lambda agent: {"messages": forkable(agent.session)}),
    "get_entries": ("since?", _entries),
    "get_tree": ("", lambda agent: {"tree": agent.session.tree(), "leafId": agent.session.leaf}),
}
# These answer with no data.
_ORDERS: dict[str, tuple[str, Callable[..., Any]]] = {
    "abort": ("", Agent.abort),
    "abort_retry": ("", Agent.abort_retry),
    "abort_bash": ("", lambda agent: agent.shell.abort()),
    "set_thinking_level": ("level", lambda agent, level: agent.choice.set_thinking(level)),
    "set_steering_mode": ("mode", lambda agent, mode: _save(agent, "steeringMode", mode)),
    "set_follow_up_mode": ("mode", lambda agent, mode: _save(agent, "followUpMode", mode)),
    "set_auto_compaction": ("enabled", lambda agent, enabled: _save(agent, "compaction.enabled", enabled)),
    "set_auto_retry": ("enabled", lambda agent, enabled: _save(agent, "retry.enabled", enabled)),
    "set_session_name": ("name", Agent.rename),
}


async def perform(agent: Agent, command: Json) -> Any:
    kind = command["type"]
    if not (known := _QUESTIONS.get(kind) or _ORDERS.get(kind)):
        raise Problem("unknown_command", f"Unknown command: {kind}", fix="see Pi's RPC reference", status=BAD_INPUT)
    fields, action = known
    data = action(agent, *(_field(command, name) for name in fields.split()))
    if isinstance(data, Awaitable):
        data = await data
    return NO_DATA if kind in _ORDERS else data


def _field(command: Json, spelled: str) -> Any:
    name = spelled.rstrip("?")
    value, wanted = command.get(name), _FIELDS.get(name, str)
    if name == "id" or (value is None and name != spelled):
        return value
    if isinstance(wanted, tuple):
        fits, kind = value in wanted, f"one of {', '.join(wanted)}"
    else:
        fits, kind = isinstance(value, wanted), _KINDS[wanted]
    if isinstance(value, str) and name.endswith("Path") and "\0" in value:
        fits, kind = False, "a path with no NUL"
    if not fits or (isinstance(value, list) and not all(map(_is_image, value))):
        raise Problem("bad_field", f"`{name}` is missing or wrong", fix=f"send {kind}", status=BAD_INPUT)
    return value


def _is_image(value: object) -> bool:
    return (
        isinstance(value, dict)
        and value.get("type") == "image"
        and all(isinstance(value.get(name), str) for name in ("data", "mimeType"))
    )
