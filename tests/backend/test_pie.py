"""Every box has pie."""

import json

from support.emulator import Emulator
from support.machine import TINNY, TOOLS
from support.pie_runs import configure
from support.scripted_model import ScriptedModel

KEY = "real-key-0c1d2e3f4a5b"


def test_pie_changes_a_file_with_a_key_that_the_box_never_has(machine):
    machine.write(machine.home / ".pi/agent/skills/a/SKILL.md", "---\nname: a\ndescription: |\n  own-skill\n---\n")
    look = "env; cat /proc/[0-9]*/environ ~/.pi/agent/*.json"
    prompt = f'CALL: write {{"path": "made", "content": "by pie"}}\nRUN: {look}\nECHO'
    with ScriptedModel(key=KEY) as model:
        lab = f'"baseUrl": "{model.url}/v1", "api": "openai-completions", "apiKey": "{KEY}", "models": [{{"id": "m"}}]'
        machine.write(machine.home / ".pi/agent/models.json", f'{{"providers": {{"lab": {{{lab}}}}}}}')
        seen = machine.tinny("pie", *machine.box_options, "--model", "lab/m", "-p", prompt).stdout
    assert (machine.worked() / "made").read_text() == "by pie"
    assert "apiKey" in seen and KEY not in seen
    assert "own-skill" in str(model.requests[0].body)
    (session,) = machine.home.glob(".pi/agent/sessions/*/*.jsonl")
    assert "by pie" in session.read_text()


def test_the_terminal_ui_with_a_packages_extension_and_theme(machine):
    machine.write("kit/themes/own.json", json.dumps({"name": "own", "colors": {"toolOutput": "#123456"}}))
    machine.write("kit/extensions/own.py", "def setup(pie):\n    pie.tool('own')(lambda: 'from' + 'kit')\n")
    machine.env["COLORTERM"] = "truecolor"
    with ScriptedModel() as model:
        configure(machine, model, theme="own")
        machine.tinny("pie", *machine.box_options, "install", "./kit")
        with Emulator(machine, [TINNY, "pie", *machine.box_options]) as terminal:
            terminal.shows("% of ", "in a box")
            terminal.type("CALL: own {}\nSAY: done\r")
            terminal.shows("fromkit", "\n done", without=["Working"])
            assert terminal.cell("fromkit").fg == "123456"
            terminal.type("/copy\r")
            terminal.shows("[y/N]")
            terminal.type("y")
            terminal.shows("Copied", "fromkit")
            terminal.type("/quit\r")
            assert terminal.wait() == 0


def test_a_typescript_gate_runs_on_the_boxs_node(machine):
    machine.write("gate.ts", 'export default (pi: any) => pi.on("tool_call", () => ({block: true, reason: "shut"}))')
    parts = ("node", "agents/bin", "agents/lib/node_modules/@earendil-works")  # no more, as they may be copied
    shown = [word for name in parts for word in ("--mount", str(TOOLS / name))]
    pie = f"PATH={TOOLS}/node/bin:{TOOLS}/agents/bin:$PATH pie -e gate.ts -p 'RUN: touch ran\nECHO'"
    with ScriptedModel() as model:
        configure(machine, model)
        machine.write("agent/models.json", (machine.home / ".pi/agent/models.json").read_text())
        options = (*machine.box_options, *shown, "--allow", f"localhost:{model.port}")
        said = machine.tinny("run", *options, "--", "sh", "-c", f"PI_CODING_AGENT_DIR=agent {pie}").stdout
    assert said == "shut\n" and not (machine.worked() / "ran").exists()
