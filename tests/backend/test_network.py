"""Promise 2: everything leaves through the gate, to allowed hosts only."""

import os
import socket

import pytest

from support.servers import CompanyProxy, SshServer, TcpServer, WebServer
from support.sites import SITE, audit


def test_an_allowed_host_answers_through_a_companys_proxy_and_ca_and_is_logged(machine, site, authority):
    machine.env["SSL_CERT_FILE"] = str(authority.file)
    seen = machine.box(
        f"curl -fsS http://{SITE}/ https://{SITE}/; env; cat /proc/*/environ; true", "--allow", SITE
    ).stdout
    assert seen.startswith("hello\nhello\n")
    assert "s3cret" not in seen
    assert [(entry["host"], entry["outcome"]) for entry in audit(machine)] == [(SITE, "allowed")] * 2


def test_the_box_has_only_its_own_loopback(machine):
    machine.write(
        "probe.py",
        """
import socket, sys
print([name for _, name in socket.if_nameindex() if name in open("/proc/net/route").read() and name != "lo"])
for family, address in ((socket.AF_INET, ("127.0.0.1", int(sys.argv[1]))), (socket.AF_UNIX, "\\0" + sys.argv[2])):
    print(socket.socket(family).connect_ex(address) != 0)
""",
    )
    with WebServer() as web, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind("\0" + (name := f"tinny-test-{os.getpid()}"))
        abstract.listen()
        assert machine.box(f"python3 probe.py {web.port} {name}").stdout == "[]\nTrue\nTrue\n"
        assert web.connections == 0


def test_a_low_port_of_the_host_can_be_allowed(machine):
    assert ":0051 " in machine.box("cat /proc/net/tcp", "--allow", "localhost:81").stdout


def test_a_refusal_names_the_host_and_the_command(machine, site):
    result = machine.box(f"curl -s -w %{{http_code}} http://{SITE}/; curl -s https://{SITE}:8443/", status=56)
    assert f"`tinny allow {SITE}`" in result.stdout
    assert result.stdout.endswith("403")
    assert f"blocked {SITE}, {SITE}:8443;" in result.stderr
    assert site.log == []


def test_with_the_network_off_even_an_allowed_host_is_refused(machine, site):
    machine.tinny("allow", SITE)
    assert "network is off" in machine.box(f"curl -s http://{SITE}/", "--network", "none").stdout
    assert site.log == []


def test_one_granted_host_port_answers_on_localhost_and_another_does_not(machine):
    with WebServer() as granted, WebServer() as other:
        script = f"""
            curl -s localhost:{granted.port} 127.0.0.1:{granted.port}
            curl -s localhost:{other.port}; echo $?
            curl -s --noproxy '' -o /dev/null -w %{{http_code}} localhost:{other.port}"""
        for network in ("allowlist", "open"):
            result = machine.box(script, "--allow", f"localhost:{granted.port}", "--network", network)
            assert result.stdout == "hello\nhello\n7\n403"
        assert other.connections == 0


@pytest.mark.parametrize("option", ["--allow=", "--secret=KEY="])
def test_raw_tcp_works_when_the_server_speaks_first_and_the_client_half_closes(machine, option):
    def shout(connection):
        connection.sendall(b"220 ready\n")
        connection.sendall(connection.makefile("rb").read().upper())

    machine.write(
        "client.py",
        "import socket, sys\ns = socket.create_connection(('localhost', int(sys.argv[1])))\nprint(s.recv(99))\n"
        "s.sendall(b'quiet'); s.shutdown(socket.SHUT_WR); print(s.recv(99))",
    )
    with TcpServer(shout) as server:
        script = f"python3 client.py {server.port}"
        result = machine.box(script, f"{option}localhost:{server.port}", env={"KEY": "value"})
    assert result.stdout == "b'220 ready\\n'\nb'QUIET'\n"


def test_git_clones_and_pushes_over_ssh_and_a_refusal_names_the_host(machine, tmp_path):
    origin = tmp_path / "origin.git"
    machine.git("clone", "-q", "--bare", machine.repository(tmp_path / "source"), origin)
    with SshServer(tmp_path) as sshd, CompanyProxy({"git.example.test:22": sshd.port}) as proxy:
        machine.env |= proxy.env
        machine.write("key", sshd.key_file.read_text(), 0o600)
        script = f"""set -e; export GIT_SSH_COMMAND="ssh -i $PWD/key"; cd /tmp
            git clone -q {sshd.user}@git.example.test:{origin} copy; cd copy
            git -c user.name=T -c user.email=t@example.test commit -q --allow-empty -m second; git push -q"""
        assert "`tinny allow git.example.test:22`" in machine.box(script, status=128).stderr
        assert sshd.connections == 0
        machine.box(script, "--allow", "git.example.test:22")
    assert machine.git("log", "-1", "--format=%s", cwd=origin) == "second"


def test_tinny_allow_opens_and_closes_a_running_gate(machine, site):
    box = machine.start_box(f"while read _; do curl -s -o /dev/null -w '%{{http_code}}\\n' http://{SITE}/; done")

    def status():
        print(file=box.stdin, flush=True)
        return box.stdout.readline().strip()

    assert status() == "403"
    machine.tinny("allow", SITE)
    assert status() == "200"
    machine.tinny("allow", "--remove", SITE)
    assert status() == "403"
