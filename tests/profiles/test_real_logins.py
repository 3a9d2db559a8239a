"""The real agents share an expired login, against a token server and a model of the test's own."""

import json
import subprocess
from urllib.request import urlopen

import pytest

from support.machine import NODE_PATH, TINNY, need
from support.offline import offline
from support.scripted_model import ScriptedModel
from support.servers import Authority, CompanyProxy, WebServer
from support.tokens import Tokens, jwt

ACCOUNT = {"https://api.openai.com/auth": {"chatgpt_account_id": "acct", "chatgpt_plan_type": "plus"}}
NEW, OLD, FIRST = jwt(exp=4_000_000_000, **ACCOUNT), jwt(exp=1, **ACCOUNT), "real-refresh-0"
SCOPES = ["user:inference", "user:profile"]
AGENTS = {
    "claude": (
        ".claude/.credentials.json",
        {"claudeAiOauth": {"accessToken": OLD, "refreshToken": FIRST, "expiresAt": 1, "scopes": SCOPES}},
        ["-p"],
    ),
    "codex": (
        ".codex/auth.json",
        {
            "auth_mode": "chatgpt",
            "tokens": {"id_token": OLD, "access_token": OLD, "refresh_token": FIRST, "account_id": "acct"},
            "last_refresh": "2020-01-01T00:00:00Z",
        },
        ["exec", "--skip-git-repo-check", "--model", "scripted"],
    ),
    "opencode": (
        ".local/share/opencode/auth.json",
        {"openai": {"type": "oauth", "access": OLD, "refresh": FIRST, "expires": 1}},
        ["run", "--model", "openai/gpt-5.5"],
    ),
}


def respond(handler):
    """ChatGPT's model, which takes only the renewed token."""
    if handler.command != "POST" or handler.seen.headers["authorization"] != f"Bearer {NEW}":
        return handler.reply("{}", 401 if handler.command == "POST" else 426)
    body = {"model": "scripted", "stream": True, "input": [{"role": "user", "content": "SAY: finished"}]}
    with ScriptedModel() as model, urlopen(f"{model.url}/v1/responses", json.dumps(body).encode()) as reply:
        handler.reply(reply.read(), 200, {"Content-Type": "text/event-stream"})


ROUTING = {"id": "acct", "workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}
CHATGPT = {
    "/backend-api/codex/responses": respond,
    "/backend-api/wham/accounts/check": lambda handler: handler.reply(json.dumps({"accounts": [ROUTING]})),
}


@pytest.mark.parametrize("agent", AGENTS)
@offline
def test_two_projects_renew_it_once_and_a_third_needs_no_login(user, agent):
    need(agent)
    path, login, words = AGENTS[agent]
    user.write(user.home / ".npmrc", "offline=true\n")
    authority, tokens = Authority(user.folder), Tokens(lambda _: NEW, id_token=NEW, scope=" ".join(SCOPES))
    routes = {"/v1/oauth/token": tokens, "/oauth/token": tokens, **CHATGPT}
    hosts = ("platform.claude.com", "auth.openai.com", "chatgpt.com")
    with (
        ScriptedModel(key=NEW, cert=authority.issue("api.anthropic.com")) as model,
        WebServer("{}", routes, tls=authority.context(*hosts)) as web,
        CompanyProxy({"api.anthropic.com:443": model.port} | {f"{host}:443": web.port for host in hosts}) as proxy,
    ):
        user.env |= proxy.env | {"SSL_CERT_FILE": str(authority.file), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        user.env["PATH"] += f":{NODE_PATH}"
        *first, third = (user.write(user.home / "dev" / name / "file", "").parent for name in "abc")
        for project in first:
            user.box(f"mkdir -p $(dirname ~/{path}); cat > ~/{path}", input=json.dumps(login), cwd=project)
        argv = [TINNY, agent, *words, "SAY: finished"]
        for box in [user.start(argv, cwd=project, stdin=subprocess.DEVNULL) for project in first]:
            output, errors = box.communicate(timeout=100)
            assert output.strip() == "finished", errors
        assert user.host(*argv, cwd=third).stdout.strip() == "finished"
    assert (tokens.renewals, tokens.reused) == (1, 0)
    assert "real-refresh" not in user.box(f"cat ~/{path}", cwd=third).stdout
