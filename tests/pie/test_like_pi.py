"""The same conversations and commands give the same records from pie and from the real Pi."""

import difflib
import json
import os
from pathlib import Path

import pytest

from support.machine import Machine, need
from support.offline import offline
from support.pie_runs import PIE, Rpc, comparable, configure, real_pi, records, session_files
from support.scripted_model import ScriptedModel

WAIT = "RUN: until [ -e {0} ]; do sleep 0.02; done"


def assert_alike(story, tmp_path, **settings):
    told = []
    for name, program in (("pi", real_pi()), ("pie", PIE)):
        machine = Machine(tmp_path / name)
        try:
            with ScriptedModel() as model:
                configure(machine, model, **settings)
                machine.write(machine.home / ".pi/agent/prompts/greet.md", "---\ndescription: Greets\n---\nSAY: hi $1")
                seen = story(machine, program)
                seen += [entry for path in session_files(machine) for entry in records(path.read_text())]
                told.append([json.dumps(each).replace(model.url, "") for each in comparable(seen, machine.home)])
        finally:
            machine.close()
    if told[0] != told[1]:
        pytest.fail("\n".join(difflib.unified_diff(*told, "pi", "pie", n=1, lineterm="")), pytrace=False)


def one_shots(machine, program):
    machine.write("notes.txt", "SAY: from a file\n")
    tools = (
        'CALL: write {"path": "a.txt", "content": "one\\n"}\nCALL: read {"path": "a.txt"}\nRUN: cat a.txt\n'
        'CALL: read {"path": "missing"}\nCALL: nothing {}\nCALL: read {}\n'
        'THINK: both\nWITH: read {"path": "a.txt"}\nRUN: sleep 1\nSTREAM: 3'
    )
    first = machine.host(
        *program, "--mode", "json", "--name", "first", tools, "/greet you", "FAIL: 503 2\nSAY: at last"
    )
    words = ("--mode", "json", "-c", "--model", "deep:high", "--tools", "read,ls", "@notes.txt", "\nCOUNT")
    second = machine.host(*program, *words)
    third = machine.host(*program, "-c", "-p", input="COUNT\n")
    return [*records(first.stdout), *records(second.stdout), {"type": "printed", "text": third.stdout}]


def state_and_sessions(machine, program):
    rpc = Rpc(machine, program)
    listed = rpc.data("get_commands")["commands"]
    listed[:] = [command for command in listed if command["source"] != "extension"]  # Pi has built-in ones
    for command in ("get_state", "get_available_models", "get_last_assistant_text", "compact"):
        rpc.ask(command)
    rpc.ask("cycle_thinking_level")
    rpc.ask("cycle_model")
    rpc.ask("get_available_thinking_levels")
    rpc.ask("set_thinking_level", level="max")
    rpc.ask("cycle_thinking_level")
    rpc.ask("set_model", provider="lab", modelId="nothing")
    rpc.ask("set_model", provider="lab", modelId="m")
    rpc.ask("set_session_name", name=" ")
    rpc.ask("set_session_name", name="story")
    rpc.ask("no_such_command")
    rpc.write("{broken")
    rpc.until("response")
    rpc.run("SAY: one\u2028line")
    rpc.ask("bash", command="echo shell; exit 3")
    rpc.ask("bash", command="true", excludeFromContext=True)
    rpc.run("COUNT")
    for command in ("get_last_assistant_text", "get_messages", "get_session_stats", "get_tree"):
        rpc.ask(command)
    rpc.ask("get_entries", since=rpc.data("get_entries")["entries"][-3]["id"])
    rpc.ask("get_entries", since="nothing")
    rpc.ask("export_html", outputPath=str(machine.project / "out.html"))
    first = rpc.data("get_state")["sessionFile"]
    rpc.ask("fork", entryId="nothing")
    rpc.ask("fork", entryId=rpc.data("get_fork_messages")["messages"][-1]["entryId"])
    rpc.run("COUNT")
    rpc.ask("clone")
    rpc.ask("get_state")
    rpc.ask("new_session", parentSession=first)
    rpc.run("COUNT")
    rpc.ask("switch_session", sessionPath=first)
    rpc.run("COUNT")
    rpc.ask("get_state")
    assert rpc.close() == 0
    return rpc.seen


def queues_and_aborts(machine, program):
    rpc = Rpc(machine, program)
    for pace in ("one-at-a-time", "all"):
        rpc.ask("set_steering_mode", mode=pace)
        rpc.ask("set_follow_up_mode", mode=pace)
        rpc.ask("prompt", message=WAIT.format(pace))
        rpc.until("tool_execution_start")
        rpc.ask("prompt", message="SAY: refused")
        rpc.ask("steer", message="SAY: dropped")
        rpc.ask("clear_queue")
        rpc.ask("follow_up", message="SAY: third")
        rpc.ask("prompt", message="SAY: fourth", streamingBehavior="followUp")
        rpc.ask("steer", message="SAY: first")
        rpc.ask("prompt", message="/greet second", streamingBehavior="steer")
        rpc.ask("bash", command="true")
        rpc.ask("get_state")
        machine.write(pace, "")
        rpc.until("agent_settled")
    rpc.ask("prompt", message=WAIT.format("never"))
    rpc.until("tool_execution_update")
    rpc.ask("abort")
    rpc.ask("prompt", message="SLEEP: 30\nSAY: late")
    rpc.until("message_end")
    rpc.ask("abort")
    waiting = rpc.send("bash", command="echo begun; sleep 30")
    rpc.until("bash_execution_update")
    rpc.ask("abort_bash")
    rpc.until("response", id=waiting)
    rpc.ask("abort")
    rpc.close()
    return rpc.seen


def retries_and_compaction(machine, program):
    rpc = Rpc(machine, program, "--model", "small")
    rpc.run("FAIL: 401 9\nSAY: never")
    rpc.run("FAIL: 503 9\nSAY: never")
    rpc.ask("set_auto_retry", enabled=False)
    rpc.run("FAIL: 503 1\nSAY: not retried")
    rpc.ask("set_auto_retry", enabled=True)
    rpc.ask("abort_retry")
    rpc.run(f"{'long ' * 100}\nSAY: one")
    rpc.ask("compact", customInstructions="be brief")
    rpc.ask("compact")
    rpc.run(f"{'long ' * 100}\nUSAGE: 19500 5\nSAY: full")
    rpc.run(f"{'long ' * 100}\nUSAGE: 19500 5\nRUN: true\nSAY: in the middle")
    rpc.ask("set_auto_compaction", enabled=False)
    rpc.run(f"{'long ' * 100}\nUSAGE: 19500 5\nSAY: left alone")
    rpc.ask("get_state")
    rpc.close()
    return rpc.seen


@offline
@pytest.mark.parametrize("story", [one_shots, state_and_sessions, queues_and_aborts, retries_and_compaction])
def test_pie_and_pi_tell_the_same_story(story, tmp_path):
    assert_alike(story, tmp_path, compaction={"reserveTokens": 1000, "keepRecentTokens": 100})


CLIENT = """
const { RpcClient } = await import(process.argv[2]);
const client = new RpcClient({ cliPath: "launch.mjs", provider: "lab", model: "deep" });
await client.start();
const events = await client.promptAndWait("RUN: echo driven\\nECHO");
await client.setThinkingLevel("low");
const state = await client.getState();
console.log(JSON.stringify([
  events.at(-1).type, await client.getLastAssistantText(), state.model.id, state.thinkingLevel,
  (await client.bash("echo shell")).output, (await client.getSessionStats()).toolCalls, await client.newSession(),
]));
await client.stop();
"""


def test_pis_own_client_drives_pie(machine):
    package = next(folder for folder in Path(os.path.realpath(need("pi"))).parents if folder.name == "pi-coding-agent")
    # The client always starts `node FILE`.
    machine.write(
        "launch.mjs", f"process.execve({json.dumps(PIE[0])}, [...{PIE}, ...process.argv.slice(2)], process.env)"
    )
    machine.write("client.mjs", CLIENT)
    with ScriptedModel() as model:
        configure(machine, model)
        printed = machine.host(need("node"), "client.mjs", package / "dist/index.js").stdout
    assert json.loads(printed) == ["agent_settled", "driven", "deep", "low", "shell\n", 1, {"cancelled": False}]
