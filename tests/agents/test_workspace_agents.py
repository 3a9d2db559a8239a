"""A workspace's `tools`: starting them by name, installing them and updating them."""

import json
import os
import tomllib

import pytest

from support.machine import TINNY, eventually
from support.mirror import Mirror
from support.offline import offline
from support.pi import KEY
from support.scripted_model import ScriptedModel
from support.terminal import Terminal
from tinny.base.locks import Lock

REGISTRY = "http://npm.test:8003"
CLAUDE, CODEX, PI = "@anthropic-ai/claude-code@latest", "@openai/codex", "@earendil-works/pi-coding-agent@latest"
OTHER = "real-other-5d7b3e9c1a"
KIT = {"package": "helper-kit@latest", "binary": "kit", "skip_permissions_flag": "--yes now"}


def define(user, *packages, projects=None, **fields):
    tools = [{"name": package, "package": package} for package in packages]
    fields |= {"profile": "host", "projects": list(map(str, projects or [user.project])), "tools": tools}
    user.save(".config/tinny/workspaces/app.yaml", fields)


def run(user, script, **keywords):
    return user.tinny("run", "-w", "app", "--", "sh", "-c", script, **keywords)


@pytest.fixture(autouse=True)
def stopped(user):
    yield
    user.tinny("stop", "--force", "app", status=None)


@pytest.fixture
def mirror(user):
    mirror = Mirror()
    user.env |= mirror.env
    user.save(".npmrc", f"registry={REGISTRY}/\n")
    user.save(".config/tinny/agents/kit.yaml", KIT)
    yield mirror
    mirror.close()


def publish(mirror, version, name="helper-kit", program="kit"):
    """Given `wait`, it reads its own files again after a line of input."""
    code = f"""#!/usr/bin/env node
const words = process.argv.slice(2);
console.log("{version}", ...words);
if (words.includes("wait")) process.stdin.once("data", () => {{
  console.log(require("./package.json").version); process.exit();
}});
"""
    mirror.node_package(REGISTRY, REGISTRY, name, code, bin={program: "index.js"}, version=version)


def native(user, command):
    install = {"method": "native", "install_command": command, "installed_path": "bin/kit", "bin_dir": "bin"}
    user.save(".config/tinny/agents/kit.yaml", KIT | {"install": install | {"persist_dirs": ["bin"]}})
    define(user, "helper-kit")


def installs(user):
    (folder,) = (user.home / ".local/state/tinny/agents-2").glob("kit-*")
    return folder


def update(user):
    """An open on the next day."""
    os.utime(checked := installs(user) / "checked", (0, 0))
    run(user, "true")
    assert checked.stat().st_mtime > 0


@offline
def test_agents_that_read_one_variable_each_get_their_own_key_and_server(user):
    second = user.repository(user.home / "dev/lib")
    define(user, CLAUDE, PI, CODEX, projects=[user.repository(), second])
    with ScriptedModel(key=KEY) as one, ScriptedModel(key=OTHER) as two:
        user.save(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": one.url, "ANTHROPIC_API_KEY": KEY}})
        user.env["ANTHROPIC_API_KEY"] = OTHER
        user.save(".pi/agent/models.json", {"providers": {"anthropic": {"baseUrl": two.url}}})
        claude = "claude -p 'RUN: env > by-claude' </dev/null"
        run(user, f"cd /workspace/lib && PATH=/usr/bin:/bin bash -lc \"{claude}\" && pi -p 'RUN: env > by-pi'")
    for model, key, name in ((one, KEY, "by-claude"), (two, OTHER, "by-pi")):
        assert key in json.dumps(model.requests[-1].headers)
        assert KEY not in (seen := (second / name).read_text()) and OTHER not in seen
    roots = {str(user.project), str(second)}
    assert set(json.loads(run(user, "cat ~/.claude.json").stdout)["projects"]) == roots
    assert set(tomllib.loads(run(user, "cat ~/.codex/config.toml").stdout)["projects"]) == roots
    user.tinny("stop", "app")
    (session,) = (user.home / ".pi/agent/sessions").rglob("*.jsonl")
    assert session.parent.name.endswith("-dev-lib--")


@offline
def test_prompts_stay_on_when_the_workspace_says_so_even_after_they_were_off(user):
    with ScriptedModel(key=KEY) as model:
        user.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY}
        user.save(".claude/settings.json", {"permissions": {"defaultMode": "bypassPermissions", "ask": ["Read"]}})
        for skip in (True, False):
            define(user, CLAUDE, CODEX, agent={"skipPermissions": skip})
            run(user, f"claude -p 'RUN: touch {skip}' </dev/null")
            assert (user.project / str(skip)).exists() == skip
    assert json.loads(run(user, "cat ~/.claude/settings.json").stdout)["permissions"]["ask"] == ["Read"]
    assert "danger" not in run(user, "cat ~/.codex/config.toml").stdout


def test_a_key_in_host_env_reaches_the_shell_and_the_agent_as_a_placeholder(user):
    user.write(user.home / "kit/bin/kit", '#!/bin/sh\necho "$* $OPENAI_API_KEY $KIT_LOG"\n', 0o755)
    user.env |= {"PATH": f"{user.home}/kit/bin:{user.env['PATH']}", "WORK_KEY": KEY}
    fields = {"api_key_vars": ["OPENAI_API_KEY"], "container_env": {"KIT_LOG": "it's on"}, "no_flag_with": ["in", "-n"]}
    user.save(".config/tinny/agents/kit.yaml", KIT | fields)
    user.save(".claude/settings.json", "{")
    define(user, "helper-kit", CLAUDE, host={"env": {"OPENAI_API_KEY": "${WORK_KEY}"}})
    result = run(user, "echo $OPENAI_API_KEY; kit; kit in; kit go -n=1; kit -- -n; OPENAI_API_KEY=own kit go in")
    key, *lines = result.stdout.splitlines()
    assert key.startswith("tinny-placeholder-") and "Claude Code is left out" in result.stderr
    starts = [f"--yes now {key}", f"in {key}", f"go -n=1 {key}", f"--yes now -- -n {key}", "--yes now go in own"]
    assert lines == [f"{start} it's on" for start in starts]


def test_a_failed_install_is_tried_at_the_next_open_and_lands_in_the_running_box(user, mirror):
    publish(mirror, "3.0.0", "plain-tool", "plain")
    define(user, "helper-kit@latest", "plain-tool")
    first = run(user, "plain a; touch /tmp/same-box; kit", status=127)
    assert first.stdout == "3.0.0 a\n" and "going on without kit" in first.stderr
    publish(mirror, "1.0.0")
    assert run(user, "ls /tmp/same-box; kit").stdout == "/tmp/same-box\n1.0.0 --yes now\n"
    user.tinny("stop", "app")
    mirror.pages.clear()
    again = run(user, "kit; plain")
    assert again.stdout == "1.0.0 --yes now\n3.0.0\n" and "install" not in again.stderr


def test_updates_leave_a_running_session_its_version(user, mirror):
    publish(mirror, "1.0.0")
    define(user, "helper-kit")
    session = user.start([TINNY, "run", "-w", "app", "--", "kit", "wait"])
    assert session.stdout.readline() == "1.0.0 --yes now wait\n"
    versions = installs(user) / "versions"
    for number in (2, 3):
        publish(mirror, f"{number}.0.0")
        update(user)
        eventually(lambda number=number: os.readlink(versions / "current") == str(number), 60)
        with Lock(str(installs(user) / "lock")):
            assert run(user, "kit").stdout == f"{number}.0.0 --yes now\n"
    assert session.communicate("\n")[0] == "1.0.0\n"
    user.tinny("stop", "app")
    mirror.seen.clear()
    update(user)
    eventually(lambda: [url for url, _ in mirror.seen if "helper-kit" in url], 60)
    with Lock(str(installs(user) / "lock")):
        assert sorted(os.listdir(versions)) == ["3", "current"]


def test_an_install_holds_up_no_other_open_and_ctrl_c_skips_it(user):
    native(user, "touch started; sleep 600")
    with Terminal(user, [TINNY, "open", "app"]) as terminal:
        terminal.expect_progress("installing kit (Ctrl-C skips it), ")
        terminal.until(lambda: (installs(user) / "new/started").exists())
        assert "another tinny is installing kit" in run(user, "true").stderr
        terminal.type("\x03")
        terminal.expect("skipped the installs")
        terminal.expect("$ ")
        terminal.type("kit; exit\n")
        terminal.expect("kit is not installed")
        terminal.wait()
    assert not (installs(user) / "new").exists()
    native(user, "mkdir bin && printf '#!/bin/sh\\necho $*' > bin/kit && chmod +x bin/kit")
    assert run(user, "kit").stdout == "--yes now\n"


def test_the_package_of_a_broken_definition_is_not_taken_for_a_plain_tool(user, mirror):
    publish(mirror, "1.0.0")
    user.save(".config/tinny/agents/kit.yaml", KIT | {"instal": {}})
    define(user, "helper-kit")
    assert "kit.yaml" in run(user, "kit", status=127).stderr
    assert not [url for url, _ in mirror.seen if "helper-kit" in url]


def test_an_agent_is_run_in_a_workspace_by_name_whatever_its_tools(user, mirror):
    publish(mirror, "1.0.0")
    define(user, CLAUDE, agent={"skipPermissions": False})
    assert user.tinny("kit", "-w", "app", "go").stdout == "1.0.0 go\n"


def test_an_agent_is_found_after_the_shells_own_profile_has_reset_path(user, mirror):
    publish(mirror, "1.0.0")
    define(user, "helper-kit")
    run(user, "echo PATH=/usr/bin:/bin > ~/.profile")
    with Terminal(user, [TINNY, "open", "app"]) as terminal:
        terminal.expect("$ ")
        terminal.type("kit go; exit\n")
        terminal.expect("1.0.0 --yes now go")
        assert terminal.wait() == 0


@pytest.mark.parametrize("packages", [(PI, CODEX, CLAUDE, "opencode-ai"), ("opencode-ai", CLAUDE, CODEX, PI)])
def test_agents_share_the_skills_that_they_all_read(user, packages):
    for folder in (".agents", ".claude"):
        user.save(f"{folder}/skills/own/SKILL.md", f"{folder}\n")
    define(user, *packages)
    for _ in range(2):
        shown = run(user, "cd; cat .agents/skills/own/SKILL.md .claude/skills/own/SKILL.md; find . -name '*.old'")
        assert shown.stdout == ".agents\n.claude\n"
        user.tinny("stop", "app")


def test_cleanup_removes_an_install_once_nothing_names_or_uses_it(user, mirror):
    publish(mirror, "1.0.0", "plain-tool", "plain")
    define(user, "plain-tool")
    run(user, "plain")
    (folder,) = (user.home / ".local/state/tinny/agents-2").iterdir()
    for step in (lambda: None, lambda: define(user), lambda: user.tinny("stop", "app")):
        assert folder.exists()
        step()
        user.tinny("cleanup", "--force")
    assert not folder.exists()
