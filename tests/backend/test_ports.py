"""--publish."""

import contextlib
import socket
import urllib.request
from pathlib import Path

from support.machine import eventually


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def fetch(port):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/page").read()
    except OSError:
        return None


def listening_addresses(port):
    rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    return [row[1].split(":")[0] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]


def test_dev_servers_answer_on_the_hosts_loopback_until_the_box_ends(machine):
    machine.write("page", "from the box")
    addresses, ports = ("127.0.0.1", "::1", "0.0.0.0"), free_ports(3)
    servers = [f"python3 -m http.server {8000 + n} -b {address} 2>&1" for n, address in enumerate(addresses)]
    published = [f"--publish={port}:{8000 + n}" for n, port in enumerate(ports)]
    box = machine.start_box(f"{' & '.join(servers)} & wait", *published)
    assert [eventually(lambda: fetch(port)) for port in ports] == [b"from the box"] * 3  # noqa: B023
    assert list(map(listening_addresses, ports)) == [["0100007F"]] * 3
    box.terminate()
    box.wait()
    assert list(map(listening_addresses, ports)) == [[]] * 3


def test_a_port_that_is_taken_stops_the_run_and_names_the_fix(machine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = machine.box("touch ran", "--publish", server.getsockname()[1], status=1)
    assert "--publish HOST_PORT:" in result.stderr
    assert not (machine.project / "ran").exists()
