"""Promise 2: everything leaves through the gate, to allowed hosts only."""

import json
import os
import socket

import pytest

from support.machine import NODE_PATH, SYSTEM_PATH, need
from support.offline import ADDRESS, offline
from support.servers import Authority, CompanyProxy, SshServer, TcpServer, WebServer

SITE = "site.example.test"
CLIENTS = """
curl -fsS $URL/curl &&
python3 -c 'import os, urllib.request as r; print(r.urlopen(os.environ["URL"] + "/python").read().decode(), end="")' &&
node -e 'fetch(process.env.URL + "/node").then(r => r.text()).then(t => process.stdout.write(t))'
"""


def audit(machine, *options):
    return json.loads(machine.tinny("audit", *options).stdout)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def site(machine, authority):
    """SITE on ports 80 and 443, behind a company's proxy that wants a login."""
    with (
        WebServer() as plain,
        WebServer(tls=authority.context(SITE)) as secure,
        CompanyProxy({f"{SITE}:80": plain.port, f"{SITE}:443": secure.port}, login="ann:s3cret") as proxy,
    ):
        machine.env |= proxy.env
        yield proxy


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_curl_python_and_node_reach_an_allowed_host_and_are_logged(machine, site, authority, scheme):
    need("node")
    machine.env |= {"PATH": f"{NODE_PATH}:{SYSTEM_PATH}", "SSL_CERT_FILE": str(authority.file)}
    assert machine.box(CLIENTS, "--allow", SITE, "--env", f"URL={scheme}://{SITE}").stdout == "hello\n" * 3
    assert [(entry["host"], entry["outcome"]) for entry in audit(machine)] == [(SITE, "allowed")] * 3
    assert len(site.log) == 3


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


def test_a_company_ca_is_honoured_and_without_it_the_message_is_about_the_certificate(machine, site, authority):
    assert "certificate" in machine.box(f"curl -sS https://{SITE}/", "--allow", SITE, status=60).stderr
    machine.env["NODE_EXTRA_CA_CERTS"] = str(authority.file)
    result = machine.box(f"curl -sS https://{SITE}/; env", "--allow", SITE)
    assert result.stdout.startswith("hello\n")
    assert "s3cret" not in result.stdout
    assert site.log == [f"CONNECT {SITE}:443"] * 2


def test_a_host_without_a_key_is_not_signed_again(machine, site, authority):
    machine.write("real-ca.pem", authority.file.read_text())
    script = f"curl -sS --capath /nowhere --cacert real-ca.pem https://{SITE}/"
    assert machine.box(script, "--allow", SITE).stdout == "hello\n"


def test_a_tunnel_to_an_allowed_host_cannot_ask_for_another_site_at_that_address(machine, site):
    script = f"curl -ksS --connect-to other.example.test:443:{SITE}:443 https://other.example.test/"
    assert "blocked other.example.test" in machine.box(script, "--allow", SITE, status=35).stderr
    assert machine.box(script, "--allow", SITE, "--allow", "other.example.test").stdout == "hello\n"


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


@offline(hosts=[SITE])
def test_only_an_exact_name_leads_to_a_private_address(machine):
    with WebServer(address=ADDRESS, port=80) as web:
        for options in (("--allow", "*.example.test"), ("--network", "open")):
            script = f"curl -s http://{SITE}/; curl -s --noproxy '' http://{ADDRESS}/"
            assert f"{SITE} leads to a private address" in machine.box(script, *options).stdout
        assert web.connections == 0
        assert machine.box(f"curl -s http://{SITE}/", "--allow", SITE).stdout == "hello\n"


@offline(hosts=[SITE])
def test_the_box_has_no_other_way_out_and_no_dns(machine):
    machine.write(
        "probe.py",
        f"""
import socket
print([name for _, name in socket.if_nameindex() if open("/proc/net/route").read().count(name)])
for attempt in (
    lambda: socket.create_connection(("{ADDRESS}", 80), 2),
    lambda: socket.socket(socket.AF_UNIX).connect("\\0tinny-test-{os.getpid()}"),
    lambda: socket.getaddrinfo("{SITE}", 80),
):
    try:
        print(attempt())
    except OSError:
        print("no")
socket.socket(type=socket.SOCK_DGRAM).sendto(b"query", ("{ADDRESS}", 53))
""",
    )
    with (
        WebServer(address=ADDRESS, port=80) as web,
        socket.socket(type=socket.SOCK_DGRAM) as resolver,
        socket.socket(socket.AF_UNIX) as abstract,
    ):
        resolver.bind(("0.0.0.0", 53))  # all that this private network has
        resolver.setblocking(False)
        abstract.bind(f"\0tinny-test-{os.getpid()}")
        abstract.listen()
        result = machine.box("python3 probe.py && curl -s http://leak.example.test/", "--allow", SITE)
        assert result.stdout.startswith("[]\nno\nno\nno\ntinny: leak.example.test is not allowed")
        assert web.connections == 0
        with pytest.raises(BlockingIOError):
            resolver.recv(512)
