"""`host.sshAgent`: git over SSH and signed commits, with keys that stay in the user's agent."""

import pytest

from support.config import answer
from support.servers import CompanyProxy, SshServer
from support.ssh import ssh
from support.ssh_agent import new_key, public, start_agent
from support.workspace import Workspace
from tinny.gate.ssh_agent import may_pass

HOST = "git.example.test"
RAW = """python3 -c '
import os, socket
def ask(data):
    line = socket.socket(socket.AF_UNIX); line.connect(os.environ["SSH_AUTH_SOCK"]); line.sendall(data)
    line.shutdown(socket.SHUT_WR)
    return line.makefile("rb").read()
%s'"""


@pytest.fixture
def workspace(machine):
    with Workspace(machine, define=False) as workspace:
        workspace.define(host={"sshAgent": True})
        yield workspace


@pytest.fixture
def sshd(machine, tmp_path):
    """The project's origin is there."""
    machine.git("clone", "-q", "--bare", machine.repository(), origin := tmp_path / "origin.git")
    with SshServer(tmp_path) as sshd, CompanyProxy({f"{HOST}:22": sshd.port}) as proxy:
        machine.env |= proxy.env
        sshd.origin, sshd.url, sshd.host_key = origin, f"{sshd.user}@{HOST}:{origin}", public(tmp_path / "host_key")
        machine.git("remote", "add", "origin", sshd.url)
        yield sshd


def signed_by(machine, key, revision, cwd=None):
    signers = machine.write(machine.home / "signers", f"tester@example.test {public(key)}\n")
    setting = f"gpg.ssh.allowedSignersFile={signers}"
    return machine.git("-c", setting, "log", "-1", "--format=%G?", revision, cwd=cwd) == "G"


def test_clone_sign_and_push_to_a_host_that_is_verified_by_the_users_own_entry(machine, sshd, workspace):
    known = machine.write(machine.home / ".ssh/known_hosts", f"{HOST} {sshd.host_key}\nhidden.test {sshd.host_key}\n")
    machine.host("ssh-keygen", "-Hf", known)
    start_agent(machine, signing := new_key(machine, "signing"))
    # The agent signs with such a key only on a connection that is bound to that host.
    machine.host("ssh-add", "-H", known, "-h", HOST, sshd.key_file, cwd=machine.folder, env={"SSH_AUTH_SOCK": "agent"})
    for setting in (("gpg.format", "ssh"), ("commit.gpgSign", "true"), ("user.signingKey", "~/.ssh/signing.pub")):
        machine.git("config", "--global", *setting)
    script = f"""set -e; export GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=yes'
        git commit -q --allow-empty -m here; git push -q origin main
        git clone -q {sshd.url} /tmp/copy; cd /tmp/copy; git commit -q --allow-empty -m there; git push -q
        cat ~/.config/ssh/*; ! grep -rs 'PRIVATE KEY' ~ /tmp/copy {machine.home}"""
    assert workspace.run(script).stdout == f"{HOST} {sshd.host_key}\n"
    assert signed_by(machine, signing, "main")
    assert signed_by(machine, signing, "main", sshd.origin)
    assert machine.git("log", "--format=%s", cwd=sshd.origin) == "there\nhere\nfirst"


def test_a_host_with_another_key_than_the_user_knows_is_refused(machine, sshd, workspace):
    start_agent(machine, sshd.key_file)
    machine.write(machine.home / ".ssh/known_hosts", f"{HOST},other.test {public(new_key(machine, 'old'))} note\r\n")
    assert "Host key verification failed" in workspace.run("git fetch", status=128).stderr


def test_each_repository_signs_with_its_own_key_however_that_is_written(machine, workspace):
    keys = {name: new_key(machine, name) for name in ("private", "alone", "literal", "bare", "gpg")}
    start_agent(machine, *keys.values())
    written = {**keys, "literal": f"key::{public(keys['literal'])}", "bare": f"{public(keys['bare'])} me"}
    for setting in (("gpg.format", "ssh"), ("user.signingKey", keys["gpg"])):
        machine.git("config", "--global", *setting)
    folders = {name: machine.repository(machine.home / "dev" / name) for name in keys}
    for name, folder in folders.items():
        machine.git("config", "user.signingKey", written[name], cwd=folder)
    machine.git("config", "gpg.format", "openpgp", cwd=folders["gpg"])
    machine.git("config", "--global", "commit.gpgSign", "true")
    machine.host("ssh-keygen", "-qp", "-N", "a passphrase", "-f", keys["alone"])
    keys["alone"] = keys["alone"].with_suffix(".pub").rename(machine.home / "moved.pub")
    workspace.define(*folders.values(), host={"sshAgent": True})
    workspace.run("set -e; for each in /workspace/*; do git -C $each commit -q --allow-empty -m new; done")
    signed = [name for name, folder in folders.items() if signed_by(machine, keys[name], "HEAD", folder)]
    assert signed == ["private", "alone", "literal", "bare"]


def test_the_box_cannot_change_the_agent_and_bad_or_many_requests_do_no_harm(machine, workspace):
    start_agent(machine, key := new_key(machine, "mine"))
    script = """ssh-keygen -qt ed25519 -N '' -f /tmp/new; ssh-add -L > /tmp/mine.pub
        export SSH_ASKPASS=echo SSH_ASKPASS_REQUIRE=force
        for words in /tmp/new '-t 9 /tmp/new' '-d /tmp/mine.pub' -D -x; do ssh-add $words && echo did $words; done
        """
    script += RAW % (
        r'print(ask(b"\0\0\0\1\x13" * 2), ask(b"\0\0\0\0"), ask(b"\0\4\0\1\x0d"), ask(b"\0\0\0\5\x0d"))'
        "\n"
        r'print({ask(b"\0\0\0\1\x0b")[4] for _ in range(110)})'
    )
    failure = b"\0\0\0\1\5"
    assert workspace.run(script + "; ssh-add -L").stdout == f"{failure * 2} b'' b'' b''\n{{12}}\n{public(key)} mine\n"


def test_only_listing_signing_and_binding_pass():
    assert [number for number in range(256) if may_pass(bytes([number]))] == [11, 13]
    names = (b"query", b"session-bind@openssh.com", b"session-bind@openssh.com.example")
    assert [may_pass(b"\x1b" + len(name).to_bytes(4) + name + b"rest") for name in names] == [False, True, False]


def test_a_running_box_goes_from_no_agent_to_that_of_the_latest_session_which_still_answers(machine, workspace):
    def keys():
        return workspace.run("test -e /tmp/same-box && ssh-add -L | cut -d' ' -f3").stdout

    absent = workspace.run("touch /tmp/same-box; ssh-add -l", status=1)
    assert 'run `eval "$(ssh-agent)"; ssh-add`' in absent.stderr
    start_agent(machine, new_key(machine, "first"), name="one")
    assert keys() == "first\n"
    second = start_agent(machine, new_key(machine, "second"), name="two")
    assert keys() == "second\n"
    second.terminate()
    second.wait()
    assert keys() == "first\n"
    start_agent(machine, new_key(machine, "third"), name="two")
    del machine.env["SSH_AUTH_SOCK"]
    assert keys() == "third\n"


def test_an_ssh_connection_brings_its_agent_too(machine, workspace):
    workspace.define(sshd=True, host={"sshAgent": True})
    ssh(machine, "touch /tmp/same-box; ssh-add -L", status=1)
    start_agent(machine, new_key(machine, "later"))
    assert ssh(machine, "test -e /tmp/same-box && ssh-add -L | cut -d' ' -f3").stdout == "later\n"


def test_it_is_explained_and_off_unless_set(machine, workspace):
    machine.repository()
    start_agent(machine, key := new_key(machine, "mine"))
    for setting in (("gpg.format", "ssh"), ("commit.gpgSign", "true"), ("user.signingKey", key)):
        machine.git("config", *setting)
    explained = answer(machine, "explain", "-w", "work")
    assert "SSH agent" in explained["exposed"][0]
    assert explained["notices"] == []
    workspace.define()
    script = "git commit -q --allow-empty -m unsigned && echo $SSH_AUTH_SOCK; "
    script += "curl -sp --noproxy '' -w %{http_connect} ssh-agent.tinny:1"
    assert workspace.run(script, status=None).stdout == "\n404"
