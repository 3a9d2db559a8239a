"""Compaction and branch summaries; and random sessions, which Pi's own code must read and cut as pie does."""

import asyncio
import json
import random
import subprocess
from pathlib import Path

import pytest

from support.conversation import add, call, reply, result, system, texts, tool, user
from support.machine import need
from support.offline import run_offline
from tinny.base.problem import Problem
from tinny.pie.session.compaction import compact, is_due, plan_branch_summary, plan_compaction, summarise_branch
from tinny.pie.session.file import Session


class Summariser:
    def __init__(self, answer=None):
        self.prompts, self.answer = [], answer

    async def __call__(self, system, prompt):
        self.prompts.append(prompt)
        return self.answer or reply(f"notes {len(self.prompts)}", 10)


def compacted(session, summariser, keep, **keywords):
    plan = plan_compaction(session.context(), keep)
    return session.append_compaction(asyncio.run(compact(plan, summariser, **keywords)))


def test_one_long_turn_is_compacted_again_and_again_and_never_passes_the_threshold():
    session, summariser = Session.in_memory("/"), Summariser()
    add(session, system(sections={"a": "A"}, toolsAdded=[tool("read")]), user("the task"))
    for step in range(30):
        if is_due(session.context(), 2000, 500):
            entry = compacted(session, summariser, 300)
            assert entry["tokensBefore"] > 1500 and plan_compaction(session.context(), 1) is None
            transcript = session.context().transcript
            assert [message["role"] for message in transcript.messages[:3]] == ["user", "assistant", "toolResult"]
            assert (transcript.system, transcript.tools) == ("A", [tool("read")])
        size = session.context().tokens()
        assert size <= 1500
        add(session, call("edit" if step == 1 else "read", size + 10, path=f"f{step % 3}"), result("x" * 800))
    assert len(summariser.prompts) == 4 and "USER: the task" in summariser.prompts[0]
    assert all(f"notes {number}\n</earlier-notes>" in summariser.prompts[number] for number in (1, 2, 3))
    assert (
        entry["summary"] == "notes 4\n\n<read-files>\nf0\nf2\n</read-files>\n\n<modified-files>\nf1\n</modified-files>"
    )


def test_a_history_that_is_too_long_for_the_model_is_summarised_in_parts():
    session, summariser = Session.in_memory("/"), Summariser()
    add(session, user("§" * 50_000), reply("done"), user("next"))
    entry = compacted(session, summariser, 1, instructions="mind the tests", window=8000)
    assert sum(prompt.count("§") for prompt in summariser.prompts) == 50_000
    assert all(len(prompt) < 8000 * 3 and "mind the tests" in prompt for prompt in summariser.prompts)
    assert (entry["summary"], entry["usage"]["totalTokens"]) == ("notes 3", 30)


@pytest.mark.parametrize("answer", [reply(" "), reply("half", stop="length"), reply("x", stop="error"), call("read")])
def test_a_bad_summary_never_replaces_the_history(answer):
    session = Session.in_memory("/")
    add(session, user("one"), reply("two"), user("three"))
    with pytest.raises(Problem, match="no summary was made"):
        compacted(session, Summariser(answer), 1)
    assert texts(session.context().messages) == ["one", "two", "three"]


def test_a_branch_summary_covers_only_what_is_left_behind():
    session, summariser = Session.in_memory("/"), Summariser()
    _, fork, *_, leaf = add(session, user("shared"), reply("ok"), user("try"), call("write", path="a"), result("done"))
    assert plan_branch_summary(session, leaf) is None
    entry = session.move_with_summary(
        fork, asyncio.run(summarise_branch(plan_branch_summary(session, fork), summariser))
    )
    assert "USER: try" in summariser.prompts[0] and "shared" not in summariser.prompts[0]
    assert (entry["parentId"], entry["fromId"], entry["details"]["modifiedFiles"]) == (fork, leaf, ["a"])
    *shared, summary = texts(session.context().transcript.messages)
    assert shared == ["shared", "ok"] and "notes 1" in summary


def grow(session, chance):
    """One random step of a session's life."""
    text, tokens = "é" * chance.randrange(1, 200), chance.choice([0, chance.randrange(1000)])
    spoken = [e["id"] for e in session.branch() if e.get("message", {}).get("role") in ("user", "assistant")]
    anywhere = chance.choice(session.entries)["id"]
    match chance.randrange(16):
        case 0 if plan_compaction(session.context(), 60):
            compacted(session, Summariser(), 60)
        case 1:
            session.move_with_summary(anywhere, {"summary": text})
        case 2 if spoken:
            session.edit_context(chance.choice(spoken), chance.choice([None, text]))
        case 3:
            session.edit_context(*add(session, reply("", stop="error")), None)
        case 4:
            session.set_label(anywhere, "label")
        case 5:
            session.append("thinking_level_change", thinkingLevel=chance.choice(["low", "high"]))
            session.append("model_change", provider="other", modelId=text)
        case 6:
            add(session, {"role": "custom", "customType": "note", "content": text, "display": True})
        case 7:
            add(session, {"role": "bashExecution", "command": "ls", "output": text, "excludeFromContext": not tokens})
        case 8 | 9:
            add(session, user(text), reply(text, tokens))
        case 10:
            add(session, user(text))
        case _:
            add(session, call(chance.choice(["read", "edit"]), tokens, path=text[:3]), result(text))


AS_PI_SEES_THEM = """
const [core, ...files] = process.argv.slice(1);
const { SessionManager } = await import(`${core}/session-manager.js`);
const { prepareCompaction } = await import(`${core}/compaction/compaction.js`);
console.log(JSON.stringify(files.map((file) => {
  const session = SessionManager.open(file);
  const plan = prepareCompaction(session.getBranch(), { keepRecentTokens: 60 });
  const gone = plan?.messagesToSummarize.concat(plan.turnPrefixMessages);
  const cut = plan && [plan.firstKeptEntryId, gone, plan.tokensBefore];
  return { ...session.buildSessionContext(), cut: cut ?? null, tree: session.getTree() };
})));
"""


def test_pi_builds_the_same_context_tree_and_cut_from_random_sessions(tmp_path):
    ours = {}
    for seed in range(150):
        chance = random.Random(seed)
        with Session.create("/", str(tmp_path)) as session:
            add(session, system(sections={"a": "A" * 40}, toolsAdded=[tool("read")]), user("start"))
            for _ in range(chance.randrange(30)):
                grow(session, chance)
                session.context().tokens()  # so that the running count is what gets compared
        context, plan = session.context(), plan_compaction(session.context(), 60)
        ours[session.path] = {
            "messages": context.messages,
            "thinkingLevel": context.thinking or "off",
            "model": context.model and dict(zip(("provider", "modelId"), context.model, strict=True)),
            "cut": plan and [plan.first_kept, plan.history + plan.turn_start, plan.tokens_before],
            "tree": session.tree(),
        }
    core = next(p for p in Path(need("pi")).resolve().parents if p.name == "pi-coding-agent") / "dist/core"
    argv = [need("node"), "--input-type=module", "-e", AS_PI_SEES_THEM, core, *ours]
    theirs = json.loads(run_offline(argv, stdout=subprocess.PIPE, check=True).stdout)
    for mine, pis in zip(ours.values(), theirs, strict=True):
        assert mine == pis
