"""pie and the real Pi as residents: their settings, their extensions, and what they may send."""

import json
from pathlib import Path

import pytest

from support.machine import eventually
from support.offline import offline
from support.scripted_steps import offered_tools

EXTENSION = """
export default function (pi) {
  pi.registerFlag("greeting", { type: "string" });
  pi.registerTool({
    name: "greet", label: "greet", description: "Greets", parameters: { type: "object", properties: {} },
    async execute(_id, _given, _signal, _update, context) {
      const sure = await context.ui.confirm("Greet?", "It is loud");
      return { content: [{ type: "text", text: `${pi.getFlag("greeting")} ${sure}` }], details: {} };
    },
  });
  const poke = () => pi.sendMessage({ customType: "link", content: "RUN: touch poked" }, { triggerTurn: true });
  pi.registerCommand("poke", { handler: async () => void setTimeout(poke, 300) });
}
"""


@pytest.mark.parametrize("agent", ["pie", "pi"])
@offline
def test_settings_extensions_and_memory(dock, machine, agent):
    machine.write(".pi/extensions/greet.js", EXTENSION)
    role = machine.write(machine.home / "role.md", "You are the greeter.")
    flags = ("--x", "greeting=hello", "--x", "nonsense")
    dock.spawn("w", "--agent", agent, "--system-prompt", role, "--tools", "greet,bash", *flags)
    assert ["--nonsense" in event["message"] for event in dock.events("w", "diagnostic")] == [True]

    prompt = dock.send("w", "CALL: greet {}\nECHO")
    assert dock.reaches("w", "blocked")["question"] == "Greet?\nIt is loud"
    dock("answer", "w", "YES")
    assert dock.record("w", prompt)["result"] == "hello true"
    request = dock.model.requests[0].body
    assert sorted(tool["name"] for tool in offered_tools(request)) == ["bash", "greet"]
    assert "You are the greeter." in json.dumps(request["messages"][0])

    assert dock.ask("w", "/poke")["state"] == "done"
    eventually((machine.project / "poked").exists)
    dock.reaches("w", "idle")
    assert [event["type"] for event in dock.events("w", "external")] == ["link"]
    eventually(lambda: "poked" in machine.tinny("diff", "--stat", status=None).stdout)

    dock("stop", "w")
    session = dock.json("show", "w")["session"]
    assert Path(session) in dock.pi.sessions()
    assert dock.ask("w", "COUNT")["result"] == "3"
    dock.spawn("copy", "--agent", agent, "--session", session)
    assert dock.ask("copy", "COUNT")["result"] == "4"
    assert dock.ask("w", "COUNT")["result"] == "4"


@pytest.mark.parametrize("agent", ["pie", "pi"])
@offline
def test_a_failed_start_leaves_a_log_and_no_resident(dock, agent):
    for words, cause in ((("--tools", "read,nope"), "tools not found: nope"), (("--model", "lab/mm"), "mean lab/m?")):
        assert cause in dock.spawn("w", "--agent", agent, *words, status=1).stderr
        assert cause in dock.events("w")[-1]["reason"]
        assert dock.json("ls") == []


def test_compaction_is_logged_and_its_failure_is_told(dock):
    dock.pi.use(dock.model, {"compaction": {"keepRecentTokens": 1}})
    dock.spawn("w")
    assert "Nothing to compact" in dock("compact", "w", status=1).stderr
    for _ in range(2):
        dock.ask("w", "STREAM: 200")
    dock("compact", "w", "keep the numbers")
    assert "keep the numbers" in json.dumps([request.body for request in dock.model.requests[2:]])
    assert [event["event"] for event in dock.events("w", "compact_failed", "compacted")][-1] == "compacted"


def test_junk_from_the_agent_is_passed_over(dock, machine):
    junk = [
        b"\xff not json",
        b"[" * 100_000,
        b'{"type": "response", "id": ["dock-9"]}',
        b'{"type": "message_end", "message": {"role": "assistant", "content": [7, {"type": "text", "text": {}}]}}',
        b'{"type": "auto_retry_start", "delayMs": NaN}',
        b'{"type": "extension_error", "error": "\\ud800"}',
        b'{"type": "message_end", "message": {"role": "assistant", "content": "' + b"x" * (17 << 20) + b'"}}',
    ]
    machine.write("junk", b"\n".join([*junk, b""]))
    machine.write(
        ".pi/extensions/junk.py",
        "def setup(pie):\n    @pie.on('input')\n    def write(_):\n"
        "        with open(pie.agent.hooks.report.__self__._fd, 'wb', closefd=False) as stdout:\n"
        "            stdout.write(open('junk', 'rb').read())\n",
    )
    dock.spawn("w")
    assert dock.ask("w", "SAY: still here")["result"] == "still here"
    assert [event["text"] for event in dock.events("w", "text")] == ["still here"]
    assert "\ud800" in dock.events("w", "diagnostic")[-1]["message"]
