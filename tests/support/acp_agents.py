"""Point the real Claude Code, Codex and OpenCode at a scripted model, for ACP."""

import json

from support.machine import NODE_PATH, SYSTEM_PATH, need
from support.pi import KEY

_CODEX = """model = "first"
model_provider = "lab"
[model_providers.lab]
name = "lab"
base_url = "{url}/v1"
env_key = "LAB_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def set_up(machine, agent, model):
    """The user's model is `first`. Those that can be told to give up at once, are."""
    need({"claude": "claude-agent-acp", "codex": "codex-acp"}.get(agent, agent))
    machine.env["PATH"] = f"{NODE_PATH}:{SYSTEM_PATH}"
    if agent == "claude":
        machine.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_MAX_RETRIES": "0"}
        machine.write(machine.home / ".claude/settings.json", json.dumps({"model": "first"}))
    elif agent == "codex":
        machine.env["LAB_KEY"] = KEY
        machine.write(machine.home / ".codex/config.toml", _CODEX.format(url=model.url))
    else:
        machine.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        options = {"baseURL": f"{model.url}/v1", "apiKey": KEY}
        lab = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"first": {}, "second": {}}}
        settings = {"provider": {"lab": lab}, "model": "lab/first"}
        machine.write(machine.home / ".config/opencode/opencode.json", json.dumps(settings))
        machine.write(machine.home / ".npmrc", "offline=true\n")
