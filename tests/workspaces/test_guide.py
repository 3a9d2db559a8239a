import json
import re

import pytest

from support.config import answer
from support.machine import TINNY
from support.terminal import Terminal
from tinny.api.container_profiles import container_profiles
from tinny.api.workspaces import workspaces
from tinny.base.problem import Problem
from tinny.cli.table import COMMANDS


def test_the_guide_has_every_command_and_option(machine):
    text, guide = machine.tinny("agent-guide").stdout, answer(machine, "agent-guide", "--json")
    described = {command["name"]: command for command in guide["commands"]}
    for command in COMMANDS:
        assert command.usage in text
        assert all(option.usage in text for option in command.options)
        assert [flag["name"] for flag in described[command.name]["flags"]] == [f"--{o.name}" for o in command.options]
    for task in guide["tasks"].values():
        flags = {name for flag in described[task["command"]]["flags"] for name in (flag["name"], flag["short"])}
        assert {word for word in task["argv"] if word.startswith("-")} <= {*flags, "--"}
    assert described["container-profile delete"]["destructive"]
    assert {"", "create"} <= {each["command"] for each in guide["interactiveOnly"]}
    assert [each["code"] for each in guide["exitCodes"]] == [0, 1, 2, 3, 4]
    assert machine.tinny("--help").stdout == text
    assert answer(machine, "--help", "--json") == guide


def test_help_on_a_terminal_is_short_and_points_agents_to_the_guide(machine):
    with Terminal(machine, [TINNY, "--help"]) as terminal:
        assert terminal.wait() == 0
    lines = terminal.seen.splitlines()
    assert len(lines) < 60
    assert max(map(len, lines)) <= 100
    assert lines[-1] == "Agents: run tinny agent-guide"


@pytest.mark.parametrize(("name", "shelf"), [("apply", workspaces), ("container-profile apply", container_profiles)])
def test_a_schema_has_the_fields_that_its_parser_has(here, name, shelf):
    commands = answer(here, "agent-guide", "--json")["commands"]
    schema = next(command["stdinSchema"] for command in commands if command["name"] == name)
    with pytest.raises(Problem) as caught:
        shelf.apply("some", {"?": 1})
    assert set(re.findall(r"\w+", caught.value.fix.partition("the fields are")[2])) == set(schema["properties"])
    shelf.apply("some", schema["examples"][0])
    shown = shelf.show("some")
    for key, field in schema["properties"].items():
        assert json.dumps(shown.get(key)) == json.dumps(field.get("default", shown.get(key)))


def test_a_program_that_knows_only_the_guide_manages_a_workspace(machine):
    guide = answer(machine, "agent-guide", "--json")
    codes = {each["name"]: each["code"] for each in guide["exitCodes"]}

    def do(verb, *command, send=None, outcome="SUCCESS"):
        task = next(task for name, task in guide["tasks"].items() if name.startswith(verb))
        blanks = {"tinny": [TINNY], "NAME": ["mine"], "COMMAND...": command}
        argv = [word for blank in task["argv"] for word in blanks.get(blank, [blank])]
        return machine.host(*argv, input=json.dumps(send) if task["stdin"] else "", status=codes[outcome]).stdout

    creator = guide["tasks"]["create a workspace"]["command"]
    schema = next(command["stdinSchema"] for command in guide["commands"] if command["name"] == creator)
    [folders] = schema["required"]
    do("create", send={folders: [str(machine.project)]})
    document = json.loads(do("read"))
    assert schema["properties"]["host"]["properties"]["env"]["type"] == "object"
    document["host"]["env"]["GREETING"] = "hello"
    do("change", send=document)
    try:
        assert do("run", "sh", "-c", "echo $GREETING $PWD") == f"hello {machine.project}\n"
    finally:
        do("stop")
    do("delete")
    do("read", outcome="NOT_FOUND")


def test_the_agent_schema_fits_apply_and_show(machine):
    commands = answer(machine, "agent-guide", "--json")["commands"]
    schema = next(command["stdinSchema"] for command in commands if command["name"] == "agent apply")
    assert answer(machine, "agent", "apply", "some", send=schema["examples"][0])["action"] == "created"
    assert set(answer(machine, "agent", "show", "some")) <= set(schema["properties"])
