"""When to compact and where to cut, which is pure; and the results that a session stores, made with a summariser."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tinny.base.record import Record
from tinny.pie.messages import Json, Message
from tinny.pie.session.context import Context
from tinny.pie.session.entries import Entry, edits_in, message_of, role_of
from tinny.pie.session.file import Session
from tinny.pie.session.summaries import BRANCH, HISTORY, TURN, Notes, Summarise
from tinny.pie.session.tokens import estimate_tokens

RESERVE_TOKENS = 16384
KEEP_RECENT_TOKENS = 20000
_TURN_STARTS = ("user", "bashExecution", "custom", "branchSummary")
_FILE_LISTS = {"readFiles": "read-files", "modifiedFiles": "modified-files"}


class Plan(Record):
    first_kept: str  # an entry's id
    history: list[Message]  # the whole turns to summarise
    turn_start: list[Message]  # if the cut is inside a turn, the part of it to summarise
    previous: str | None  # the last compaction's summary
    tokens_before: int
    files: Json


class BranchPlan(Record):
    messages: list[Message]
    files: Json


def is_due(context: Context, window: int, reserve: int = RESERVE_TOKENS) -> bool:
    """Cheap enough to ask before every request."""
    return window > 0 and context.tokens() > window - reserve


def plan_compaction(context: Context, keep_recent: int = KEEP_RECENT_TOKENS) -> Plan | None:
    """None if there is nothing to summarise, or nothing has happened since the last compaction."""
    last, start = context.compaction, 1 if context.compaction else 0
    entries, shown = context.entries[start:], context.shown[start:]
    if len(context.entries) == context.carried:
        return None
    cut = _cut(entries, shown, keep_recent)
    first = next((message for message in shown[cut:] if message and message["role"] != "system"), None)
    turn = cut
    if not first or first["role"] not in _TURN_STARTS:
        turn = next((i for i in reversed(range(cut)) if shown[i] and shown[i]["role"] in _TURN_STARTS), cut)
    history, turn_start = _conversation(shown[:turn]), _conversation(shown[turn:cut])
    if not history and not turn_start:
        return None
    files = _files(history + turn_start, [last] if last else [])
    return Plan(entries[cut]["id"], history, turn_start, last.get("summary") if last else None, context.tokens(), files)


def _cut(entries: list[Entry], shown: list[Any], keep_recent: int) -> int:
    """The index of the first entry to keep. A tool's result always stays with its call."""
    points = [i for i, message in enumerate(shown) if message and message["role"] in (*_TURN_STARTS, "assistant")]
    kept = 0
    for index in reversed(range(len(shown))):
        if shown[index] and (kept := kept + estimate_tokens(shown[index])) >= keep_recent and points:
            break
    else:
        return 0
    cut = next((point for point in points if point >= index), points[-1])
    # Input that overflowed by itself is followed only by the withdrawn reply, and has to be summarised too.
    after = entries[cut + 1 :]
    replaced = any(edit.get("replacement") for edit in edits_in(after).values())
    if not any(shown[cut + 1 :]) and not replaced and any(role_of(entry) == "assistant" for entry in after):
        cut += 1
    while cut and not shown[cut - 1] and entries[cut - 1]["type"] != "compaction":
        cut -= 1
    return cut


async def compact(plan: Plan, summarise: Summarise, instructions: str | None = None, window: int = 0) -> Json:
    """Pi's compaction result, for `Session.append_compaction`. What is too long for `window` is read in parts."""
    notes = Notes(summarise, instructions, window)
    previous = plan.previous and _without_lists(plan.previous)
    parts = [await notes.write(HISTORY, plan.history, previous) if plan.history else previous]
    if plan.turn_start:
        parts.append(f"# The turn in progress\n\n{await notes.write(TURN, plan.turn_start)}")
    result = _result("\n\n".join(filter(None, parts)), plan.files, notes)
    return {**result, "firstKeptEntryId": plan.first_kept, "tokensBefore": plan.tokens_before}


def plan_branch_summary(session: Session, target: str | None) -> BranchPlan | None:
    """What a move to the entry `target` would leave behind, or None if that is nothing."""
    shared = {entry["id"] for entry in session.path_to(target)}
    left = [entry for entry in session.branch() if entry["id"] not in shared]
    edits = edits_in(left)
    messages = _conversation(message_of(entry, edits.get(entry["id"])) for entry in left)
    summaries = [entry for entry in left if entry["type"] == "branch_summary"]
    return BranchPlan(messages, _files(messages, summaries)) if messages else None


async def summarise_branch(
    plan: BranchPlan, summarise: Summarise, instructions: str | None = None, window: int = 0
) -> Json:
    """For `Session.move_with_summary`."""
    notes = Notes(summarise, instructions, window)
    return _result(await notes.write(BRANCH, plan.messages), plan.files, notes)


def _conversation(shown: Iterable[Any]) -> list[Message]:
    return [message for message in shown if message and message["role"] != "system"]


def _files(messages: list[Any], summaries: list[Entry]) -> Json:
    """The files that were only read and those that were changed, here or before the earlier summaries."""
    read: set[str] = set()
    modified: set[str] = set()
    for entry in summaries:
        if not entry.get("fromHook") and isinstance(details := entry.get("details"), dict):
            for paths, listed in (read, details.get("readFiles")), (modified, details.get("modifiedFiles")):
                paths.update(path for path in (listed if isinstance(listed, list) else ()) if isinstance(path, str))
    for message in messages:
        calls = (
            message["content"]
            if message["role"] == "assistant"
            else (message.get("nestedCalls") or {}).get("calls", ())
        )
        for call in calls:
            path = arguments.get("path") if isinstance(arguments := call.get("arguments"), dict) else None
            if path and isinstance(path, str) and call.get("name") in ("read", "write", "edit"):
                (read if call["name"] == "read" else modified).add(path)
    return {"readFiles": sorted(read - modified), "modifiedFiles": sorted(modified)}


def _result(summary: str, files: Json, notes: Notes) -> Json:
    for name, tag in _FILE_LISTS.items():
        if files[name]:
            summary += "\n".join((f"\n\n<{tag}>", *files[name], f"</{tag}>"))
    return {"summary": summary, "usage": notes.usage, "details": files}


def _without_lists(summary: str) -> str:
    """The new summary ends in lists that include the old ones."""
    for tag in reversed(_FILE_LISTS.values()):
        if summary.endswith(f"\n</{tag}>"):
            summary = summary.rsplit(f"\n\n<{tag}>\n", 1)[0]
    return summary
