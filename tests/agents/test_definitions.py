"""Agent definitions, and what an agent's box gets of the user's settings, keys and logins."""

import json
import tomllib

import pytest

from support.offline import offline
from support.pi import KEY
from support.scripted_model import ScriptedModel
from support.servers import WebServer
from tinny import Box
from tinny.host.keys import reveal

OTHER = "real-other-5d7b3e9c1a"
DEFINITION = """package: some-kit@latest
binary: kit
dot_dirs: [.kit]
skip_permissions_flag: --yes
no_flag_with: [login]
container_env: {KIT_QUIET: "1"}
api_key_vars: [KIT_KEY]
isolated_seed_files: [{path: .kit/first, content: seeded}]
"""


@pytest.fixture
def kit(user):
    """A custom agent that prints its arguments and runs the last one."""
    user.write(user.home / "kit/bin/kit", '#!/bin/sh\necho "$1"\nfor last; do :; done\neval "$last"\n', 0o755)
    user.env["PATH"] = f"{user.home}/kit/bin:{user.env['PATH']}"
    return user.save(".config/tinny/agents/kit.yaml", DEFINITION)


def in_box(agent, script):
    with Box(agent=agent) as box:
        done = box.run(["sh", "-c", f"exec 2>&1; {script}"])
    return done.stdout.decode()


def hosts_by_value(agent):
    return {reveal(secret): [str(host) for host in secret.hosts] for secret in Box(agent=agent).spec.secrets}


@pytest.mark.parametrize("text", [DEFINITION, "\ufeff" + DEFINITION.replace("\n", "\r\n") + "\r\n"], ids=["lf", "crlf"])
def test_a_custom_agent_gets_its_flag_variables_and_first_files(user, kit, text):
    kit.write_bytes(text.encode())
    script = "echo $KIT_QUIET; cat ~/.kit/first; echo mine > ~/.kit/first"
    assert user.tinny("kit", script).stdout == "--yes\n1\nseeded"
    assert user.tinny("kit", "login", script).stdout == "login\n1\nmine\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bad", "package: [", "bad.yaml"),
        ("bad", "package: other\nbinary: other\nhots: [a.test]", "hots"),
        ("bad", "package: other\nbinary: ../other", "binary"),
        ("bad", "package: other\nbinary: other\ncarry: [../.ssh]", "carry"),
        ("bad", "package: '@openai/codex@1'\nbinary: other", "built-in agent codex"),
        ("Claude", "package: other\nbinary: other", "built-in agent claude"),
    ],
)
def test_a_bad_definition_is_a_warning_for_others_and_an_error_for_itself(user, kit, name, text, cause):
    path = user.save(f".config/tinny/agents/{name}.yaml", text)
    for error in (user.tinny("kit", "true").stderr, user.tinny(name, status=2).stderr):
        assert str(path) in error and cause in error


def test_a_key_with_no_known_host_is_withheld_until_one_is_named(user, kit):
    user.env["KIT_KEY"] = KEY
    result = user.tinny("kit", "echo ${KIT_KEY-unset}")
    assert result.stdout == "--yes\nunset\n" and "--secret KIT_KEY=HOST" in result.stderr
    with WebServer() as web:
        host = f"localhost:{web.port}"
        script = f'echo $KIT_KEY; curl -so /dev/null -H "Authorization: Bearer $KIT_KEY" http://{host}/'
        results = [user.tinny("kit", "--secret", f"KIT_KEY={host}", script)]
        kit.write_text(f"{DEFINITION}key_hosts: {{KIT_KEY: ['{host}']}}\n")
        results.append(user.tinny("kit", script))
    assert [(KEY in result.stdout, result.stderr) for result in results] == [(False, "")] * 2
    assert [request.headers["authorization"] for request in web.requests] == [f"Bearer {KEY}"] * 2


def test_a_login_made_in_a_box_lasts_for_that_profile_and_stays_off_the_host(user):
    user.save(".codex/config.toml", 'model = "one"\n')
    user.tinny("codex", "--network", "none", "login", "--with-api-key", input="sk-made-in-the-box-0123456789")
    user.save(".codex/config.toml", 'model = "two"\n')
    assert "sk-made-" in user.tinny("codex", "--network", "none", "login", "status").stderr
    user.tinny("codex", "--network", "none", "--profile", "other", "login", "status", status=1)
    assert [path.name for path in (user.home / ".codex").iterdir()] == ["config.toml"]


@offline
def test_claude_uses_the_subscription_that_was_saved_in_its_box(user):
    login = {"accessToken": KEY, "refreshToken": "r", "expiresAt": 2**43, "scopes": ["user:inference"]}
    user.write("login.json", json.dumps({"claudeAiOauth": login}))
    user.box("mkdir ~/.claude && mv login.json ~/.claude/.credentials.json")
    with ScriptedModel(key=KEY) as model:
        assert user.tinny("claude", "-p", "SAY: in", env={"ANTHROPIC_BASE_URL": model.url}).stdout == "in\n"


@pytest.mark.parametrize(
    ("agent", "path", "login"),
    [
        ("codex", ".codex/auth.json", {"tokens": {"refresh_token": "mine"}}),
        ("opencode", ".local/share/opencode/auth.json", {"openai": {"type": "oauth", "refresh": "mine"}}),
    ],
)
def test_a_subscription_in_the_box_outlasts_changes_on_the_host(user, here, agent, path, login):
    in_box(agent, f"mkdir -p $(dirname ~/{path}); echo '{json.dumps(login)}' > ~/{path}")
    user.save(path, json.dumps(login).replace("mine", KEY))
    assert json.loads(in_box(agent, f"cat ~/{path}")) == login


def test_remote_mcp_servers_get_their_keys_at_the_gate(user, here):
    servers = {
        "a": {"type": "http", "url": "https://a.test/mcp", "headers": {"Authorization": f"Bearer {KEY}"}},
        "b": {"type": "http", "url": f"https://b.test/mcp?api_key={OTHER}"},
        "c": {"command": "serve", "args": ["--token", KEY, "--port", "80"]},
    }
    user.save(".claude.json", {"mcpServers": servers, "projects": {"/elsewhere": {"history": ["private"]}}})
    copy = in_box("claude", "cat ~/.claude.json")
    assert not [word for word in (KEY, OTHER, "private") if word in copy]
    assert json.loads(copy)["mcpServers"]["c"]["args"] == ["--token", "withheld", "--port", "80"]
    assert hosts_by_value("claude") == {KEY: ["a.test:443"], OTHER: ["b.test:443"]}


def test_a_key_in_claudes_settings_goes_to_the_url_beside_it_only(user, here):
    variables = {"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": "https://llm.test/v1", "MAX_THINKING_TOKENS": 9}
    user.save(".claude/settings.json", "\ufeff" + json.dumps({"env": variables}, indent=1).replace("\n", "\r\n"))
    assert hosts_by_value("claude") == {KEY: ["llm.test:443"]}
    seen = in_box("claude", "env; cat ~/.claude/settings.json")
    assert KEY not in seen and "MAX_THINKING_TOKENS=9\n" in seen


def test_a_setting_changed_in_the_box_lasts_until_the_host_changes_it(user, here):
    def settings(script="true"):
        table = tomllib.loads(in_box("codex", f"{script}; cat ~/.codex/config.toml"))
        return table["model"], table.get("personality")

    user.save(".codex/config.toml", 'model = "one"\npersonality = "dry"\n')
    assert settings("sed -i s/one/mine/ ~/.codex/config.toml") == ("mine", "dry")
    user.save(".codex/config.toml", 'model = "one"\n')
    assert settings() == ("mine", None)
    user.save(".codex/config.toml", 'model = "two"\n')
    assert settings() == ("two", None)


def test_the_box_adds_skills_of_its_own_and_cannot_change_the_users(user, here):
    skill = user.save(".claude/skills/a/SKILL.md", "mine\n")
    user.save(".claude/skills/a/.env", f"TOKEN={KEY}")
    script = f"cd ~/.claude/skills; (echo bad > a/SKILL.md; echo bad > {skill}) 2>/dev/null; mkdir b; echo new > b/x"
    assert in_box("claude", script) == ""
    assert in_box("claude", "cd ~/.claude/skills; cat a/SKILL.md b/x a/.env 2>/dev/null") == "mine\nnew\n"
    assert [path.name for path in skill.parents[1].iterdir()] == ["a"]


def test_broken_settings_are_named(user):
    path = user.save(".codex/config.toml", f'token = "{KEY}\n')
    error = user.tinny("codex", "--version", status=2).stderr
    assert str(path) in error and "line 1" in error and KEY not in error


def test_an_agent_starts_in_a_home_where_pi_has_linked_the_same_skills(user):
    user.save(".agents/skills/own/SKILL.md", "mine")
    for agent in ("pi", "codex"):
        user.tinny(agent, "--version")
