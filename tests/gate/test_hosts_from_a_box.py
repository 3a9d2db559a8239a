"""Which hosts answer, with real clients in a box."""

import os
import socket

import pytest

from support.machine import NODE_PATH, SYSTEM_PATH, need
from support.offline import ADDRESS, offline
from support.servers import WebServer
from support.sites import SITE, audit

CLIENTS = """
curl -fsS $URL/curl &&
python3 -c 'import os, urllib.request as r; print(r.urlopen(os.environ["URL"] + "/python").read().decode(), end="")' &&
node -e 'fetch(process.env.URL + "/node").then(r => r.text()).then(t => process.stdout.write(t))'
"""


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_curl_python_and_node_reach_an_allowed_host_and_are_logged(machine, site, authority, scheme):
    need("node")
    machine.env |= {"PATH": f"{NODE_PATH}:{SYSTEM_PATH}", "SSL_CERT_FILE": str(authority.file)}
    assert machine.box(CLIENTS, "--allow", SITE, "--env", f"URL={scheme}://{SITE}").stdout == "hello\n" * 3
    assert [(entry["host"], entry["outcome"]) for entry in audit(machine)] == [(SITE, "allowed")] * 3
    assert len(site.log) == 3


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


@pytest.mark.parametrize(
    "options", ["--publish 3000 --allow localhost:3000", "--publish 3000:47128", "--allow localhost:47128"]
)
def test_a_port_on_which_the_gate_listens_in_the_box_is_refused(machine, options):
    assert "port" in machine.box("true", *options.split(), status=2).stderr


def test_a_port_that_tinny_allow_gave_to_the_host_cannot_be_published(machine):
    machine.tinny("allow", "localhost:3000")
    assert "tinny allow --remove" in machine.box("true", "--publish", "3000", status=2).stderr
