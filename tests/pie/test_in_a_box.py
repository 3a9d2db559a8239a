"""`tinny pie`, in a box and with none. tests/backend has what every back end must do."""

import base64
import io
import json
import re
import sys

from PIL import Image

from support.machine import TINNY
from support.scripted_model import ScriptedModel

KEY = "real-key-7d6c5b4a3f2e"


def use(machine, name, **provider):
    machine.write(machine.home / ".pi/agent/models.json", json.dumps({"providers": {name: provider}}))


def use_lab(machine, model):
    models = [{"id": "m", "input": ["text", "image"]}]
    use(machine, "lab", baseUrl=f"{model.url}/v1", api="openai-completions", apiKey=KEY, models=models)


def test_bedrock_gets_its_bearer_key_from_the_gate(machine):
    machine.env["AWS_BEARER_TOKEN_BEDROCK"] = KEY
    with ScriptedModel(key=KEY) as model:
        use(machine, "amazon-bedrock", baseUrl=model.url)
        seen = machine.tinny("pie", "-p", "RUN: echo key=$AWS_BEARER_TOKEN_BEDROCK\nECHO").stdout
    assert seen.startswith("key=") and seen.strip() != "key=" and KEY not in seen
    assert model.requests[0].path.endswith("/converse-stream")


def test_a_large_image_is_made_smaller_in_a_box(machine):
    Image.new("RGB", (4000, 8)).save(machine.project / "wide.png")
    with ScriptedModel(key=KEY) as model:
        use_lab(machine, model)
        machine.tinny("pie", "-p", 'CALL: read {"path": "wide.png"}')
    sent = re.search(r"base64,([^']+)", str(model.requests[1].body))[1]
    assert Image.open(io.BytesIO(base64.b64decode(sent))).size == (2000, 4)


def test_a_second_start_in_a_box_compiles_nothing(machine):
    machine.box("pie --list-models")
    log = machine.box('/run/tinny/guest -ISv "$(command -v pie)" --list-models').stderr
    own = [line for line in log.splitlines() if line.startswith("# code object from") and "/run/tinny/pie/" in line]
    assert len(own) > 10 and all(line.endswith(".pyc'") for line in own)


def test_no_box_runs_on_the_host_and_loads_nothing_of_a_box(machine):
    with ScriptedModel(key=KEY) as model:
        use_lab(machine, model)
        words = (TINNY, "pie", "--no-box", "-p", "RUN: echo in=$TINNY\nECHO")
        done = machine.host(sys.executable, "-X", "importtime", *words)
    assert done.stdout.strip() == "in="
    names = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert {name.split(".")[1] for name in names if name.startswith("tinny.")} == {"base", "cli", "pie"}


def test_an_option_of_a_box_is_not_dropped_silently(machine):
    assert "--network" in machine.tinny("pie", "--no-box", "--network", "none", "-p", "x", status=2).stderr


def test_pie_is_not_installed_apart(machine):
    assert "part of tinny" in machine.tinny("install", "pie", status=2).stderr


def test_in_a_workspace_pis_isolated_profile_holds_for_pie(machine):
    machine.env["GROQ_API_KEY"] = KEY
    definition = {"projects": [str(machine.project)], "profile": "host"}
    machine.tinny("apply", "open", input=json.dumps(definition))
    assert "groq" in machine.tinny("pie", "-w", "open", "--list-models").stdout
    machine.tinny("agent-profile", "add", "work", "--agent", "pi")
    machine.tinny("apply", "apart", input=json.dumps(definition | {"agent": {"profiles": ["work"]}}))
    assert "No models" in machine.tinny("pie", "-w", "apart", "--list-models").stdout


def test_aws_access_keys_stay_out_and_the_box_says_what_works(machine):
    machine.env |= {"AWS_ACCESS_KEY_ID": "AKIA", "AWS_SECRET_ACCESS_KEY": KEY}
    said = machine.tinny("pie", "--model", "amazon-bedrock/nova", "-p", "x", status=1).stderr
    assert "AWS access keys are withheld" in said and "--no-box" in said and "AWS_BEARER_TOKEN_BEDROCK" in said


def test_a_path_that_the_box_lacks_is_refused_until_it_is_mounted(machine):
    rules = machine.write(machine.home / "notes/rules.md", "Answer in Latin.")
    session = rules.with_name("s.jsonl")
    with ScriptedModel(key=KEY) as model:
        use_lab(machine, model)
        for words in (["--system-prompt", rules], [f"@{rules}"], ["--session", session], ["--export", "a", session]):
            assert f"--mount {rules.parent}" in machine.tinny("pie", *words, "-p", "x", status=2).stderr
        words = ("--system-prompt", rules, "--session", session, "-p", "see /etc/other")
        machine.tinny("pie", "--mount", f"{rules.parent}:rw", *words)
    assert "Answer in Latin." in str(model.requests[0].body) and "see /etc/other" in session.read_text()
