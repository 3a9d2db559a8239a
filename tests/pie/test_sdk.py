"""pie from Python: the example, hooks, and moving about a session's tree."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from tinny.pie.sdk import Agent, Command, Hooks, Options, Problem, navigate, new_session, text_block, text_of


def with_agent(story, hooks=None, **options):
    async def run():
        async with Agent(Options(**options), hooks) as agent:
            await story(agent)

    asyncio.run(run())


def answering(change):
    async def handler(event):
        return change(event)

    return handler


async def said(agent, prompt):
    return text_of((await agent.prompt(prompt))["content"])


def test_the_example_runs(here, model):
    here.write(".env", "secret")
    prompt = 'CALL: read {"path": ".env"}\nCALL: count_words {"text": "a b c"}\nECHO'
    printed = here.host(sys.executable, Path(__file__).parents[2] / "examples/pie_sdk.py", prompt).stdout
    assert printed == "[read failed]\n[count_words done]\n3 words\n"


def test_hooks_change_what_passes_through_them(here, model):
    hooks, ran = Hooks(), []
    hooks.on("input", answering(lambda event: {"text": event["text"].replace("WALK", "RUN")}))
    hooks.on("before_agent_start", answering(lambda event: {"systemPrompt": "Be brief."}))
    hooks.on("context", answering(lambda event: {"messages": event["messages"][-3:]}))
    hooks.on("tool_call", answering(lambda event: {"input": {"command": "printf %s $PI_MODEL"}}))
    hooks.on("tool_result", answering(lambda event: {"content": [text_block(text_of(event["content"]) + "!")]}))
    hooks.on("session_before_switch", answering(lambda event: {"cancel": True}))
    hooks.commands["note"] = Command("Takes a note", answering(ran.append))

    async def story(agent):
        assert await agent.prompt("/note a b") is None
        assert (ran, model.requests) == (["a b"], [])
        await agent.prompt("SAY: forgotten")
        assert await said(agent, "WALK: false\nECHO") == "m!"
        sent = model.requests[-1].body["messages"]
        assert (sent[0]["content"], "forgotten" in json.dumps(sent)) == ("Be brief.", False)
        assert await new_session(agent) is False

    with_agent(story, hooks)


def test_a_hook_that_fails_blocks_the_call(here, model):
    hooks = Hooks()
    hooks.on("tool_call", answering(lambda event: event["missing"]))

    async def story(agent):
        assert "KeyError" in await said(agent, "RUN: touch ran\nECHO")

    with_agent(story, hooks)
    assert not (here.project / "ran").exists()


def test_going_back_in_the_tree(here, model):
    async def story(agent):
        for prompt in ("SAY: one", "SAY: two"):
            await agent.prompt(prompt)
        second = agent.session.entries[-2]["id"]
        assert await navigate(agent, second) == "SAY: two"
        assert await said(agent, "COUNT") == "2"
        await navigate(agent, second, summarize=True)
        assert [message["role"] for message in agent.messages][-2:] == ["assistant", "branchSummary"]
        with pytest.raises(Problem):
            await navigate(agent, "nowhere")

    with_agent(story)


def test_cancelling_a_prompt_aborts_its_run(here, model):
    async def story(agent):
        prompt = asyncio.ensure_future(agent.prompt("RUN: sleep 600"))
        agent.subscribe(lambda event: event["type"] == "tool_execution_start" and prompt.cancel())
        await asyncio.wait([prompt])
        assert not agent.is_running
        assert await said(agent, "COUNT") == "2"

    with_agent(story)
