"""`host.githubCLI`: the real gh and git use the host's token, which only the gate has. GitHub is a local server."""

import base64
import hashlib
import json
from urllib.parse import urlsplit

import pytest

from support.config import answer
from support.machine import need
from support.servers import CompanyProxy, WebServer
from support.ssh import ssh
from support.workspace import Workspace

TOKEN, SERVER_TOKEN = "gho_OfTheHost0123456789", "ghp_OfTheServer0123456789"
SERVER, STORE = "git.example.test", "github-cloud.githubusercontent.com"
HOSTS = ("github.com", "api.github.com", "raw.githubusercontent.com", SERVER, STORE)


@pytest.fixture
def github(machine, authority):
    """The proxy leads nowhere else."""
    need("gh")
    with (
        WebServer("{}", tls=authority.context(*HOSTS)) as server,
        CompanyProxy({f"{host}:443": server.port for host in HOSTS}) as proxy,
    ):
        machine.env |= {**proxy.env, "SSL_CERT_FILE": str(authority.file)}
        yield server


@pytest.fixture
def workspace(machine, github):
    with Workspace(machine, define=False) as workspace:
        workspace.define(host={"githubCLI": True})
        yield workspace


def log_in(machine, tokens):
    text = "".join(f"{host}:\n    user: ann\n    oauth_token: {token}\n" for host, token in tokens.items())
    machine.write(machine.home / ".config/gh/hosts.yml", text)


def logins(github):
    return [(request.headers["host"], request.headers.get("authorization")) for request in github.requests]


def serve_repository(machine, github, folder):
    """It is private, and its LFS objects lie on another host."""
    login, objects = f"Basic {base64.b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}", {}

    def git(handler):
        seen, url = handler.seen, urlsplit(handler.seen.path)
        if seen.headers.get("authorization") != login:
            return handler.reply("", 401, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if url.path.endswith("/batch"):
            asked = json.loads(seen.body)
            action = {"actions": {asked["operation"]: {"href": f"https://{STORE}/object"}}, "authenticated": True}
            batch = json.dumps({"objects": [each | action for each in asked["objects"]]})
            return handler.reply(batch, headers={"Content-Type": "application/vnd.git-lfs+json"})
        env = {"GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "ann"}
        env |= {"PATH_INFO": url.path.removeprefix("/ann"), "QUERY_STRING": url.query, "REQUEST_METHOD": seen.method}
        env |= {"CONTENT_TYPE": seen.headers.get("content-type", "")}
        output = machine.host("git", "http-backend", env=env, input=seen.body, text=False).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return handler.reply(body, headers=dict(line.split(": ", 1) for line in head.decode().splitlines()))

    def store(handler):
        handler.reply(objects.setdefault("only", handler.seen.body))

    paths = ("info/refs", "git-upload-pack", "git-receive-pack", "info/lfs/objects/batch")
    github.routes |= {f"/ann/app.git/{path}": git for path in paths} | {"/object": store}


def test_gh_gets_each_hosts_own_token_and_the_box_never_sees_one(machine, github, workspace):
    log_in(machine, {"github.com": TOKEN, SERVER: SERVER_TOKEN})
    machine.write(machine.home / ".config/gh/config.yml", f"aliases:\n  me: api user\n  mine: '!echo {TOKEN}'\n")
    script = f"""set -e; gh me; gh api --hostname {SERVER} user; gh api -i echo
        curl -sH "Authorization: token $GH_TOKEN" https://raw.githubusercontent.com/echo https://{SERVER}/echo
        curl -sH "Authorization: token $GH_TOKEN" -H "X-Name: $GH_TOKEN" "https://api.github.com/?name=$GH_TOKEN"
        gh auth token; env; grep -r '' ~/.config"""
    done = workspace.run(script)
    placeholder = workspace.run("printf %s $GH_TOKEN").stdout
    assert logins(github) == [
        ("api.github.com", f"token {TOKEN}"),
        (SERVER, f"token {SERVER_TOKEN}"),
        ("api.github.com", f"token {TOKEN}"),
        ("raw.githubusercontent.com", f"token {placeholder}"),
        (SERVER, f"token {SERVER_TOKEN}"),
        ("api.github.com", f"token {TOKEN}"),
    ]
    assert (github.requests[-1].path, github.requests[-1].headers["x-name"]) == (f"/?name={placeholder}", placeholder)
    explained = answer(machine, "explain", "-w", "work")
    assert explained["secrets"][1] == {"name": "GH_ENTERPRISE_TOKEN", "hosts": [f"{SERVER}:443"]}
    kept = b"".join(file.read_bytes() for file in (machine.home / ".cache").rglob("facts/*"))
    assert "OfThe" not in f"{done.stdout}{done.stderr}{explained}{kept}{machine.tinny('audit').stdout}"


def test_gh_works_over_ssh_whether_that_starts_the_box_or_joins_it(machine, github, workspace):
    log_in(machine, {"github.com": TOKEN})
    workspace.define(sshd=True, host={"githubCLI": True})
    for _ in range(2):
        assert TOKEN not in ssh(machine, "gh api user && env").stdout
    assert logins(github) == [("api.github.com", f"token {TOKEN}")] * 2


def test_git_and_lfs_clone_and_push_with_a_token_from_a_variable(machine, github, workspace, tmp_path):
    machine.git("clone", "-q", "--bare", machine.repository(), origin := tmp_path / "served/app.git")
    serve_repository(machine, github, origin.parent)
    log_in(machine, {"github.com": "gho_LessImportant"})
    machine.env["WORK_TOKEN"] = TOKEN
    workspace.define(host={"githubCLI": True, "env": {"GITHUB_TOKEN": "${WORK_TOKEN}"}})
    script = """set -e; cd /tmp; git lfs install --skip-repo >&2; git clone -q https://github.com/ann/app.git one
        cd one; git lfs track big >&2; echo large > big; git add .; git commit -qm second
        git -c lfs.locksverify=false push -q >&2
        git clone -q https://github.com/ann/app.git ../two; cat ../two/big; echo $GITHUB_TOKEN"""
    content, variable = workspace.run(script).stdout.split()
    assert (content, variable[:17]) == ("large", "tinny-placeholder")
    assert hashlib.sha256(b"large\n").hexdigest() in machine.git("show", "main:big", cwd=origin)
    assert {login for host, login in logins(github) if host == STORE} == {None}


def test_a_missing_login_is_named_with_its_fix_and_needs_no_restart(machine, github, workspace):
    failed = workspace.run("touch /tmp/same-box; gh api user 2>&1", status=1)
    for said in (failed.stderr, failed.stdout):
        assert "gh is not logged in to github.com; run `gh auth login --hostname github.com` on the host" in said
    assert github.requests == []
    log_in(machine, {"github.com": TOKEN})
    assert workspace.run("test -e /tmp/same-box && gh api user").stderr == ""
    assert logins(github) == [("api.github.com", f"token {TOKEN}")]


def test_it_is_off_unless_set_and_a_config_that_a_box_could_write_names_no_host(machine, github, workspace):
    machine.write("gh/hosts.yml", f"{SERVER}:\n    user: ann\n")
    machine.env |= {"GH_TOKEN": TOKEN, "GH_ENTERPRISE_TOKEN": SERVER_TOKEN}
    workspace.define()
    assert workspace.run("env | grep GH_; curl -sw %{http_connect} https://api.github.com", status=56).stdout == "403"
    workspace.define(host={"githubCLI": True})
    explained = answer(machine, "explain", "-w", "work", env={"GH_CONFIG_DIR": str(machine.project / "gh")})
    assert [secret["name"] for secret in explained["secrets"]] == ["GH_TOKEN"]
