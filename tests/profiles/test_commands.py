"""The `agent-profile` group."""

import pytest

from support.machine import TINNY
from support.terminal import Terminal


def test_add_list_show_and_delete(user, tokens):
    user.workspace("one", "work")
    folder = user.config / "agent-profiles/work"
    shown = {"name": "work", "agent": "kit", "mode": "isolated", "mounts": [".kit"], "path": str(folder)}
    shown["workspaces"] = ["one"]
    assert user.json("agent-profile", "list") == []
    assert user.json("agent-profile", "add", "work", "--agent", "kit") == {"action": "created", **shown}
    assert (folder / ".kit/seed").read_text() == "sown"
    assert user.json("agent-profile", "list") == [shown] == [user.json("agent-profile", "show", "work")]
    assert user.error("agent-profile", "add", "WORK", "--agent", "pi", status=2)["code"] == "already_exists"
    assert user.json("agent-profile", "delete", "work", "--dry-run")["workspaces"] == ["one"]
    assert user.error("agent-profile", "delete", "work", status=4)["code"] == "confirmation_required"
    assert folder.exists()
    assert user.json("agent-profile", "delete", "work", "--force")["action"] == "deleted"
    assert not folder.exists()
    for command in ("show", "delete"):
        assert user.error("agent-profile", command, "work", status=3)["code"] == "not_found"


@pytest.mark.parametrize(
    "words", [["a"], ["a", "--agent", "nobody"], ["../a", "--agent", "pi"], ["a", "--agent", "Claude Code", "--host"]]
)
def test_bad_input_writes_nothing(user, words):
    user.error("agent-profile", "add", *words, status=2)
    assert not (user.config / "agent-profiles").exists()


def test_another_programs_folders_are_understood_and_a_bad_one_is_a_warning(user):
    files = {
        "yaml/profile.yaml": "\ufeffagent: Claude Code\r\nmode: isolated\r\nmounts: [.claude]\r\n",
        "json/meta.json": '{"agent": "codex", "mode": "host"}',
        "bare/.local/share/opencode/auth.json": "{}",
        "bare/.broken.json": "{",
        "empty/notes.txt": "",
        "later/tinny-profile.yaml": "version: 2\nagent: pi\n",
    }
    for path, content in files.items():
        user.write(user.config / "agent-profiles" / path, content)
    found = {each["name"]: (each["agent"], each["mode"]) for each in user.json("agent-profile", "list")}
    assert found == {"yaml": ("claude", "isolated"), "json": ("codex", "host"), "bare": ("opencode", "isolated")}
    assert "tinny-profile.yaml" in user.error("agent-profile", "show", "empty", status=2)["remediation"]
    user.json("agent-profile", "delete", "later", "--force")


def test_discover_and_finder_need_a_terminal_and_work_in_one(user):
    for command in ("discover", "finder"):
        assert user.error("agent-profile", command, status=1)["code"] == "interactive_only"
    user.write(user.home / ".codex/config.toml", "")
    with Terminal(user, [TINNY, "agent-profile", "discover"]) as terminal:
        for question, answer in (("Found Codex", ""), ("host mode", "y"), ("Name", "mine")):
            terminal.expect(question)
            terminal.type(f"{answer}\r")
        terminal.expect("Created mine")
    assert user.json("agent-profile", "show", "mine")["mode"] == "host"
    opener = user.write(user.folder / "bin/xdg-open", '#!/bin/sh\necho "opened $(basename "$1")"\n', 0o755)
    user.env["PATH"] = f"{opener.parent}:{user.env['PATH']}"
    with Terminal(user, [TINNY, "agent-profile", "finder", "mine"]) as terminal:
        terminal.expect("opened mine")
