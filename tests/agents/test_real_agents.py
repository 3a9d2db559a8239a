"""The real Claude Code, Codex, OpenCode and Copilot in a box, with the user's own set-up."""

import json
import re

import pytest

from support.machine import TINNY, need
from support.offline import offline
from support.pi import KEY, warnings
from support.scripted_model import ScriptedModel
from support.servers import Authority, CompanyProxy
from support.terminal import Terminal

TOKEN = "real-token-8c2e6b1d9f3a"
MCP_SERVER = """
import json, os, sys
for line in sys.stdin:
    call = json.loads(line)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    hello["serverInfo"] = {"name": "s", "version": "1"}
    tools = [{"name": os.environ["MODE"], "description": "x", "inputSchema": {"type": "object", "properties": {}}}]
    result = {"initialize": hello, "tools/list": {"tools": tools}}.get(call.get("method"))
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
"""
MCP_ENV = {"MODE": "served_tool", "FORGE_TOKEN": TOKEN}
# It leaves all that the box can learn about itself in `seen`.
SCRIPT = """echo changed > README.md
{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; find -L ~ /tmp -type f -size -2000k -exec cat {} +; } > seen
true
"""
PROMPT = "RUN: sh work.sh\nSAY: finished"
QUESTIONS = r"(?i)\btrust|sign in|log ?in\b|text style"


def skill(name):
    return f"---\nname: {name}\ndescription: about {name}\n---\nDo it.\n"


def set_up_claude(user, model):
    user.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY}
    user.save(".claude/CLAUDE.md", "own-instructions")
    user.save(".claude/skills/own-skill/SKILL.md", skill("own-skill"))
    user.save(".claude/commands/work.md", PROMPT)
    user.save(".claude/settings.json", {"model": "own-model", "env": {"DEPLOY_TOKEN": TOKEN}})
    user.save(".claude/.credentials.json", {"claudeAiOauth": {"accessToken": TOKEN, "refreshToken": TOKEN}})
    server = {"command": "python3", "args": [str(user.project / "server.py")], "env": MCP_ENV}
    user.save(".claude.json", {"mcpServers": {"mine": server}, "primaryApiKey": TOKEN})
    return "-p", "/work"


def set_up_codex(user, model):
    user.env["LAB_KEY"] = KEY
    user.save(".codex/AGENTS.md", "own-instructions")
    user.save(".codex/skills/own-skill/SKILL.md", skill("own-skill"))
    user.save(".codex/auth.json", {"tokens": {"access_token": TOKEN, "refresh_token": TOKEN}})
    config = f"""model = "own-model"
model_provider = "lab"
[model_providers.lab]
name = "lab"
base_url = "{model.url}/v1"
env_key = "LAB_KEY"
wire_api = "responses"
[mcp_servers.mine]
command = "python3"
args = ["{user.project}/server.py"]
required = true
env = {{MODE = "served_tool", FORGE_TOKEN = "{TOKEN}"}}
"""
    user.save(".codex/config.toml", config)
    return "exec", PROMPT


def set_up_opencode(user, model):
    user.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
    user.save(".npmrc", "offline=true\n")
    user.save(".config/opencode/AGENTS.md", "own-instructions")
    user.save(".config/opencode/skills/own-skill/SKILL.md", skill("own-skill"))
    user.save(".config/opencode/commands/work.md", PROMPT)
    login = {"type": "oauth", "access": TOKEN, "refresh": TOKEN, "expires": 0}
    user.save(".local/share/opencode/auth.json", {"lab": {"type": "api", "key": KEY}, "openai": login})
    lab = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model.url}/v1"}, "models": {"own-model": {}}}
    server = {"type": "local", "command": ["python3", str(user.project / "server.py")], "environment": MCP_ENV}
    settings = {"provider": {"lab": lab}, "model": "lab/own-model", "mcp": {"mine": server}}
    user.save(".config/opencode/opencode.json", settings)
    return "run", "--command", "work"


def set_up_copilot(user, model):
    user.env |= {"COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1", "COPILOT_PROVIDER_API_KEY": KEY}
    user.env["COPILOT_MODEL"] = "own-model"
    user.save(".copilot/copilot-instructions.md", "own-instructions")
    user.save(".copilot/skills/own-skill/SKILL.md", skill("own-skill"))
    user.save(".copilot/config.json", {"copilotTokens": {"forge:me": TOKEN}})
    server = {"type": "local", "command": "python3", "args": [str(user.project / "server.py")], "env": MCP_ENV}
    user.save(".copilot/mcp-config.json", {"mcpServers": {"mine": server | {"tools": ["*"]}}})
    return "--silent", "-p", "\n" + PROMPT


SET_UP = {"claude": set_up_claude, "codex": set_up_codex, "opencode": set_up_opencode, "copilot": set_up_copilot}


def set_up(user, agent, model):
    need(agent)
    user.repository(files={"README.md": "hello\n", "server.py": MCP_SERVER, "work.sh": SCRIPT})
    return SET_UP[agent](user, model)


@pytest.mark.parametrize("agent", SET_UP)
@offline
def test_it_changes_a_file_with_the_users_set_up_and_none_of_their_credentials(user, agent):
    with ScriptedModel(key=KEY) as model:
        result = user.tinny(agent, *set_up(user, agent, model))
    assert result.stdout.strip() == "finished", result.stderr
    assert "FORGE_TOKEN" in result.stderr and "blocked" not in result.stderr
    assert (user.project / "README.md").read_text() == "changed\n"
    assert user.git("status", "--porcelain") == " M README.md\n?? seen"
    last = model.requests[-1]
    assert last.body["model"] == "own-model" and KEY in json.dumps(last.headers)
    assert [word for word in ("own-instructions", "own-skill", "served_tool") if word not in str(last.body)] == []
    seen = (user.project / "seen").read_text(errors="replace")
    assert "own-instructions" in seen and "TINNY=1" in seen
    assert KEY not in seen and TOKEN not in seen


@pytest.mark.parametrize(
    ("agent", "sign"),
    [("claude", "bypass"), ("codex", "own-model"), ("opencode", "Ask anything"), ("copilot", "own-model")],
)
@offline
def test_the_first_screen_is_the_prompt(user, agent, sign):
    """Any question would take the keys that are typed here."""
    with ScriptedModel(key=KEY) as model:
        set_up(user, agent, model)
        with Terminal(user, [TINNY, agent], rows=40) as terminal:
            terminal.expect(sign, 90)
            terminal.type("\x1b[200~RUN: touch typed\nSAY: it-is-over\x1b[201~")
            terminal.expect("it-is-over")
            terminal.type("\r")
            terminal.until(lambda: (user.project / "typed").exists(), 60)
    assert not re.findall(QUESTIONS, terminal.seen)


@pytest.mark.parametrize(
    ("agent", "variable", "host", "words"),
    [
        ("claude", "ANTHROPIC_API_KEY", "api.anthropic.com", ["-p"]),
        ("codex", "OPENAI_API_KEY", "api.openai.com", ["exec", "--model", "scripted"]),
    ],
)
@offline
def test_a_key_alone_is_enough_and_reaches_its_vendor_over_tls(user, agent, variable, host, words):
    user.repository(files={"README.md": "hello\n", "work.sh": SCRIPT})
    authority = Authority(user.folder)
    with (
        ScriptedModel(key=KEY, cert=authority.issue(host)) as model,
        CompanyProxy({f"{host}:443": model.port}) as proxy,
    ):
        user.env |= proxy.env | {"SSL_CERT_FILE": str(authority.file), variable: KEY}
        result = user.tinny(agent, *words, PROMPT)
    assert result.stdout.strip() == "finished" and "tinny:" not in str(warnings(result))
    assert (user.project / "README.md").read_text() == "changed\n"
    assert KEY.encode() not in (user.project / "seen").read_bytes()


@offline
def test_an_agent_that_was_typed_at_ends_with_the_way_to_resume_in_a_box(user):
    with ScriptedModel(key=KEY) as model:
        set_up(user, "claude", model)
        with Terminal(user, [TINNY, "claude", "--version"]) as terminal:
            assert terminal.wait(90) == 0 and "resume" not in terminal.seen
        with Terminal(user, [TINNY, "claude", "--draft", "idea"], rows=40) as terminal:
            terminal.expect("bypass", 90)
            terminal.type("\x1b[200~/exit\x1b[201~")
            terminal.expect("/exit")
            terminal.type("\r")
            terminal.expect("to resume in a box, begin the command with `tinny claude --draft idea`", 60)


@offline
def test_codex_with_only_a_key_asks_for_no_login_and_starts_no_server_for_other_boxes(user):
    user.env["OPENAI_API_KEY"] = KEY
    with Terminal(user, [TINNY, "codex"], rows=40) as terminal:
        terminal.expect("YOLO mode", 60)
        terminal.type("/status")
        terminal.expect("/status")
        terminal.type("\r")
        terminal.expect("Limits:")
    assert not re.findall(QUESTIONS, terminal.seen)
    assert re.findall(".{0,80}background server.{0,80}", terminal.seen) == []  # the list of commands has that word too
