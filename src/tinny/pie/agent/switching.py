"""Taking an agent to another session, or to another point of its own. A hook can cancel each move."""

from __future__ import annotations

import os
from collections.abc import Callable

from tinny.base.problem import Problem
from tinny.pie.abort import Aborted
from tinny.pie.agent.agent import Agent
from tinny.pie.agent.opening import open_session
from tinny.pie.hooks import HookName
from tinny.pie.messages import text_of
from tinny.pie.session.entries import message_of
from tinny.pie.session.file import Session


async def new_session(agent: Agent, parent: str | None = None) -> bool:
    folder = agent.shelf.folder if agent.session.path else None
    return await _move(agent, "new", lambda: Session.create(agent.session.cwd, folder, None, parent))


async def switch_session(agent: Agent, path: str) -> bool:
    path = os.path.realpath(os.path.join(agent.session.cwd, os.path.expanduser(path)))
    same = path == os.path.realpath(agent.session.path or os.devnull)  # which it has locked
    return await _move(
        agent,
        "resume",
        lambda: agent.session if same else open_session(path, agent.session.cwd),
        targetSessionFile=path,
    )


async def fork(agent: Agent, entry_id: str) -> str | None:
    """To a copy that stops just before one of the user's messages. Returns its text, or None if cancelled."""
    text = ""

    def make() -> Session:
        nonlocal text
        session, text = agent.shelf.fork(agent.session, entry_id)
        return session

    return text if await _move(agent, "fork", make, entryId=entry_id, position="before") else None


async def clone(agent: Agent) -> bool:
    return await _move(
        agent, "fork", lambda: agent.shelf.clone(agent.session), entryId=agent.session.leaf, position="at"
    )


async def _move(agent: Agent, reason: str, make: Callable[[], Session], **fields: object) -> bool:
    hook: HookName = "session_before_fork" if reason == "fork" else "session_before_switch"
    if (await agent.hooks.through(hook, reason=reason, **fields)).get("cancel"):
        return False
    await agent.adopt(make(), reason)
    return True


async def navigate(agent: Agent, entry_id: str, *, summarize: bool = False, focus: str | None = None) -> str | None:
    """Go on from this entry, or from just before it if it is the user's. Returns that text; None if cancelled."""
    session = agent.session
    entry = session.entry(entry_id)
    message, target, text = message_of(entry), entry["id"], ""
    if message and message["role"] in ("user", "custom"):
        target, text = entry.get("parentId"), text_of(message["content"])
    left = session.leaf
    wanted = {"targetId": entry_id, "oldLeafId": left, "userWantsSummary": summarize, "customInstructions": focus}
    verdict = await agent.hooks.through("session_before_tree", preparation=wanted)
    if verdict.get("cancel"):
        return None
    if agent.is_running:
        raise Problem("busy", "The agent is running", fix="wait for it to settle, or abort it")
    agent.compactor.require_idle()
    try:
        summary = (
            (verdict.get("summary") or await agent.compactor.summarise_branch(target, focus)) if summarize else None
        )
    except Aborted:
        return None
    if summary:
        session.move_with_summary(target, summary, from_hook="summary" in verdict)
    else:
        session.move_to(target)
    await agent.hooks.through("session_tree", newLeafId=session.leaf, oldLeafId=left)
    return text
