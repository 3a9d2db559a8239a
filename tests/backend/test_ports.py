"""--publish, and `tinny ports`."""

import json
import socket

from support.machine import eventually
from support.ports import LOGIN_URL, fetch, free_ports, listening_addresses


def test_dev_servers_answer_on_the_hosts_loopback_until_the_box_ends(machine):
    machine.write("page", "from the box")
    addresses, ports = ("127.0.0.1", "::1", "0.0.0.0"), free_ports(3)
    live, callback = free_ports(2, but=ports)
    servers = [f"python3 -m http.server {8000 + n} -b {address} 2>&1" for n, address in enumerate(addresses)]
    servers.append(f"$BROWSER '{LOGIN_URL.format(callback)}' && python3 -m http.server {callback} -b 127.0.0.1 2>&1")
    published = [f"--publish={port}:{8000 + n}" for n, port in enumerate(ports)]
    box = machine.start_box(f"{' & '.join(servers)} & wait", *published)
    assert [eventually(lambda: fetch(port)) for port in ports] == [b"from the box"] * 3  # noqa: B023
    assert list(map(listening_addresses, ports)) == [["0100007F"]] * 3

    def with_login():
        return next((box for box in json.loads(machine.tinny("ports").stdout)["boxes"] if box["login"]), None)

    listed = eventually(with_login)["listening"]
    expected = [*enumerate(addresses, 8000), (callback, "127.0.0.1")]
    assert listed == [{"port": port, "address": address, "program": "python3"} for port, address in expected]
    machine.tinny("ports", f"{live}:8001")
    machine.tinny("ports", "--login", "--force")
    machine.tinny("ports", "--remove", ports[0])
    assert [fetch(port) for port in (live, callback, ports[0])] == [b"from the box", b"from the box", None]
    box.terminate()
    box.wait()
    assert list(map(listening_addresses, (*ports, live, callback))) == [[]] * 5


def test_a_port_that_is_taken_stops_the_run_and_names_the_fix(machine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = machine.box("touch ran", "--publish", server.getsockname()[1], status=1)
    assert "--publish HOST_PORT:" in result.stderr
    assert not (machine.project / "ran").exists()
