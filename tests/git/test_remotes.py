"""Fetch and push through the gate, to a real git server over HTTPS that wants a password."""

import base64
import os
import subprocess
from urllib.parse import urlsplit

import pytest

from support.machine import need
from support.servers import Authority, CompanyProxy, WebServer

HOST, PASSWORD = "git.example.test", "correct-horse-battery-staple"
SECRET = ("--secret", f"TOKEN={HOST}")
LOG_IN = "set -e; git config --global credential.helper '!f() { echo username=me; echo password=$TOKEN; }; f'; "


@pytest.fixture
def origin(machine, tmp_path):
    """The project is a partial clone of it."""
    source, origin = machine.repository(machine.home / "source", {"old": "old\n"}), machine.home / "app.git"
    machine.host("sh", "-ec", "git rm -q old; echo x > new; git add new; git commit -qm second", cwd=source)
    machine.git("clone", "--bare", "-c", "uploadpack.allowFilter=true", source, origin)
    machine.git("clone", "--filter=blob:none", f"file://{origin}", machine.project)
    machine.git("remote", "set-url", "origin", f"https://{HOST}/app.git")

    def backend(handler):
        seen, url = handler.seen, urlsplit(handler.seen.path)
        if seen.headers.get("authorization") != f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}":
            return handler.reply("", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        env = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in seen.headers.items()}
        env |= {"GIT_PROJECT_ROOT": str(machine.home), "GIT_HTTP_EXPORT_ALL": "1", "PATH": os.defpath}
        env |= {"REQUEST_METHOD": seen.method, "PATH_INFO": url.path, "QUERY_STRING": url.query, "REMOTE_USER": "me"}
        env["CONTENT_TYPE"] = seen.headers.get("content-type", "")
        answer = subprocess.run([need("git"), "http-backend"], input=seen.body, env=env, capture_output=True).stdout
        head, _, body = answer.partition(b"\r\n\r\n")
        return handler.reply(body, 200, dict(line.split(": ", 1) for line in head.decode().splitlines()))

    authority = Authority(tmp_path)
    routes = {f"/app.git/{name}": backend for name in ("info/refs", "git-upload-pack", "git-receive-pack")}
    with WebServer(routes=routes, tls=authority.context(HOST)) as web, CompanyProxy({f"{HOST}:443": web.port}) as proxy:
        machine.env |= {**proxy.env, "SSL_CERT_FILE": str(authority.file), "TOKEN": PASSWORD}
        yield origin


def test_a_push_arrives_and_its_tracking_ref_comes_back(machine, origin):
    script = "echo y > new; git commit -qam third; git push -q; echo $TOKEN"
    assert PASSWORD not in machine.box(LOG_IN + script, *SECRET).stdout
    assert machine.git("log", "-1", "--format=%s", cwd=origin) == "third"
    assert machine.git("rev-parse", "main", "origin/main").split() == [machine.git("rev-parse", "@", cwd=origin)] * 2


def test_a_partial_clone_fetches_commits_and_the_files_that_it_lacks(machine, origin):
    script = f"git switch -qc topic; echo far > far; git add far; git commit -qm third; git push -q {origin} topic"
    machine.host("sh", "-ec", script, cwd=machine.home / "source")
    result = machine.box(f"{LOG_IN}git fetch -q; git show @~:old", *SECRET)
    assert result.stdout == "old\n"
    assert "git in" not in result.stderr
    assert machine.git("log", "-1", "--format=%s", "origin/topic") == "third"
    machine.box(f"{LOG_IN}git merge -q origin/topic", *SECRET)
    assert machine.git("show", "@:far") == "far"
    assert machine.git("status", "--porcelain") == ""
    machine.git("fsck", "--full")


def test_a_remote_that_is_allowed_only_by_default_can_be_fetched_from_and_takes_no_push(machine, origin):
    login = "--env", "TOKEN"  # as a stranger's would be
    script = LOG_IN + "git fetch -q; git show @~:old; echo y > new; git commit -qam third; git push -q"
    result = machine.box(script, *login, status=128)
    assert result.stdout == "old\n"
    assert "only for fetching" in result.stderr and f"`tinny allow {HOST}`" in result.stderr
    assert machine.git("log", "-1", "--format=%s", cwd=origin) == "second"
    machine.box("git push -q", *login, "--allow", HOST)
    assert machine.git("log", "-1", "--format=%s", cwd=origin) == "third"
