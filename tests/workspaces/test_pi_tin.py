"""What a user of pi-tin, or a script written for it, does."""

import json
import shutil

from support.config import answer, config, refusal
from support.machine import NODE_PATH, SYSTEM_PATH, TINNY
from support.terminal import Terminal

KEYS = {"ANTHROPIC_API_KEY": "sk-private", "COLORTERM": "truecolor"}
WORKSPACE = """profile: node-dev
projects:
  - {home}/dev/app
  - {home}/dev/lib
stopAfterLastSession: 30s
tools:
  - name: Claude Code
    package: "@anthropic-ai/claude-code@latest"
  - name: Pi
    package: "@earendil-works/pi-coding-agent@latest"
agent:
  skipPermissions: true
  profiles:
    - personal
host:
  sshAgent: true
  githubCLI: true
  env:
    COLORTERM: ${{COLORTERM}}
    TZ: America/New_York
    GIT_AUTHOR_NAME: Tester
    ANTHROPIC_API_KEY: ${{ANTHROPIC_API_KEY}}
    OPENROUTER_API_KEY: ${{OPENROUTER_API_KEY}}
  mounts:
    - host: ~/.config/pi-tin/workspace-state/both/.nuget/packages
      container: /home/dev/.nuget/packages
      readonly: false
    - {{ host: ~/data, container: /data, readonly: true }}
sshd: true
attach: herdr
"""
FILES = {
    "profiles/node-dev.yaml": "# This profile is managed by pi-tin.\n"
    'description: Theirs\nbase_image: node:trixie-slim\nuser: dev\ncpus: 8\nmemory: "16g"\n',
    "agents/oh-my-pi.yaml": "package: oh-my-pi@latest\nbinary: omp\ndot_dirs: [.oh-my-pi]\n"
    'skip_permissions_flag: "--yolo"\ncontainer_env: { OMP_LOG: "info" }\napi_key_vars: [OPENROUTER_API_KEY]\n',
    "agent-profiles/personal/.claude/settings.json": "{}",
    "workspace-state/both/.zsh_history": "ls\n",
    "diagnostics/both.dmesg.log": "",
    "ssh/config": "Host pi-tin-both\n",
}


def copy_of_pi_tin(machine):
    """Returns what was copied, by path."""
    files = FILES | {"workspaces/both.yaml": WORKSPACE.format(home=machine.home)}
    for path, content in files.items():
        machine.write(machine.home / ".config/pi-tin" / path, content)
    machine.write(machine.home / "dev/lib/file", "in lib\n")
    machine.write(machine.home / "data/file", "in data\n")
    shutil.copytree(machine.home / ".config/pi-tin", config(machine))
    return files


def test_a_copy_of_its_config_folder_works_unchanged(machine):
    files = copy_of_pi_tin(machine)
    listings = {("list",): "both", ("agent", "list"): "oh-my-pi", ("agent-profile", "list"): "personal"}
    for words, name in (listings | {("container-profile", "list"): "node-dev"}).items():
        result = machine.tinny(*words)
        assert result.stderr == ""
        assert f'"{name}"' in result.stdout
    for *group, name in (["both"], ["container-profile", "node-dev"], ["agent", "oh-my-pi"]):
        shown = answer(machine, *group, "show", name)
        assert answer(machine, *group, "apply", name, "--dry-run", send=shown)["changes"] == []
    assert answer(machine, "container-profile", "show", "node-dev")["description"] == "Theirs"
    assert {path: config(machine, path).read_text() for path in files} == files


def test_its_example_workspace_runs_on_the_host_profile(machine):
    copy_of_pi_tin(machine)
    document = answer(machine, "show", "both") | {"profile": "host"}
    machine.tinny("apply", "both", input=json.dumps(document))
    script = "cat /workspace/lib/file /data/file; echo $TZ $COLORTERM; git var GIT_AUTHOR_IDENT; env"
    try:
        seen = machine.tinny(
            "run", "-w", "both", "sh", "-c", script, env=KEYS | {"PATH": f"{NODE_PATH}:{SYSTEM_PATH}"}
        ).stdout
    finally:
        machine.tinny("stop", "both", "-f")
    assert seen.startswith("in lib\nin data\nAmerica/New_York truecolor\nTester <")
    assert "ANTHROPIC_API_KEY=" in seen
    assert "sk-private" not in seen


def test_the_examples_of_its_manual_command_by_command(machine):
    def edited(*group, name, **changes):
        document = answer(machine, *group, "show", name, "--json") | changes
        preview = answer(machine, *group, "apply", name, "--dry-run", send=document)
        assert (preview["action"], preview["dryRun"]) == ("update", True)
        assert [change["path"] for change in preview["changes"]] == list(changes)
        result = answer(machine, *group, "apply", name, "--json", send=document)
        assert result == {"action": "updated", "name": name, "changes": preview["changes"]}

    def deleted(*group, name):
        assert answer(machine, *group, "delete", name, "--dry-run")["dryRun"]
        assert refusal(machine, *group, "delete", name, status=4)["code"] == "confirmation_required"
        answer(machine, *group, "delete", name, "--force", "--json")
        refusal(machine, *group, "show", name, status=3)

    assert machine.tinny("-v").stdout == machine.tinny("--version").stdout
    assert machine.tinny("--help").stdout == machine.tinny("agent-guide").stdout
    assert list(answer(machine, "detect-host")) == ["gitIdentity", "tz", "colorterm", "apiKeys", "agents"]
    for words in (["nonsense"], ["nonsense", "--help"], ["help", "nonsense"]):
        assert refusal(machine, *words, "--json")["code"] == "unknown_command"
    for words in (["agent-profile"], ["show"], ["list", "--nonsense"]):
        assert refusal(machine, *words)["code"] == "usage"

    edited("container-profile", name="node-dev", cpus=8, memory="16g")
    shutil.copy(config(machine, "profiles/python-dev.yaml"), config(machine, "profiles/my-profile.yaml"))
    assert "my-profile" in [row["name"] for row in answer(machine, "container-profile", "list", "--json")]
    deleted("container-profile", name="my-profile")

    template = answer(machine, "agent", "show", "codex")
    refusal(machine, "agent", "apply", "codex", input=json.dumps(template))
    assert answer(machine, "agent", "apply", "mine", send=template | {"package": "mine"})["action"] == "created"
    edited("agent", name="mine", binary="mine")
    assert "mine" in [row["name"] for row in answer(machine, "agent", "list", "--json")]
    machine.tinny("agent-profile", "add", "personal", "--agent", "mine")
    assert [row["name"] for row in answer(machine, "agent-profile", "list")] == ["personal"]
    assert answer(machine, "agent-profile", "show", "personal")["agent"] == "mine"
    deleted("agent-profile", name="personal")
    deleted("agent", name="mine")

    assert answer(machine, "apply", "my-workspace", send={"projects": []})["action"] == "created"
    edited(name="my-workspace", stopAfterLastSession="90s")
    machine.tinny("add", "my-workspace")
    for words in (
        [],
        ["create"],
        ["add"],
        ["open", "my-workspace"],
        ["agent-profile", "discover"],
        ["agent-profile", "finder"],
    ):
        assert refusal(machine, *words, status=1)["code"] == "interactive_only"
    with Terminal(machine, [TINNY]) as first, Terminal(machine, [TINNY, "open", "my-workspace"]) as second:
        try:
            first.expect("$ ")
            second.expect("$ ")
            [row] = answer(machine, "list", "--json")
            assert (row["sessions"], row["projects"], row["shutdownMs"]) == (2, 1, None)
            assert answer(machine, "stop", "my-workspace", "--dry-run")["dryRun"]
            refusal(machine, "stop", "my-workspace", status=4)
        finally:
            answer(machine, "stop", "my-workspace", "--force")
    deleted(name="my-workspace")
    assert answer(machine, "cleanup", "--dry-run")["dryRun"]
    answer(machine, "cleanup", "--all", "--force")
    assert answer(machine, "list") == []
