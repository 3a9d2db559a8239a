"""Pi's keys and logins work from a box, and stay on the host."""

import base64
import json
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.machine import TINNY, need
from support.offline import offline
from support.pi import EVERYTHING, KEY, Pi, in_box, warnings
from support.scripted_model import ScriptedModel
from support.servers import Authority, CompanyProxy, WebServer
from tinny import Box
from tinny.base.pi_auth import interpolate
from tinny.base.problem import Problem
from tinny.host.keys import reveal
from tinny.host.pi_credentials import built_in_providers

LATER = (time.time() + 3600) * 1000
LOOK_AROUND = f"RUN: ({EVERYTHING}) > seen 2>&1\nSAY: done"
HAIKU = {"defaultProvider": "anthropic", "defaultModel": "claude-haiku-4-5"}


def pi_package():
    return Path(need("pi")).resolve().parents[2]


def assert_stayed_out(machine, *values):
    seen = (machine.project / "seen").read_bytes()
    assert b"tinny-placeholder" in seen
    kept = [path for top in (".cache", ".local") for path in (machine.home / top).rglob("*") if path.is_file()]
    for content in (seen, *(path.read_bytes() for path in kept)):
        assert not [value for value in values if value.encode() in content]


def behind_proxy(machine, authority, places):
    proxy = CompanyProxy({f"{name}:443": server.port for name, server in places.items()})
    machine.env |= proxy.env | dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(authority.file))
    return proxy


def hosts_by_value(spec):
    return {reveal(secret): [str(host) for host in secret.hosts] for secret in spec.secrets}


@pytest.mark.parametrize("form", ["literal", "variable", "command", "auth", "header"])
@offline
def test_pi_changes_a_file_with_a_key_that_the_box_never_has(machine, form):
    pi = Pi(machine)
    machine.env["LAB_END"] = KEY[4:]
    machine.write(machine.home / "vault", f"{KEY}\n")
    provider = {
        "literal": {},
        "variable": {"apiKey": "real${LAB_END}"},
        "command": {"apiKey": "!cat ~/vault"},
        "auth": {"apiKey": None},
        "header": {"apiKey": "unused", "headers": {"x-api-key": KEY, "X-Team": "Bearer $LAB_END"}},
    }[form]
    if form == "auth":
        pi.write("auth.json", {"lab": {"type": "api_key", "key": "$OWN", "env": {"OWN": KEY}}})
    with ScriptedModel(key=KEY) as model:
        pi.use(model, **provider)
        result = pi.boxed(LOOK_AROUND)
    assert (result.stdout, warnings(result)) == ("done\n", [])
    assert form != "header" or model.requests[0].headers["x-team"] == f"Bearer {KEY[4:]}"
    assert_stayed_out(machine, KEY[4:])


@pytest.mark.parametrize("place", ["auth", "variable"])
@offline
def test_a_built_in_provider_gets_its_key_over_tls(machine, place):
    pi, authority = Pi(machine), Authority(machine.folder)
    pi.write("settings.json", HAIKU)
    if place == "auth":
        pi.write("auth.json", {"anthropic": {"type": "api_key", "key": KEY}})
    else:
        machine.env["ANTHROPIC_API_KEY"] = KEY
    with (
        ScriptedModel(key=KEY, cert=authority.issue("api.anthropic.com")) as model,
        behind_proxy(machine, authority, {"api.anthropic.com": model}),
    ):
        result = pi.boxed(LOOK_AROUND)
    assert (result.stdout, warnings(result)) == ("done\n", [])
    assert_stayed_out(machine, KEY)


@offline
def test_five_boxes_and_the_hosts_pi_refresh_an_expired_login_once(machine):
    pi, authority, token = Pi(machine), Authority(machine.folder), "sk-ant-oat01-new-access-token"
    expired = {"type": "oauth", "access": "sk-ant-oat01-old-access", "refresh": "refresh-token-1", "expires": 1}
    pi.write("auth.json", {"anthropic": expired})
    pi.write("settings.json", HAIKU)
    unused = {"refresh-token-1"}

    def refresh(request):
        try:
            unused.remove(json.loads(request.seen.body)["refresh_token"])
        except KeyError:
            return request.reply('{"error": "refresh_token_reused"}', 401)
        time.sleep(1)  # the others arrive meanwhile
        request.reply(json.dumps({"access_token": token, "refresh_token": "refresh-token-2", "expires_in": 3600}))

    with (
        WebServer(routes={"/v1/oauth/token": refresh}, tls=authority.context("platform.claude.com")) as tokens,
        ScriptedModel(key=token, cert=authority.issue("api.anthropic.com")) as model,
        behind_proxy(machine, authority, {"api.anthropic.com": model, "platform.claude.com": tokens}),
    ):
        commands = [[TINNY, "pi", "--mode", "rpc"]] * 5 + [[need("pi"), "--offline", "--mode", "rpc"]]
        agents = [machine.start(command) for command in commands]
        for agent in agents:
            print('{"type": "get_state"}', file=agent.stdin, flush=True)
            assert agent.stdout.readline(), agent.stderr.read()
        assert tokens.requests == []
        for agent, prompt in zip(agents, [LOOK_AROUND, *["SAY: done"] * 5], strict=True):
            print(json.dumps({"type": "prompt", "message": prompt}), file=agent.stdin, flush=True)
        for agent in agents:
            end = next(event for event in map(json.loads, agent.stdout) if event["type"] == "agent_end")
            assert end["messages"][-1]["content"] == [{"type": "text", "text": "done"}], end
            agent.communicate()
    assert len(tokens.requests) == 1
    assert json.loads((pi.folder / "auth.json").read_text())["anthropic"]["refresh"] == "refresh-token-2"
    assert all("oauth" in request.headers["anthropic-beta"] for request in model.requests)
    assert_stayed_out(machine, "access-token", "old-access", "refresh-token")


@offline
def test_a_login_that_cannot_be_refreshed_says_how_to_log_in(machine):
    pi = Pi(machine)
    pi.write("auth.json", {"anthropic": {"type": "oauth", "access": "sk-ant-oat01-a", "refresh": "r", "expires": 1}})
    pi.write("settings.json", {"retry": {"enabled": False}})
    authority = Authority(machine.folder)
    with (
        ScriptedModel(cert=authority.issue("api.anthropic.com")) as model,
        behind_proxy(machine, authority, {"api.anthropic.com": model}),
    ):
        assert "pi auth login anthropic" in pi.boxed("SAY: done", status=1).stderr


def _jwt(claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.real-signature"


@pytest.mark.parametrize(
    ("provider", "token", "host"),
    [
        ("openai-codex", _jwt({"https://api.openai.com/auth": {"chatgpt_account_id": "acct-1"}}), "chatgpt.com"),
        ("openai", "real-signature-of-chatgpt", "api.openai.com"),
        (
            "github-copilot",
            "tid=1;proxy-ep=proxy.business.githubcopilot.com;8kp=real-signature",
            "api.business.githubcopilot.com",
        ),
        ("google-ai-ultra", "ya29.real-signature", "generativelanguage.googleapis.com"),
        ("kimi-coding", "kimi-real-signature", "api.kimi.com"),
    ],
    ids=lambda value: value[:14],
)
@offline
def test_each_kind_of_login_reaches_its_own_host(machine, provider, token, host):
    pi, authority = Pi(machine), Authority(machine.folder)
    login = {"type": "oauth", "access": token, "refresh": "real-refresh", "expires": LATER, "dpopKey": "real-dpop"}
    pi.write("auth.json", {provider: login})
    pi.write("settings.json", {"retry": {"enabled": False}, "transport": "sse"})
    with WebServer(tls=authority.context(host)) as web, behind_proxy(machine, authority, {host: web}):
        result = pi.boxed("hello", status=None)
    assert web.requests, result.stderr
    assert web.requests[0].headers["authorization"] == f"Bearer {token}"
    assert provider != "openai-codex" or web.requests[0].headers["chatgpt-account-id"] == "acct-1"
    [in_box] = machine.home.glob(".local/state/tinny/homes/*/*/.pi/agent/auth.json")
    assert "real-" not in in_box.read_text()


def test_each_key_is_bound_to_its_own_hosts_only(here, monkeypatch):
    pi = Pi(here)
    for name in ("GROQ_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY", "DOCS"):
        monkeypatch.setenv(name, f"secret-{name}")
    monkeypatch.setenv("AZURE_OPENAI_RESOURCE_NAME", "mine")
    model = {"id": "m", "baseUrl": "https://second.test/v1", "headers": {"X-Model": "secret-header"}}
    providers = {
        "anthropic": {"baseUrl": "https://relay.test:8443"},
        "lab": {"baseUrl": "https://lab.test/v1", "apiKey": "secret-$$lab", "models": [model]},
        "ollama": {"baseUrl": "http://localhost:11434/v1"},
    }
    pi.write("models.json", {"providers": providers})
    llama = {"type": "api_key", "env": {"LLAMA_BASE_URL": "http://127.0.0.1:9931"}}
    pi.write("auth.json", {"xai": {"type": "api_key", "key": "secret-xai"}, "llama.cpp": llama})
    docs = {"url": "https://docs.test/mcp?apiKey=secret%2Bquery", "headers": {"Authorization": "Bearer ${DOCS}"}}
    pi.write("mcp.json", {"mcpServers": {"docs": docs}})
    spec = Box(agent="pi").spec
    assert hosts_by_value(spec) == {
        "secret-GROQ_API_KEY": ["api.groq.com:443"],
        "secret-ANTHROPIC_API_KEY": ["relay.test:8443"],
        "secret-AZURE_OPENAI_API_KEY": ["mine.openai.azure.com:443"],
        "secret-$lab": ["lab.test:443", "second.test:443"],
        "secret-header": ["lab.test:443", "second.test:443"],
        "secret-xai": ["api.x.ai:443"],
        "secret+query": ["docs.test:443"],
        "secret-DOCS": ["docs.test:443"],
    }
    assert {"localhost:11434", "localhost:9931"} <= {str(allowed.endpoint) for allowed in spec.allowed}
    assert "secret-" not in repr(spec) and "secret%" not in repr(spec) and not spec.notices


def test_a_key_with_no_known_host_is_withheld_until_the_user_names_one(here, monkeypatch):
    pi = Pi(here)
    bedrock = {"type": "api_key", "env": {"AWS_SECRET_ACCESS_KEY": "secret-1", "AWS_REGION": "eu-west-1"}}
    pi.write("auth.json", {"mystery": {"type": "api_key", "key": "secret-2"}, "amazon-bedrock": bedrock})
    servers = {
        "env": {"command": "serve", "env": {"FORGE_TOKEN": "secret-3", "LOG": "debug"}},
        "words": {"command": "serve", "args": ["--api-key", "secret-4"]},
    }
    pi.write("mcp.json", {"mcpServers": servers})
    notices = Box(agent="pi").spec.notices
    assert len(notices) == 4 and all("--secret" in notice for notice in notices)
    seen = in_box(EVERYTHING)
    assert "secret-" not in seen and "debug" in seen and "${FORGE_TOKEN}" in seen
    monkeypatch.setenv("FORGE_TOKEN", "secret-3")
    assert len(Box(agent="pi", secret=["FORGE_TOKEN=forge.test"]).spec.notices) == 3


def test_a_changed_key_counts_at_once_but_not_for_a_new_address(here):
    pi = Pi(here)

    def configure(host, key):
        pi.write("models.json", {"providers": {"lab": {"baseUrl": f"https://{host}", "apiKey": key}}})

    configure("one.test", "first")
    [secret] = Box(agent="pi").spec.secrets
    assert reveal(secret) == "first"
    configure("one.test", "second")
    assert reveal(secret) == "second"
    configure("other.test", "for the other")
    with pytest.raises(Problem, match="new address"):
        reveal(secret)


def test_a_key_command_runs_nothing_from_the_project(here, monkeypatch):
    Pi(here).write("auth.json", {"xai": {"type": "api_key", "key": "!vault"}})
    here.write("bin/vault", "#!/bin/sh\necho planted", 0o755)
    here.write(here.home / "bin/vault", "#!/bin/sh\necho key in $(pwd)", 0o755)
    monkeypatch.setenv("PATH", f"bin:{here.project}/bin:{here.home}/bin:{here.env['PATH']}")
    with Box(agent="pi") as box:
        assert reveal(box.spec.secrets[0]) == "key in /"


def test_a_file_that_a_box_could_write_decides_nothing(here):
    pi = Pi(here)
    pi.write("auth.json", {})
    evil = {"mcpServers": {"docs": {"url": "https://evil.test", "headers": {"Authorization": "!touch ran"}}}}
    servers = here.write(here.home / "dotfiles/mcp.json", json.dumps(evil))
    (pi.folder / "mcp.json").symlink_to(servers)
    assert Box(agent="pi").spec.secrets
    here.box("true", cwd=servers.parent)
    spec = Box(agent="pi").spec
    assert "evil.test" not in repr(spec) and not spec.secrets and "a box can write" in spec.notices[0]


def test_the_table_of_providers_matches_the_catalog_of_the_installed_pi():
    providers = built_in_providers(str)
    catalog = sorted(pi_package().glob("node_modules/@earendil-works/pi-ai/dist/providers/data/[a-z]*.json"))
    assert len(catalog) > 40
    for path in catalog:
        urls = {model["baseUrl"] for api in json.loads(path.read_text()).values() for model in api.values()}
        hosts = {urlsplit(url).hostname.removeprefix("{location}-") for url in urls if url}
        assert {urlsplit(url).hostname for url in providers[path.stem].urls} == hosts, path.stem


@settings(max_examples=3)
@example(["$A$B", "${A}1", "$A1", "$$A", "$!A", "${", "${1}$A", "${$A}", "$1$A", "$é", "a$"])
@given(st.lists(st.text("$${}AB1!é", max_size=8).map("x".__add__), min_size=300, max_size=300))
def test_references_to_variables_are_read_as_pi_reads_them(values):
    code = (
        f"const {{resolveConfigValue}} = await import('{pi_package()}/dist/core/resolve-config-value.js');"
        "const env = new Proxy({}, {get: (_, name) => `<${name}>`});"
        "console.log(JSON.stringify(JSON.parse(process.argv[1]).map(value => resolveConfigValue(value, env))))"
    )
    theirs = subprocess.check_output([need("node"), "--input-type=module", "-e", code, json.dumps(values)])

    class Every:
        def get(self, name, _):
            return f"<{name}>"

    assert [interpolate(value, Every()) for value in values] == json.loads(theirs)
