"""`/tree`, `/fork` and `/clone`: go on from another point."""

from __future__ import annotations

from tinny.pie.agent import switching
from tinny.pie.session.entries import message_of
from tinny.pie.session.finding import forkable
from tinny.pie.tui.commands.sharing import copy_out
from tinny.pie.tui.commands.tree_rows import FILTERS, nearest_row, one_line, text_in, tree_rows
from tinny.pie.tui.screen import Item, Screen

_FILTER_KEYS = dict(zip(("default", "noTools", "userOnly", "labeledOnly", "all"), FILTERS, strict=True))
_ACTIONS = {
    "app.tree.editLabel": "label",
    "app.message.copy": "copy",
    "app.tree.filter.cycleForward": "next filter",
    "app.tree.filter.cycleBackward": "",
    **{f"app.tree.filter.{key}": "" for key in _FILTER_KEYS},
}
_SUMMARIES = ("No summary", "Summarise", "Summarise, with instructions")


async def tree(screen: Screen, query: str) -> None:
    session, mode = screen.agent.session, screen.agent.settings.get("treeFilterMode")
    mode, entry_id = mode if mode in tuple(FILTERS) else "default", session.leaf
    if not tree_rows(session, "default"):
        return screen.notify("The session has no messages yet")
    while True:
        rows = tree_rows(session, mode)
        at = nearest_row(session, rows, entry_id)
        if not (picked := await screen.pick(f"Session tree ({mode})", rows, at=at, query=query, actions=_ACTIONS)):
            return None
        entry_id, query = picked.item.value if picked.item else entry_id, picked.query
        if picked.action and picked.action.startswith("app.tree.filter."):
            mode = _filter_after(mode, picked.action.rpartition(".")[2])
        elif not (picked.item and entry_id):
            continue
        elif picked.action == "app.message.copy":
            return await copy_out(screen, text_in(session.entry(entry_id)))
        elif picked.action:
            label = await screen.input(
                "Label (empty removes it)", text=session.labels.get(entry_id, {}).get("label", "")
            )
            if label is not None:
                session.set_label(entry_id, label.strip() or None)
        elif await _go_to(screen, entry_id):
            return None


def _filter_after(mode: str, key: str) -> str:
    modes = list(FILTERS)
    if wanted := _FILTER_KEYS.get(key):
        return "default" if wanted == mode else wanted
    return modes[(modes.index(mode) + (1 if key == "cycleForward" else -1)) % len(modes)]


async def _go_to(screen: Screen, entry_id: str) -> bool:
    """False if the user wants the tree again."""
    agent, focus = screen.agent, None
    message = message_of(agent.session.entry(entry_id))
    if entry_id == agent.session.leaf and not (message and message["role"] in ("user", "custom")):
        screen.notify("Already at this point")
        return True
    how: str | None = _SUMMARIES[0]
    if not agent.settings["branchSummary.skipPrompt"]:
        how = await screen.select("Take along a summary of the branch that you leave?", _SUMMARIES)
    if how is None or (how == _SUMMARIES[2] and (focus := await screen.editor("What should it keep?")) is None):
        return False
    waiting = [text for texts in agent.queues.clear().values() for text in texts]
    screen.set_editor_text("\n\n".join(filter(None, [*waiting, screen.get_editor_text()])))
    await agent.abort()
    summarize = how != _SUMMARIES[0]
    screen.set_status("tree", "Summarising the branch; Escape cancels" if summarize else None)
    try:
        text = await switching.navigate(agent, entry_id, summarize=summarize, focus=focus)
    finally:
        screen.set_status("tree", None)
    _arrive(screen, text, "Moved to that point")
    return True


async def fork(screen: Screen, query: str) -> None:
    if not (items := [Item(one_line(each["text"]), each["entryId"]) for each in forkable(screen.agent.session)]):
        return screen.notify("There is no message of yours to fork from")
    picked = await screen.pick("Fork from before this message", items, at=len(items) - 1, query=query)
    if picked and picked.item:
        _arrive(screen, await switching.fork(screen.agent, picked.item.value), "Forked to a new session")
    return None


async def clone(screen: Screen, _: str) -> None:
    if not forkable(screen.agent.session):
        return screen.notify("There is nothing to clone yet")
    return _arrive(screen, "" if await switching.clone(screen.agent) else None, "Cloned to a new session")


def _arrive(screen: Screen, text: str | None, news: str) -> None:
    if text is None:
        return screen.notify("Cancelled")
    screen.redraw()
    if text and not screen.get_editor_text().strip():
        screen.set_editor_text(text)
    return screen.notify(news)
