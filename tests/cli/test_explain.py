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


def test_explain_lists_private_files_wherever_they_lie_in_the_project_or_a_mount(machine):
    for name in (".envrc", ".env.example", "api/.env", "deploy/.ssh/id_rsa", "node_modules/a/.env", "../notes/.netrc"):
        machine.write(name, "x\n")
    machine.write("tools/.env/bin/python", "")
    exposed = json.loads(machine.tinny("explain", "--mount", "../notes").stdout)["exposed"]
    in_project = [f"{name} in the project" for name in (".envrc", "api/.env", "deploy/.ssh")]
    assert exposed == [*in_project, f".netrc in {machine.home}/dev/notes"]


def test_explain_lists_what_may_be_a_token_in_the_path_of_an_index_if_it_enters(machine):
    indexes = {"PIP_INDEX_URL": "https://a.test/aB3dE6gH9jK2mN5p/simple", "GOPROXY": "https://b.test/golang2mirror/go"}
    output = machine.tinny("explain", env=indexes).stdout
    assert json.loads(output)["exposed"] == ["what may be a token in go's address b.test:443/***/go"]
    assert "aB3d" not in output
