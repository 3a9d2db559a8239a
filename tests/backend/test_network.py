"""Promise 2: everything leaves through the gate, to allowed hosts only."""

from support.one_box import in_one_box, output
from support.servers import CompanyProxy, SshServer, TcpServer, WebServer
from support.shell import Shell
from support.sites import SITE, audit

CLIENT = """
import socket, sys
s = socket.create_connection(("localhost", int(sys.argv[1])))
print(s.recv(99))
s.sendall(b"quiet"); s.shutdown(socket.SHUT_WR); print(s.recv(99))
"""


def shout(connection):
    """It speaks first, and answers once the client has half closed."""
    connection.sendall(b"220 ready\n")
    connection.sendall(connection.makefile("rb").read().upper())


def try_ports(machine, scripts, *options):
    """One granted port of the host answers and another does not. Returns the output of `scripts` in the same box."""
    with WebServer() as granted, WebServer() as other:
        script = f"""
            curl -s localhost:{granted.port} 127.0.0.1:{granted.port}
            curl -s localhost:{other.port}; echo $?
            curl -s --noproxy '' -o /dev/null -w %{{http_code}} localhost:{other.port}"""
        *results, ports = in_one_box(machine, [*scripts, script], "--allow", f"localhost:{granted.port}", *options)
        assert output(ports) == "hello\nhello\n7\n403"
        assert other.connections == 0
    return map(output, results)


def test_an_allowed_host_answers_through_a_companys_proxy_and_ca_and_is_logged(machine, site, authority):
    machine.env["SSL_CERT_FILE"] = str(authority.file)
    script = f"curl -fsS http://{SITE}/ https://{SITE}/; env; cat /proc/*/environ; true"
    seen = machine.box(script, "--allow", SITE).stdout
    assert seen.startswith("hello\nhello\n")
    assert "s3cret" not in seen
    assert [(entry["host"], entry["outcome"]) for entry in audit(machine)] == [(SITE, "allowed")] * 2


def test_a_refusal_names_the_host_and_the_command_which_opens_and_closes_a_running_gate(machine, site):
    shell, fetch = Shell(machine), f"curl -s -w '%{{http_code}}\\n' http://{SITE}/"
    refusal = shell(fetch)
    assert f"`tinny allow {SITE}`" in refusal and refusal.endswith("403")
    shell(f"curl -s https://{SITE}:8443/", status=56)
    assert site.log == []
    machine.tinny("allow", SITE)
    assert shell(fetch) == "hello\n200"
    machine.tinny("allow", "--remove", SITE)
    assert shell(fetch).endswith("403")
    assert f"blocked {SITE}:8443, {SITE};" in shell.end()


def test_a_host_that_was_allowed_meanwhile_is_not_named_as_blocked(machine, site):
    shell = Shell(machine)
    shell(f"curl -s http://{SITE}/ http://{SITE}:8080/")
    machine.tinny("allow", SITE)
    assert f"blocked {SITE}:8080; open it with `tinny allow {SITE}:8080`" in shell.end()


def test_with_the_network_off_even_an_allowed_host_is_refused(machine, site):
    machine.tinny("allow", SITE)
    assert "network is off" in machine.box(f"curl -s http://{SITE}/", "--network", "none").stdout
    assert site.log == []


def test_only_granted_host_ports_answer_on_localhost_even_low_ones_and_with_raw_tcp(machine):
    machine.write("client.py", CLIENT)
    machine.env["KEY"] = "value"
    with TcpServer(shout) as allowed, TcpServer(shout) as keyed:
        options = ["--allow=localhost:81", f"--allow=localhost:{allowed.port}", f"--secret=KEY=localhost:{keyed.port}"]
        scripts = ["cat /proc/net/tcp", *(f"python3 client.py {server.port}" for server in (allowed, keyed))]
        listening, *talks = try_ports(machine, scripts, *options, "--network", "allowlist")
    assert ":0051 " in listening
    assert talks == ["b'220 ready\\n'\nb'QUIET'\n"] * 2


def test_an_open_network_opens_no_more_host_ports(machine):
    try_ports(machine, [], "--network", "open")


def test_git_clones_and_pushes_over_ssh_and_a_refusal_names_the_host(machine, tmp_path):
    origin = tmp_path / "origin.git"
    machine.git("clone", "-q", "--bare", machine.repository(tmp_path / "source"), origin)
    with SshServer(tmp_path) as sshd, CompanyProxy({"git.example.test:22": sshd.port}) as proxy:
        machine.env |= proxy.env
        machine.write("key", sshd.key_file.read_text(), 0o600)
        script = (
            'set -e; export GIT_SSH_COMMAND="ssh -i $PWD/key"; cd /tmp; '
            f"git clone -q {sshd.user}@git.example.test:{origin} copy; cd copy; "
            "git -c user.name=T -c user.email=t@example.test commit -q --allow-empty -m second; git push -q"
        )
        shell = Shell(machine)
        assert "`tinny allow git.example.test:22`" in shell(script, status=128)
        assert sshd.connections == 0
        machine.tinny("allow", "git.example.test:22")
        shell(script)
        shell.end()
    assert machine.git("log", "-1", "--format=%s", cwd=origin) == "second"
