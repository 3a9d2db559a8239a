"""A session in which one value is missing or has the wrong type."""

import asyncio
import copy
import json

import pytest

from support.conversation import add, call, reply, result, system, texts, tool, usage, user
from tinny.base.problem import Problem
from tinny.pie.models.history import History
from tinny.pie.session import compaction
from tinny.pie.session.file import Session
from tinny.pie.session.finding import Shelf, forkable
from tinny.pie.session.lines import encode
from tinny.pie.session.page import page
from tinny.pie.session.stats import session_stats

MISSING = object()
MODEL = {"api": "openai-completions", "provider": "lab", "id": "m", "input": ["text", "image"]}


def one_of_each():
    session = Session.in_memory("/")
    session.append("model_change", provider="lab", modelId="m")
    session.append("thinking_level_change", thinkingLevel="low")
    picture = user("look") | {"content": [{"type": "image", "data": "", "mimeType": "image/png"}]}
    first, asked = add(session, system(sections={"a": "A"}, toolsAdded=[tool("read")]), picture)
    files = {"readFiles": ["a"], "modifiedFiles": ["b"]}
    session.append_compaction({"summary": "s", "firstKeptEntryId": first, "details": files, "usage": usage(1)})
    add(session, call("read", 5, path="a"), result("text"), reply([{"type": "thinking", "thinking": "hm"}]))
    add(session, {"role": "bashExecution", "command": "ls", "output": "a"}, {"role": "custom", "content": "note"})
    session.move_with_summary(session.leaf, {"summary": "b"})
    session.edit_context(asked, "other")
    session.set_label(asked, "mark")
    session.set_name("name")
    add(session, user("last"))
    return [session.header, *session.entries]


def spoiled(value):
    """Copies of `value`, each with one thing in it changed."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for wrong in (MISSING, None, 7, "x", [7], {"a": 7}, *spoiled(value[key])):
            changed = copy.copy(value)
            if wrong is MISSING:
                del changed[key]
            else:
                changed[key] = wrong
            yield changed


async def use(session, shelf):
    async def summarise(system, text):
        return reply("notes")

    context = session.context()
    page(session), forkable(session), session.tree(), shelf.clone(session), list(shelf.listing())
    json.dumps(session_stats(session, 1000))
    History(MODEL).extend(context.transcript.messages, lambda message, results: [message])
    if plan := compaction.plan_compaction(context, 1):
        await compaction.compact(plan, summarise)


def test_no_wrong_value_breaks_a_reader(tmp_path):
    rows, path, shelf = one_of_each(), tmp_path / "s.jsonl", Shelf(str(tmp_path), "/", str(tmp_path))

    async def story():
        for at, row in enumerate(rows):
            for wrong in spoiled(row):
                path.write_bytes(encode([*rows[:at], wrong, *rows[at + 1 :]]))
                try:
                    await use(Session.read(str(path)), shelf)
                except Problem:
                    assert at == 0
                except Exception as error:
                    pytest.fail(f"{error!r} for {wrong}")

    asyncio.run(story())


def test_a_wrong_entry_is_named_and_the_rest_stays(tmp_path):
    session, path = Session.in_memory("/"), tmp_path / "s.jsonl"
    add(session, user("one"), user(7), {"role": "later", "extra": [7]}, user("two"))
    path.write_bytes(saved := encode([session.header, *session.entries]))
    with Session.open(str(path), "/") as again:
        assert (texts(again.context().messages), len(again.entries)) == (["one", "two"], 3)
    assert "from line 3" in again.warnings[0] and path.read_bytes() == saved


def test_lines_that_end_in_cr_alone_are_not_taken_for_one_torn_header(tmp_path):
    (path := tmp_path / "s.jsonl").write_bytes(saved := encode(one_of_each()).replace(b"\n", b"\r"))
    with pytest.raises(Problem, match="not a session file"):
        Session.open(str(path), "/")
    assert path.read_bytes() == saved
