"""Isolated and host-mode profiles in a workspace's box."""

import json

from support.machine import NODE_PATH, TINNY, eventually


def inside(user, workspace, script, **keywords):
    return user.tinny("run", "-w", workspace, "--", "sh", "-c", script, **keywords).stdout.strip()


def test_an_isolated_profile_serves_two_workspaces_and_has_nothing_of_the_users(user, tokens):
    user.write(user.home / ".kit/skills/own.md", "own")
    user.write(user.home / ".kit/config.json", '{"own": true}')
    user.tinny("agent-profile", "add", "work", "--agent", "kit")
    for name in ("one", "two"):
        user.workspace(name, "work")
    assert inside(user, "one", "kit login; echo said > ~/.kit/history") == "access-1"
    assert inside(user, "two", "kit show; ls ~/.kit/").split() == ["access-1", "auth.json", "history", "seed"]
    folder = user.config / "agent-profiles/work"
    assert (folder / ".kit/history").read_text() == "said\n"
    assert inside(user, "two", "ls -A ~/.kit/../") == ".kit"
    assert user.tinny("kit", "show").stdout == "logged out\n"

    box = user.start([TINNY, "run", "-w", "one", "--", "sh", "-c", "echo ready; read go"])
    assert box.stdout.readline() == "ready\n"
    assert user.error("agent-profile", "delete", "work", "--force", status=1)["code"] == "agent_profile_in_use"
    box.communicate("\n")
    eventually(lambda: user.tinny("agent-profile", "delete", "work", "--force", status=None).returncode == 0)
    assert [path for path in user.home.rglob("*") if path.is_file() and b"real-refresh" in path.read_bytes()] == []
    assert "there is no agent profile 'work'" in user.tinny("run", "-w", "one", "true", status=3).stderr
    user.workspace("one")
    assert inside(user, "one", "kit show; cat ~/.kit/skills/own.md") == "logged out\nown"


def test_an_isolated_profile_takes_no_key_that_its_workspace_does_not_name(user):
    user.env |= {"PATH": f"{NODE_PATH}:{user.env['PATH']}", "ANTHROPIC_API_KEY": "sk-a", "GROQ_API_KEY": "sk-g"}
    user.write(user.home / ".pi/agent/skills/own/SKILL.md", "own")
    for agent in ("claude", "pi"):
        user.tinny("agent-profile", "add", agent, "--agent", agent)
    tools = ("@anthropic-ai/claude-code", "@earendil-works/pi-coding-agent", "opencode-ai")
    user.write(user.home / ".claude/skills/own/SKILL.md", "OpenCode reads this too")
    user.workspace("one", "claude", "pi", tools=tools[:2])
    user.workspace("two", "claude", "pi", tools=tools)
    assert inside(user, "one", "env | grep -c _API_KEY; true") == "0"
    assert inside(user, "two", "ls ~/.claude/ ~/.pi/agent/ | grep json").split() == ["settings.json"] * 2
    assert [path for path in (user.config / "agent-profiles").rglob("*") if path.is_symlink()] == []


def test_two_profiles_that_claim_one_folder_are_refused(user, tokens):
    user.tinny("agent-profile", "add", "a", "--agent", "kit")
    user.tinny("agent-profile", "add", "b", "--agent", "kit", "--host")
    user.workspace("one", "a", "b")
    assert "a and b both provide ~/.kit" in user.tinny("run", "-w", "one", "true", status=2).stderr


def test_host_mode_writes_back_only_the_login_and_conversations(user, tokens):
    kit = user.home / ".kit"
    stored = {"main": {"access": "access-0", "refresh": "real-refresh-0"}, "other": {"type": "api", "key": "sk-host"}}
    user.write(kit / "auth.json", json.dumps(stored))
    user.write(kit / "config.json", '{"own": true}')
    user.write(kit / "sessions/old.jsonl", "host\n")
    user.tinny("agent-profile", "add", "mine", "--agent", "kit", "--host")
    user.workspace("one", "mine")
    script = """cd ~/.kit; kit show; grep -c own config.json; grep -c 'real-refresh\\|sk-host' auth.json; kit renew
    echo '{"hook": "x"}' > config.json; echo x > hooks.sh; mkdir -p sessions/day; cd sessions
    echo box | tee day/new.jsonl old.jsonl run.sh > /dev/null; ln -s /etc/passwd link.jsonl"""
    assert inside(user, "one", script).split() == ["access-0", "1", "0", "access-1"]
    stored["main"] = {"access": "access-1", "refresh": "real-refresh-1"}
    eventually(lambda: (kit / "sessions/day/new.jsonl").exists())
    assert json.loads((kit / "auth.json").read_text()) == stored
    assert {str(p.relative_to(kit)): p.read_text() for p in kit.rglob("*") if p.is_file() and p.stem != "auth"} == {
        "config.json": '{"own": true}',
        "sessions/old.jsonl": "host\n",
        "sessions/day/new.jsonl": "box\n",
    }

    # The host's agent renews in its turn, and the box follows. A new login in the box then moves to the host.
    user.host("kit", "renew")
    assert inside(user, "one", "kit show; kit renew; kit login").split() == ["access-2", "access-3", "access-4"]
    eventually(lambda: "real-refresh-4" in (kit / "auth.json").read_text())
    assert tokens.reused == 0
    holders = [path for path in user.home.rglob("*") if path.is_file() and b"real-refresh-" in path.read_bytes()]
    assert holders == [kit / "auth.json"]
    user.workspace("one")
    assert inside(user, "one", "kit show") == "logged out"
