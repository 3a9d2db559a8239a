"""Python extensions: where they are found, what they can do, how they fail, and the examples."""

import asyncio
import json
import textwrap
from pathlib import Path

import pytest

from support.pie_runs import PIE, Rpc, configure, records, session_files
from support.terminal import Terminal
from tinny.pie.sdk import Agent, Hooks, Options, Problem, fork, navigate, new_session, text_of

EXAMPLES = Path(__file__).parents[2] / "examples/pie_extensions"


def extension(here, path, body):
    here.write(path, "def setup(pie):\n" + textwrap.indent(textwrap.dedent(body), "    "))
    return str(here.project / path)


def with_agent(story, *paths, **options):
    """Returns the errors that were reported."""
    errors, hooks = [], Hooks()
    hooks.report = lambda error: errors.append((Path(error["extensionPath"]).name, error["event"], error["error"]))

    async def run():
        async with Agent(Options(extension=list(map(str, paths)), **options), hooks) as agent:
            await story(agent)

    asyncio.run(run())
    return errors


async def said(agent, prompt):
    return text_of((await agent.prompt(prompt))["content"])


def answer(rpc, method, **response):
    request = rpc.until("extension_ui_request", method=method)
    rpc.write(json.dumps({"type": "extension_ui_response", "id": request["id"], **response}))
    return request


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ({"approve": True}, "given project listed package user"),
        ({}, "given listed package user"),
        ({"approve": True, "no_extensions": True}, "given"),
    ],
)
def test_extensions_are_found_and_chained_in_order(here, model, options, order):
    agent_dir = here.home / ".pi/agent"
    configure(here, model, extensions=["~/listed.py"])
    places = {"given": "given.py", "project": ".pi/extensions/p.py", "listed": here.home / "listed.py"}
    places |= {"user": agent_dir / "extensions/u.py", "private": agent_dir / "extensions/_u.py"}
    for name, path in places.items():
        extension(here, path, f"pie.on('input')(lambda event: {{'text': event['text'] + ' {name}'}})")
    here.write(agent_dir / "extensions/folder/words.py", "\ufeffWORD = ' package'\r\n")
    body = "from .words import WORD\npie.on('input')(lambda event: {'text': event['text'] + WORD})"
    extension(here, agent_dir / "extensions/folder/__init__.py", body)

    async def story(agent):
        assert await said(agent, "SAY: by") == f"by {order}"

    assert with_agent(story, "given.py", **options) == []
    assert not list(here.home.rglob("__pycache__"))


def test_events_come_in_pis_order_and_the_agent_waits_for_them(here, model):
    body = """
        import asyncio, typing
        from tinny.pie.hooks import HookName
        async def note(event):
            await asyncio.sleep(0.001)
            role = event.get("message", {}).get("role", "")
            if role != "system" and not event["type"].endswith(("_update", "_stream_event")):
                print(event["type"] + (role and event["type"] != "turn_end" and ":" + role or ""), file=log, flush=True)
        log = open("log", "w")
        for name in typing.get_args(HookName):
            pie.on(name)(note)
        pie.on("session_shutdown")(lambda event: log.close())
    """
    assert with_agent(lambda agent: agent.prompt("RUN: true"), extension(here, "all.py", body)) == []
    ask = "context before_provider_headers before_provider_request after_provider_response"
    ask += " message_start:assistant message_end:assistant"
    expected = f"""session_start resources_discover input before_agent_start agent_start turn_start message_start:user
        message_end:user {ask} tool_execution_start tool_call tool_result tool_execution_end message_start:toolResult
        message_end:toolResult turn_end turn_start {ask} turn_end agent_end agent_settled session_shutdown"""
    assert (here.project / "log").read_text().split() == expected.split()


def test_handlers_change_calls_results_and_requests(here, model):
    body = """
        pie.on("tool_call")(lambda event: event["input"].update(command="printf new"))
        for mark in "12":
            def add(event, mark=mark):
                return {**event, "content": [{"type": "text", "text": event["content"][0]["text"] + mark}]}
            pie.on("tool_result")(add)
        @pie.on("before_agent_start")
        def start(event):
            note = {"customType": "note", "content": "ECHO"}
            return {"systemPrompt": event["systemPrompt"] + " Be brief.", "message": note}
        pie.on("before_provider_request")(lambda event: {"payload": event["payload"] | {"seed": 7}})
        pie.on("before_provider_headers")(lambda event: {"headers": {"X-Team": "a"}})
        pie.on("user_bash")(lambda event: {"result": {"output": "elsewhere", "exitCode": 0}})
        pie.on("context")(lambda event: {"messages": [one for one in event["messages"] if one["role"] != "custom"]})
    """

    async def story(agent):
        assert await said(agent, "RUN: printf old\nECHO") == "new12"
        assert [message["role"] for message in agent.messages][:3] == ["system", "user", "custom"]
        assert agent.messages[3]["content"][0]["arguments"] == {"command": "printf old"}
        sent = model.requests[-1]
        assert (sent.body["seed"], sent.headers["x-team"]) == (7, "a")
        assert sent.body["messages"][0]["content"].endswith("</cwd> Be brief.")
        assert (await agent.shell.run("touch ran"))["output"] == "elsewhere"

    assert with_agent(story, extension(here, "change.py", body)) == []
    assert not (here.project / "ran").exists()


@pytest.mark.parametrize(
    ("gate", "error"),
    [
        ("event['missing']", "KeyError: 'missing' (gate.py, line 2)"),
        ("__import__('sys').exit(3)", "SystemExit: 3"),
        ("True", "it returned a bool"),
        ("{'blocked': True}", "the unknown field blocked"),
    ],
)
def test_a_gate_that_fails_blocks_the_call(here, model, gate, error):
    async def story(agent):
        assert error in await said(agent, "RUN: touch ran\nECHO")

    [reported] = with_agent(story, extension(here, "gate.py", f"pie.on('tool_call')(lambda event: {gate})"))
    assert reported[:2] == ("gate.py", "tool_call")
    assert not (here.project / "ran").exists()


def test_a_gate_that_does_not_load_blocks_calls_until_it_is_mended(here, model):
    async def story(agent):
        assert "did not load: SyntaxError" in await said(agent, "RUN: touch ran\nECHO")
        extension(here, "gate.py", "pie.on('tool_call')(lambda event: None)")
        await agent.reload()
        assert await said(agent, "RUN: ls\nECHO") == "gate.py\n"

    with_agent(story, extension(here, "gate.py", "pie.on('tool_call')(lambda"))


@pytest.mark.parametrize("source", ["gaet.py", "npm:gate", "npm:not a name"])
def test_pie_does_not_start_without_an_extension_that_was_asked_for(here, model, source):
    said = here.host(*PIE, "--offline", "-e", source, "-p", "RUN: touch ran", status=2 if " " in source else 1).stderr
    assert source in said and "fix:" in said and not model.requests


def test_a_gate_follows_into_a_session_of_another_folder(here, model):
    (other := here.folder / "other").mkdir()
    here.host(*PIE, "-p", "SAY: hi", cwd=other)
    extension(here, "gate.py", "pie.on('tool_call')(lambda event: {'block': True, 'reason': 'shut'})")
    done = here.host(*PIE, "-e", "gate.py", "--session", str(session_files(here)[0]), "-p", "RUN: true\nECHO")
    assert "shut" in done.stdout


def test_other_failures_are_reported_and_pie_carries_on(here, model):
    here.write("x/a.py", "def setup(:\n")
    here.write("x/b.py", "")
    extension(here, "x/c.py", "pie.on('input')(lambda event: {'action': 'handled'})\npie.on('tool_cal')")
    body = """
        pie.on("turn_start")(lambda event: 1 / event["turnIndex"])
        pie.on("tool_result")(lambda event: {"content": "text"})
        pie.command("boom")(lambda text: 1 / 0)
        pie.tool("odd")(lambda: {"content": [], "details": {1, 2}})
    """
    extension(here, "x/d.py", body)

    async def story(agent):
        assert await agent.prompt("/boom") is None
        assert "not JSON" in await said(agent, "CALL: odd {}\nECHO")

    errors = with_agent(story, "x")
    assert [f"{name} {event}" for name, event, _ in errors] == [
        *("a.py load", "b.py load", "c.py load"),
        *("d.py command:boom", "d.py turn_start", "d.py tool_result"),
    ]
    assert "tool_call" in errors[2][2]


def test_messages_entries_tools_and_providers(here, model):
    body = f"""
        pie.add_provider("own", {{"baseUrl": "{model.url}/v1", "api": "openai-completions", "apiKey": "k",
                                 "models": [{{"id": "mine"}}]}})
        @pie.command("go")
        async def go(text):
            pie.append_entry("mark", {{"text": text}})
            pie.set_active_tools(["ls", "bash", "nothing"])
            pie.send_message("note", "first")
            await pie.send_user_message("SAY: started")
        @pie.on("agent_end")
        async def again(event):
            if event["messages"][-1]["content"][0]["text"] == "started":
                pie.send_message("note", "last", trigger_turn=False)
                await pie.send_user_message("SAY: followed", deliver_as="followUp")
    """

    async def story(agent):
        assert await said(agent, "/go far") == "followed"
        assert [entry["data"] for entry in agent.session.entries if entry["type"] == "custom"] == [{"text": "far"}]
        sent = model.requests[-1].body
        assert (sent["model"], [tool["function"]["name"] for tool in sent["tools"]]) == ("mine", ["ls"])
        assert [word in json.dumps(sent["messages"]) for word in ('"first"', '"last"')] == [True, False]
        assert agent.messages[-1]["content"] == "last"

    assert with_agent(story, extension(here, "go.py", body), model="own/mine", exclude_tools=["bash"]) == []
    assert "mine" in here.host(*PIE, "-e", "go.py", "--list-models").stdout


def test_a_handler_writes_the_summary(here, model):
    configure(here, model, compaction={"keepRecentTokens": 1})
    body = """
        pie.on("session_before_compact")(lambda event: {"compaction": {"summary": "Short."}})
        pie.on("session_compact")(lambda event: pie.set_session_name(event["compactionEntry"]["summary"]))
    """

    async def story(agent):
        for prompt in ("SAY: one", "SAY: two"):
            await agent.prompt(prompt)
        await agent.compact()
        await agent.hooks.caught_up()
        assert (agent.session.name, agent.session.entries[-2]["fromHook"], len(model.requests)) == ("Short.", True, 2)

    assert with_agent(story, extension(here, "summary.py", body)) == []


def test_reload_reads_the_code_again_and_keeps_the_model(here, model):
    body = "pie.tool('{0}')(lambda: '{0}')\npie.command('again')(lambda text: pie.reload())"

    async def story(agent):
        agent.choice.switch_to("lab", "deep")
        extension(here, "r.py", body.format("new"))
        await agent.prompt("/again")
        assert (list(agent.hooks.tools), list(agent.hooks.commands)) == (["new"], ["again"])
        assert await said(agent, "CALL: new {}\nECHO") == "new"
        assert model.requests[-1].body["model"] == "deep"

    assert with_agent(story, extension(here, "r.py", body.format("old")), model="lab/m") == []


def test_flags_and_prints_in_json_mode(here, model):
    body = """
        import os
        print("loading")
        pie.add_flag("loud")
        pie.add_flag("word", default="")
        @pie.on("input")
        def shout(event):
            os.write(1, b"raw\\n")
            return {"text": f"{event['text']} {pie.flag('loud')} {pie.flag('word')}"}
    """
    path = extension(here, "flags.py", body)
    done = here.host(*PIE, "--mode", "json", "-e", path, "--word", "w", "--loud", "SAY: is")
    assert records(done.stdout)[-2]["messages"][-1]["content"][0]["text"] == "is True w"
    assert sorted(done.stderr.split()) == ["loading", "raw"]
    assert "--word VALUE" in here.host(*PIE, "-e", path, "--help").stdout
    with pytest.raises(Problem, match=r"unknown option --lod.*--loud"):
        with_agent(None, path, extension_flags={"lod": True})
    with pytest.raises(Problem, match=r"unknown option --modle.*--mode"):
        with_agent(None, extension_flags={"modle": "m"})


def test_dialogs_over_rpc(here, model):
    body = """
        @pie.on("session_start")
        async def start(event):
            pie.ui.set_status("who", await pie.ui.input("Name?"))
        @pie.on("session_before_switch")
        async def sure(event):
            return {"cancel": not await pie.ui.confirm("Leave?", "Really")}
        @pie.command("ask")
        async def ask(text):
            answers = await pie.ui.select("Pick", ["a"], timeout=0.05), await pie.ui.editor("Edit", "draft")
            pie.ui.notify(repr(answers), "warning")
            raise ValueError("late")
        pie.on("session_shutdown")(lambda event: pie.ui.confirm("Nobody is left to answer"))
    """
    rpc = Rpc(here, PIE, "-e", extension(here, "ask.py", body))
    answer(rpc, "input", value="me")
    assert rpc.until("extension_ui_request", method="setStatus")["statusText"] == "me"
    rpc.send("new_session")
    assert answer(rpc, "confirm", confirmed=False)["message"] == "Really"
    assert rpc.until("response")["data"] == {"cancelled": True}
    rpc.send("prompt", message="/ask")
    assert rpc.until("extension_ui_request", method="select")["timeout"] == 50
    assert answer(rpc, "editor", cancelled=True)["prefill"] == "draft"
    assert rpc.until("extension_ui_request", method="notify")["message"] == "(None, None)"
    assert rpc.until("extension_error")["event"] == "command:ask"
    assert rpc.close() == 0


def test_keys_dialogs_and_prints_on_the_terminal(here, model):
    body = """
        pie.add_flag("quick")
        @pie.shortcut("ctrl+alt+y")
        async def hello():
            print("printed\\x1b[5m")
            pie.ui.set_status("who", "hello-" + await pie.ui.input("Who?"))
            pie.ui.set_widget("late", [repr(await pie.ui.confirm("Unanswered?", timeout=0.05)).upper()])
        pie.command("bye")(lambda text: pie.shutdown())
    """
    words = (
        "-e",
        extension(here, "keys.py", body),
        "-e",
        EXAMPLES / "approval.py",
        "--quick",
        "RUN: expr 6 '*' 707\nECHO",
    )
    here.env["TERM"] = "xterm"
    with Terminal(here, [*PIE, *words]) as terminal:
        for shown, typed in ("Always", "Yes\r"), ("4242", "\x1b\x19"), ("Who?", "me\r"), ("FALSE", "/bye\r"):
            terminal.expect(shown)
            terminal.type(typed)
        assert terminal.wait() == 0
    assert [text in terminal.seen for text in ("hello-me", "printed", "\x1b[5m")] == [True, True, False]


def test_the_approval_example_asks_first(here, model):
    rpc = Rpc(here, PIE, "-e", EXAMPLES / "approval.py")
    rpc.data("prompt", message="RUN: touch a")
    rpc.until("extension_ui_request", title="Allow bash?\ntouch a")
    rpc.data("abort")
    rpc.data("prompt", message="RUN: touch b\nRUN: touch c\nRUN: touch d")
    answer(rpc, "select", value="No")
    answer(rpc, "select", value="Always")
    rpc.until("agent_settled")
    assert [name for name in "abcd" if (here.project / name).exists()] == ["c", "d"]


def test_the_todo_example_follows_the_branch(here, model):
    def add(text):
        return f'todo {{"action": "add", "text": "{text}"}}'

    async def story(agent):
        listed = 'CALL: todo {"action": "list"}\nECHO'
        await agent.prompt(f"WITH: {add('one')}\nCALL: {add('two')}")
        await agent.prompt('CALL: todo {"action": "done", "number": "2"}')
        second = [entry["id"] for entry in agent.session.entries if entry.get("message", {}).get("role") == "user"][1]
        assert await said(agent, listed) == "1. [ ] one\n2. [x] two"
        assert "Validation failed" in await said(agent, 'CALL: todo {"action": "drop"}\nECHO')
        for move in navigate, fork:
            await move(agent, second)
            assert await said(agent, listed) == "1. [ ] one\n2. [ ] two"
        await new_session(agent)
        assert await said(agent, listed) == "The list is empty."

    assert with_agent(story, EXAMPLES / "todo.py") == []


def test_the_subagent_example_works_apart_and_behind_the_same_gate(here, model):
    here.write("notes", "found")
    tasks = ['CALL: read {"path": "notes"}\nECHO', "SLEEP: 0.2\nCOUNT", "RUN: touch ran\nECHO", "FAIL: 401 9\nSAY: no"]

    async def story(agent):
        reports = (await said(agent, f"CALL: delegate {json.dumps({'tasks': tasks})}\nECHO")).split("\n\n")
        assert reports[:2] == ["Task 1: found", "Task 2: 1"]
        assert ("needs the user's approval" in reports[2], "failed" in reports[3]) == (True, True)
        assert agent.messages[-2]["usage"]["output"] > 0

    paths = EXAMPLES / "subagents.py", EXAMPLES / "approval.py"
    assert with_agent(story, *paths, extension_flags={"allow": "delegate"}) == []
    assert not (here.project / "ran").exists()


def test_the_users_extensions_run_in_the_box(here, model):
    folder = here.home / ".pi/agent/extensions"
    here.write(folder / "subagents.py", (EXAMPLES / "subagents.py").read_text())
    extension(here, folder / "where.py", "import os\npie.tool('where')(lambda: str(os.path.isdir('/run/tinny')))")
    tasks = json.dumps({"tasks": ["CALL: where {}\nECHO"]})
    done = here.tinny("pie", "-p", f"CALL: delegate {tasks}\nECHO")
    assert (done.stdout, "extension" in done.stderr) == ("Task 1: True\n", False)


def test_with_no_extension_none_of_their_code_is_loaded(here, model):
    log = here.host(PIE[0], "-X", "importtime", *PIE[1:], "-p", "SAY: hi").stderr
    assert ("tinny.pie.hooks" in log, "tinny.pie.extensions" in log) == (True, False)


def test_a_signal_ends_pie_while_an_extension_waits(here, model):
    body = """
        import asyncio
        @pie.on("session_start")
        async def stuck(event):
            pie.ui.notify("waiting")
            await asyncio.Future()
        pie.on("session_shutdown")(lambda event: open("closed", "w").close())
    """
    rpc = Rpc(here, PIE, "-e", extension(here, "stuck.py", body))
    rpc.until("extension_ui_request")
    rpc.process.terminate()
    assert (rpc.process.wait(30), (here.project / "closed").exists()) == (143, True)
