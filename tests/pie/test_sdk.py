"""pie from Python: the example, hooks, and moving about a session's tree."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from support.pie_runs import configure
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


def test_options_take_a_flags_text_for_a_list_and_a_path_for_text(here, model):
    async def story(agent):
        await agent.prompt("SAY: hi")
        sent = model.requests[-1].body
        assert [tool["function"]["name"] for tool in sent["tools"]] == ["read", "write"]
        assert "Be brief, please" in sent["messages"][0]["content"]

    session = here.project / "own.jsonl"
    with_agent(story, exclude_tools="bash, edit", append_system_prompt="Be brief, please", session=session)
    assert session.exists()


def test_a_mistake_is_named_before_any_request(here, model):
    for options, said in (({"thinking": "lots"}, "thinking level lots"), ({"cwd": "gone"}, "no folder .*/gone")):
        with pytest.raises(Problem, match=said):
            with_agent(lambda agent: agent.prompt("SAY: hi"), **options)
    with pytest.raises(ValueError, match=r"no event toolcall.*tool_call"):
        Hooks().on("toolcall", answering(lambda event: {"block": True}))

    async def outside():
        async with Agent() as closed:
            pass
        for agent in (Agent(), closed):
            with pytest.raises(Problem, match="not open"):
                await agent.prompt("SAY: hi")

    asyncio.run(outside())
    assert model.requests == []


def test_a_listeners_error_is_not_blamed_on_the_model_and_retried(here, model):
    async def story(agent):
        agent.subscribe(lambda event: event["type"] == "message_update" and event["missing"])
        await agent.prompt("SAY: hi")
        assert "a listener of message_update raised KeyError('missing')" in agent.failure
        assert len(model.requests) == 1

    with_agent(story)


def test_a_compaction_whose_task_is_cancelled_ends_as_aborted(here, model):
    configure(here, model, compaction={"keepRecentTokens": 1})

    async def story(agent):
        for prompt in ("SAY: one", "SAY: two"):
            await agent.prompt(prompt)
        events, task = [], asyncio.ensure_future(agent.compact())
        agent.subscribe(events.append)
        agent.subscribe(lambda event: event["type"] == "compaction_start" and task.cancel())
        await asyncio.wait([task])
        assert (events[-1]["type"], events[-1]["aborted"]) == ("compaction_end", True)

    with_agent(story)
