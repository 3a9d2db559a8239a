import json

import pytest

from support.config import answer, config, refusal
from support.machine import TINNY
from support.terminal import Terminal

HOST = {"TZ": "Asia/Tokyo", "COLORTERM": "truecolor", "ANTHROPIC_API_KEY": "sk-private", "XAI_API_KEY": " "}


def reply(terminal, *pairs):
    for question, text in pairs:
        terminal.expect(question)
        terminal.type(f"{text}\n")


def test_detect_host_names_keys_and_never_their_values(machine):
    machine.write(config(machine, "agents/mine.yaml"), "package: mine\nbinary: sh\napi_key_vars: [MY_KEY]")
    env = HOST | {"MY_KEY": "sk-private"}
    assert "sk-private" not in machine.tinny("detect-host", env=env).stdout
    facts = answer(machine, "detect-host", env=env)
    assert {"name": "mine", "package": "mine", "onHost": True} in facts.pop("agents")
    assert facts == {
        "gitIdentity": {"name": "Tester", "email": "tester@example.test"},
        "tz": "Asia/Tokyo",
        "colorterm": "truecolor",
        "apiKeys": ["ANTHROPIC_API_KEY", "MY_KEY"],
    }


@pytest.mark.parametrize("words", [[], ["shell"], ["herdr", "--build"], ["--build"], ["create"], ["create", "app"]])
def test_nothing_asks_without_a_terminal(machine, words):
    assert refusal(machine, *words, status=1)["code"] == "interactive_only"


def test_the_wizard_writes_what_it_detected_and_was_told(machine):
    machine.repository(files={"pyproject.toml": "", "package.json": "", "src/a.py": ""})
    machine.write(config(machine, "workspaces/app.yaml"), "projects: []")
    machine.tinny("agent-profile", "add", "work", "--agent", "claude")
    with Terminal(machine, [TINNY, "create"], env=HOST, cwd=machine.project / "src") as terminal:
        reply(terminal, ("Name [app-2]: ", "My App"), ("cannot be a workspace's name", "app"), ("already", ""))
        assert "python-dev" in terminal.expect("(fits this project)").splitlines()[-1]
        reply(terminal, ("profile [host]: ", "99"), ("not a choice", ""), ("Agents, any", "Claude, claude"))
        reply(
            terminal, ("for claude [work]: ", ""), ("Use ANTHROPIC_API_KEY?", ""), ("SSH agent", ""), ("Open it", "n")
        )
        assert terminal.wait() == 0
    assert "Tester <tester@example.test>" in terminal.seen
    assert "sk-private" not in terminal.seen
    made = answer(machine, "show", "app-2")
    assert (made["profile"], made["projects"]) == ("host", [str(machine.project)])
    assert [tool["package"] for tool in made["tools"]] == ["@anthropic-ai/claude-code@latest"]
    assert (made["agent"]["profiles"], made["host"]["sshAgent"]) == (["work"], False)
    env = {"COLORTERM": "${COLORTERM}", "TZ": "Asia/Tokyo", "ANTHROPIC_API_KEY": "${ANTHROPIC_API_KEY}"}
    assert made["host"]["env"] == env


def test_the_wizard_asks_for_the_project_and_identity_that_it_cannot_find(machine):
    (machine.home / ".gitconfig").unlink()
    with Terminal(machine, [TINNY, "create", "mine"], cwd=machine.home) as terminal:
        reply(terminal, ("project's folder: ", "~/missing"), ("not a folder", "~/dev/app"), ("profile [", "rust-dev"))
        reply(terminal, ("Agents, any", "none"), ("Your name", "Tester"), ("email", "t@example.test"))
        reply(terminal, ("SSH agent", "y"), ("Open it", "n"))
        assert terminal.wait() == 0
    made = answer(machine, "show", "mine")
    assert (made["profile"], made["projects"], made["host"]["sshAgent"]) == ("rust-dev", [str(machine.project)], True)
    assert made["host"]["env"]["GIT_COMMITTER_EMAIL"] == "t@example.test"


@pytest.mark.parametrize(("key", "status"), [("\x03", 130), ("\x04", 1)])
def test_leaving_the_wizard_makes_no_workspace(machine, key, status):
    with Terminal(machine, [TINNY, "create", "app"]) as terminal:
        terminal.expect("profile [host]: ")
        terminal.type(key)
        assert terminal.wait() == status
    assert not config(machine, "workspaces").exists()


def leave_a_mark(terminal):
    """In the shell that is about to start."""
    terminal.expect("$ ")
    terminal.type('echo "$HOME $WHICH" > mark; exit 7\n')
    assert terminal.wait() == 7


def test_bare_tinny_opens_a_folder_as_it_is_by_default(machine):
    with Terminal(machine, [TINNY]) as terminal:
        reply(terminal, ("Choice [open]: ", ""))
        leave_a_mark(terminal)
    assert (machine.project / "mark").read_text() == "/home/tinny \n"
    assert not config(machine, "workspaces").exists()


@pytest.fixture
def two(machine):
    """Two workspaces, of another project."""
    other = machine.write("../other/sub/file", "").parent.parent.resolve()
    for name in ("one", "two"):
        document = {"projects": [str(other)], "host": {"env": {"WHICH": name}}}
        machine.write(config(machine, f"workspaces/{name}.yaml"), json.dumps(document))
    yield other
    for name in ("one", "two"):
        machine.tinny("stop", name, "--force")


def test_bare_tinny_asks_among_several_and_lands_in_the_same_folder(machine, two):
    with Terminal(machine, [TINNY, "shell"], cwd=two / "sub") as terminal:
        reply(terminal, ("Open [one]: ", "2"))
        leave_a_mark(terminal)
    assert (two / "sub/mark").read_text() == "/home/tinny two\n"


def test_bare_tinny_adds_the_folder_to_a_workspace_and_opens_it(machine, two):
    with Terminal(machine, [TINNY]) as terminal:
        reply(terminal, ("Choice [open]: ", "add"), ("Add to [one]: ", ""))
        leave_a_mark(terminal)
    assert (machine.project / "mark").read_text() == "/home/tinny one\n"
    assert answer(machine, "show", "one")["projects"] == [str(two), str(machine.project)]


def test_adding_to_a_running_workspace_does_not_open_it(machine, two):
    session = machine.start([TINNY, "run", "-w", "two", "sh", "-c", "echo ready; cat"], cwd=two)
    assert session.stdout.readline() == "ready\n"
    with Terminal(machine, [TINNY, "add"]) as terminal:
        reply(terminal, ("Add to [one]: ", "two"))
        assert terminal.wait() == 0
    assert "at its next start" in terminal.seen
