import json

from support.machine import TINNY
from support.terminal import Terminal

OPTIONS = [
    "--allow",
    "docs.example.test",
    "--secret",
    "TOKEN=api.example.test",
    "--env",
    "PASSWORD",
    "--publish",
    "3000",
]
SECRETS = {"TOKEN": "token-value", "PASSWORD": "password-value"}


def test_explain_lists_what_the_box_gets_and_no_secret(machine):
    machine.write(".env", "A=1\n")
    output = machine.tinny("explain", *OPTIONS, env=SECRETS).stdout
    box = json.loads(output)
    assert {"docs.example.test", "api.example.test"} <= {entry["host"] for entry in box["allowed"]}
    assert box["secrets"] == [{"name": "TOKEN", "hosts": ["api.example.test"]}]
    assert [m["source"] for m in box["mounts"] if m["why"] == "the project"] == [str(machine.project)]
    assert all(any(name in thing for thing in box["exposed"]) for name in (".env", "PASSWORD"))
    assert "-value" not in output


def test_explain_on_a_terminal_keeps_names_as_text(machine):
    (project := machine.home / "dev" / "odd\x1b[31m").mkdir()
    with Terminal(machine, [TINNY, "explain", *OPTIONS], env=SECRETS, cwd=project) as terminal:
        assert terminal.wait() == 0
    assert "odd\\x1b[31m" in terminal.seen
    assert "TOKEN  for api.example.test" in terminal.seen
    assert "\x1b" not in terminal.seen
