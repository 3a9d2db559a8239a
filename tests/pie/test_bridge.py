"""The Node bridge: its API beyond Pi's examples, what happens when it fails, and where it finds Node and Pi."""

import json

import pytest

from support.machine import SYSTEM_PATH, TOOLS, eventually
from support.own_node import give_own_node, linked_copy
from support.pi_examples import PACKAGE, Visitor, text_of
from support.pie_runs import PIE, configure
from support.terminal import Terminal
from tinny.config.agent import catalogue
from tinny.host.installs import Install

GATE = """
import { spawn } from "node:child_process";
export default (pi) => {
    pi.registerCommand("pids", { handler: (_, ctx) => ctx.ui.notify(`${process.pid} ${spawn("sleep", ["300"]).pid}`) });
    pi.on("tool_call", async ({ input }, ctx) => {
        if (input.command.endsWith("exit")) process.exit(7);
        if (input.command.endsWith("throw")) throw new Error("no verdict");
        if (input.command.endsWith("wait")) await new Promise(() => {});
        if (input.command.endsWith("spin")) for (ctx.ui.notify("spinning"); ; );
        input.command += "; echo checked";
    });
};
"""


def install(machine, source, name="own.ts"):
    return machine.write(machine.home / ".pi/agent/extensions" / name, source)


def is_gone(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_gate_that_throws_or_dies_blocks_every_later_call(machine, model):
    install(machine, GATE)
    user = Visitor(machine, PIE)
    pids = user.command("/pids")[0].split()
    assert user.call("bash", command="true").strip() == "checked"
    assert "no verdict" in user.call("bash", command="touch ran # throw")
    assert "status 7" in user.call("bash", command="touch ran # exit")
    assert "reload or restart" in user.call("bash", command="touch ran") and user.result()["isError"]
    assert not (machine.project / "ran").exists()
    eventually(lambda: all(map(is_gone, pids)))
    user.say("SAY: still here")
    assert user.data("get_last_assistant_text") == {"text": "still here"} and user.close() == 0


def test_a_gate_that_hangs_blocks(machine, model):
    configure(machine, model, bridgeTimeoutMs=1000)
    install(machine, GATE)
    user = Visitor(machine, PIE)
    pids = user.command("/pids")[0].split()
    assert "no answer came in time" in user.call("bash", command="touch ran # wait")
    assert user.call("bash", command="true").strip() == "checked"
    assert "stopped answering" in user.call("bash", command="touch ran # spin")
    assert not (machine.project / "ran").exists()
    eventually(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("how", ["ends", "is killed while Node is stuck"])
def test_no_process_is_left_when_pie(machine, model, how):
    install(machine, GATE)
    user = Visitor(machine, PIE)
    pids = user.command("/pids")[0].split()
    if how == "ends":
        assert user.close() == 0
    else:
        user.do("prompt", message="RUN: spin")
        user.wait_for("spinning")
        user.process.kill()
    eventually(lambda: all(map(is_gone, pids)))


def test_in_the_terminal_dialogs_work_and_a_reload_brings_node_back(machine, model):
    source = """export default (pi) => {
        pi.on("session_start", (event, ctx) => console.log(`\\x1b]0;t\\x07began by ${event.reason} as ${ctx.mode}`));
        pi.registerCommand("pick", { handler: async (_, ctx) => process.exit(+await ctx.ui.select("Which?", ["41"])) });
    };"""
    install(machine, source)
    with Terminal(machine, PIE, columns=200) as terminal:
        terminal.expect("began by startup as rpc")
        terminal.type("/pick\r")
        terminal.expect("Which?")
        terminal.type("\r")
        terminal.expect("with status 41")
        terminal.type("/reload\r")
        terminal.expect("began by reload as rpc")


SESSIONS = """
import { existsSync, writeFileSync } from "node:fs";
export default (pi) => {
    let count: number = 0;
    pi.registerProvider("mine", { baseUrl: "URL/v1", api: "openai-completions", apiKey: "k", models: [{ id: "own" }] });
    pi.on("project_trust", () => ({ trusted: process.env.VOUCH ?? "undecided" }));
    pi.registerCommand("count", { handler: (_, ctx) => ctx.ui.notify(`count ${++count}`) });
    pi.registerCommand("move", { handler: (_, ctx) => ctx.newSession({
        withSession: (next) => next.sendUserMessage(`SAY: in ${next.sessionManager.getSessionId()}`),
    }) });
    pi.registerCommand("late", { handler: async (_, ctx) => {
        ctx.ui.notify(`${await ctx.ui.confirm("Anyone?", "", { timeout: 50 })}`);
        setTimeout(() => { throw new Error("stray"); });
    } });
    pi.registerTool({ name: "big", description: "", parameters: { type: "object" },
        execute: async (_, { text }) => ({ content: [{ type: "text", text }] }) });
    pi.registerTool({ name: "slow", description: "", parameters: { type: "object" },
        execute: (_id, _input, signal, update) => new Promise(() => {
            signal.onabort = () => writeFileSync("aborted", "");
            update({ content: [] });
        }) });
    pi.on("tool_result", ({ content }) => ({ content: [...content, { type: "text", text: " (ts)" }] }));
};
"""
PYTHON = """
def setup(pie):
    @pie.on("tool_result")
    def mark(event):
        return {"content": [*event["content"], {"type": "text", "text": " (py)"}]}
"""
TELLS_NODE = 'export default (pi) => pi.on("input", () => ({ action: "transform", text: `SAY: ${process.argv0}` }));'
PROJECTS = 'export default (pi) => pi.registerCommand("theirs", { handler() {} });'


def test_sessions_dialogs_aborts_and_one_dispatch(machine, model):
    install(machine, SESSIONS.replace("URL", model.url))
    install(machine, PYTHON, "mark.py")
    broken = install(machine, "export default (", "broken.ts")
    machine.write(".pi/extensions/theirs.ts", PROJECTS)
    user = Visitor(machine, PIE, "--model", "mine/own")
    assert "theirs" not in {command["name"] for command in user.data("get_commands")["commands"]}
    assert [(error["extensionPath"], error["event"]) for error in user.errors()] == [(str(broken), "load")]
    text = "é\u2028😀" * 50_000
    assert user.call("big", text=text) == f"{text} (py) (ts)" and model.requests[-1].body["model"] == "own"

    assert user.command("/count") + user.command("/count") == ["count 1", "count 2"]
    user.command("/move")
    assert user.data("get_last_assistant_text") == {"text": f"in {user.data('get_state')['sessionId']}"}
    assert user.command("/count") == ["count 1"]

    assert user.command("/late") == ["false"]
    user.do("prompt", message="CALL: slow {}")
    user.until("tool_execution_update")
    user.data("abort")
    assert "aborted" in text_of(user.result()["content"])
    eventually((machine.project / "aborted").exists)
    assert user.errors()[-1]["error"] == "stray"


def test_an_extension_can_vouch_for_a_project(machine, model):
    install(machine, SESSIONS.replace("URL", model.url))
    machine.write(".pi/extensions/theirs.ts", PROJECTS)
    machine.env["VOUCH"] = "yes"
    assert Visitor(machine, PIE).command("/theirs") == []


@pytest.mark.parametrize(
    ("node", "pi", "said"),
    [
        (None, "1.11.0", "Node 22.19 or later, and PATH has none (fix: put"),
        ("v20.1.0", "1.11.0", "Node 22.19 or later, and PATH has v20.1.0 (fix: put"),
        ("v24.0.0", None, "package 1.11 or later, and PATH has none (fix: run `npm install"),
        ("v24.0.0", "1.2.0", "package 1.11 or later, and PATH has 1.2.0 (fix: run `npm install"),
    ],
)
def test_without_node_or_pi_it_says_so_and_a_gate_still_blocks(machine, model, node, pi, said):
    machine.env["PATH"] = f"{machine.home}/bin:{machine.home}/pi/dist"
    if node:
        machine.write(machine.home / "bin/node", f"#!/bin/sh\necho {node}\n", 0o755)
    if pi:
        machine.write(machine.home / "pi/dist/pi", "", 0o755)
        manifest = {"name": "@earendil-works/pi-coding-agent", "version": pi}
        machine.write(machine.home / "pi/package.json", json.dumps(manifest))
    script = 'CALL: read {"path": "note"}\nECHO'
    machine.write("note", "the text")
    assert machine.host(*PIE, "-p", script).stderr == ""
    install(machine, PROJECTS)
    done = machine.host(*PIE, "-p", script)
    assert said in done.stderr and done.stdout.strip() == "the text"
    install(machine, GATE)
    assert "would check this, but did not load" in machine.host(*PIE, "-p", script).stdout


def test_in_a_box_it_runs_on_tinnys_own_pi_and_node(here, model):
    here.env["PATH"] = f"{here.home}/old/bin:{SYSTEM_PATH}"
    here.write(here.home / "old/bin/node", "#!/bin/sh\necho v16.0.0\n", 0o755)
    install(here, TELLS_NODE)
    assert "tinny doctor --fix" in here.tinny("pie", "-p", "x").stderr

    give_own_node(here)
    assert "tinny install pi" in here.tinny("pie", "-p", "x").stderr

    made, package = here.home / ".local/state/made", PACKAGE.relative_to(TOOLS.resolve() / "agents")
    linked_copy(here, PACKAGE, made / package)
    (made / "bin").mkdir()
    (made / "bin/pi").symlink_to(f"../{package}/dist/bundle/cli.js")
    Install.of(catalogue().agents["pi"]).land(str(made), 1)
    assert here.tinny("pie", "-p", "x").stdout == "/run/tinny/node/bin/node\n"
