"""`tinny agent list`, `show`, `apply` and `delete`."""

import json

import pytest

from tinny import Box
from tinny.api.agent_definitions import custom_agents, show_agent

BUILT_IN = ["agy", "amp", "claude", "codex", "copilot", "crush", "opencode", "pi"]
KIT = {"package": "some-kit@latest", "binary": "kit", "dot_dirs": [".kit"]}
CURSOR_INSTALL = {
    "method": "native",
    "install_command": "curl -fsS https://cursor.test/install -o /tmp/i.sh && bash /tmp/i.sh",
    "installed_path": ".local/bin/cursor-agent",
    "persist_dirs": [".local/share/cursor-agent", ".local/bin"],
    "bin_dir": ".local/bin",
}
RECIPES = {
    "qwen": {
        "package": "@qwen-code/qwen-code@latest",
        "dot_dirs": [".qwen"],
        "skip_permissions_flag": "--approval-mode=yolo",
        "container_env": {"QWEN_CODE_SUPPRESS_YOLO_WARNING": "1"},
        "api_key_vars": ["OPENAI_API_KEY"],
    },
    "cursor-agent": {
        "package": "cursor-agent",
        "dot_dirs": [".config/cursor", ".cursor"],
        "skip_permissions_flag": "--force",
        "api_key_vars": ["CURSOR_API_KEY"],
        "install": CURSOR_INSTALL,
    },
    "gemini": {
        "package": "@google/gemini-cli@latest",
        "dot_dirs": [".gemini"],
        "skip_permissions_flag": "--approval-mode=yolo",
        "container_env": {"NO_BROWSER": "true"},
        "api_key_vars": ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
}


def agent(user, *words, document=None, status=0):
    result = user.tinny("agent", *words, input=json.dumps(document), status=status)
    return json.loads(result.stderr)["error"] if status else json.loads(result.stdout)


def test_a_definition_is_created_read_changed_and_deleted(user):
    assert agent(user, "apply", "kit", "--dry-run", document=KIT)["action"] == "create"
    assert agent(user, "show", "kit", status=3)["validValues"] == BUILT_IN
    assert agent(user, "apply", "kit", document=KIT)["action"] == "created"
    shown = agent(user, "show", "kit")
    assert shown.items() >= KIT.items() and shown["install"] == {"method": "npm"}
    changes = agent(user, "apply", "kit", document=shown | {"binary": "k"})["changes"]
    assert [(change["path"], change["after"]) for change in changes] == [("binary", "k")]
    user.save(".config/tinny/agents/bad.yaml", "package: [")
    listed = user.tinny("agent", "list")
    assert {each["name"]: each["source"] for each in json.loads(listed.stdout)} == {
        **dict.fromkeys(BUILT_IN, "built-in"),
        "kit": "custom",
    }
    assert "bad.yaml" in listed.stderr
    assert agent(user, "delete", "bad", "-f")["action"] == "deleted"

    tools = [{"name": "Kit", "package": "some-kit@2"}]
    user.save(".config/tinny/workspaces/app.yaml", {"profile": "host", "projects": [str(user.project)], "tools": tools})
    user.tinny("agent-profile", "add", "mine", "--agent", "kit")
    impact = agent(user, "delete", "kit", "--dry-run")
    assert (impact["workspaces"], impact["agentProfiles"]) == (["app"], ["mine"])
    assert agent(user, "delete", "kit", status=4)["code"] == "confirmation_required"
    assert agent(user, "delete", "kit", "--force")["action"] == "deleted"
    agent(user, "delete", "kit", "--force", status=3)
    agent(user, "delete", "claude", "--force", status=2)


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("Claude", {"package": "other"}, "built-in agent claude"),
        ("other", {"package": "@OpenAI/codex@1"}, "built-in agent codex"),
        ("other", {}, "kit.yaml"),
        ("KIT", {"package": "other"}, "only by case"),
        ("../other", {"package": "other"}, "name"),
        ("other", {"package": "other", "adapter": "pi"}, "adapter"),
    ],
)
def test_a_clash_or_a_fault_is_refused_and_nothing_is_written(user, name, fields, cause):
    file = user.save(".config/tinny/agents/kit.yaml", KIT)
    assert cause in agent(user, "apply", name, document=KIT | fields, status=2)["message"]
    assert list(file.parent.parent.rglob("*.yaml")) == [file]


def test_each_built_in_is_a_template(here):
    for name in BUILT_IN:
        template = show_agent(name) | {"package": f"my-{name}"}
        custom_agents.apply(f"my-{name}", json.loads(json.dumps(template)))
        assert show_agent(f"my-{name}") == template


@pytest.mark.parametrize("binary", RECIPES)
def test_pi_tins_recipes_load_and_their_keys_have_hosts(here, monkeypatch, binary):
    recipe = RECIPES[binary]
    custom_agents.apply(binary, recipe | {"binary": binary})
    program = here.write(here.home / "kit/bin" / binary, "#!/bin/sh\n", 0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{here.env['PATH']}")
    for name in recipe["api_key_vars"]:
        monkeypatch.setenv(name, "real")
    assert [secret.name for secret in Box(agent=binary).spec.secrets if secret.hosts] == recipe["api_key_vars"]
