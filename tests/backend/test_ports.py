"""--publish."""

import socket
import urllib.request
from pathlib import Path

import pytest

from support.machine import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(port):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/page").read()
    except OSError:
        return None


def listening_addresses(port):
    rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    return [row[1].split(":")[0] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "0.0.0.0"])
def test_a_dev_server_answers_on_the_hosts_loopback_until_the_box_ends(machine, address):
    machine.write("page", "from the box")
    port = free_port()
    box = machine.start_box(f"exec python3 -m http.server 8000 -b {address} 2>&1", "--publish", f"{port}:8000")
    assert eventually(lambda: fetch(port)) == b"from the box"
    assert listening_addresses(port) == ["0100007F"]
    box.terminate()
    box.wait()
    assert listening_addresses(port) == []


def test_a_port_that_is_taken_stops_the_run_and_names_the_fix(machine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = machine.box("touch ran", "--publish", server.getsockname()[1], status=1)
    assert "--publish HOST_PORT:" in result.stderr
    assert not (machine.project / "ran").exists()
