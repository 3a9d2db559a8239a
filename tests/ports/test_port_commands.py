"""`tinny ports` on running boxes of every kind."""

import json
import socket

import pytest

import tinny
from support.machine import TINNY, eventually
from support.ports import fetch, free_ports, listening_addresses
from support.terminal import Terminal
from support.workspace import Workspace
from tinny.keeper.listeners import MAX_LISTENERS, Listener, read_listeners

SERVE = "python3 -m http.server {} -b 127.0.0.1 >/dev/null 2>&1"


def boxes(machine, *words, **keywords):
    return json.loads(machine.tinny("ports", *words, **keywords).stdout)["boxes"]


def error(machine, *words, status):
    return json.loads(machine.tinny("ports", *words, status=status).stderr)["error"]


def listening(machine, *words):
    return sorted(each["port"] for box in boxes(machine, *words) for each in box["listening"])


def test_of_several_boxes_the_one_that_listens_is_chosen(machine):
    machine.write("page", "hello")
    for port in (8001, 8002):
        machine.start_box(SERVE.format(port))
    eventually(lambda: listening(machine) == [8001, 8002])
    first, second = free_ports(2)
    assert json.loads(machine.tinny("ports", f"{first}:8002").stdout) == {
        "action": "published",
        "ports": [{"hostPort": first, "boxPort": 8002, "forLogin": False}],
    }
    assert (fetch(first), listening_addresses(first)) == (b"hello", ["0100007F"])
    machine.tinny("ports", f"{first}:8002")  # again changes nothing
    assert error(machine, f"{first}:8001", status=1)["code"] == "port_in_use"
    assert error(machine, f"{second}:8003", status=2)["code"] == "box_ambiguous"

    idle = next(box["id"] for box in boxes(machine) if not box["published"])
    other = machine.write(machine.home / "dev/other/file", "").parent
    assert (boxes(machine, cwd=other), len(boxes(machine, "--all", cwd=other))) == ([], 2)
    machine.tinny("ports", "--box", idle, f"{second}:8003", cwd=other)
    with Terminal(machine, [TINNY, "ports"]) as terminal:
        assert terminal.wait() == 0
    rows = [line.split() for line in terminal.seen.splitlines()]
    assert ["8002", "127.0.0.1", "python3", f"localhost:{first}"] in rows
    assert ["8003", "-", "-", f"localhost:{second}"] in rows

    with socket.create_connection(("127.0.0.1", first), timeout=20) as kept:
        assert fetch(first) == b"hello"  # so the earlier connection has been taken
        machine.tinny("ports", "--remove", 8002, second)
        assert kept.recv(1) == b""
    assert listening_addresses(first) == listening_addresses(second) == []
    assert error(machine, "--remove", first, status=3)["code"] == "port_not_published"


def test_a_port_is_taken_if_localhost_would_lead_to_a_server_on_ipv6(machine):
    (port,) = free_ports(1)
    try:
        server = socket.create_server(("::1", port), family=socket.AF_INET6)
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with server:
        machine.start_box("cat")
        assert error(machine, port, status=1)["code"] == "port_in_use"


def test_a_folder_that_can_have_no_box_lists_none(machine):
    assert boxes(machine, cwd=machine.home) == []


def test_what_cannot_be_published_changes_nothing_and_names_the_fix(machine):
    assert error(machine, 3000, status=3)["code"] == "box_not_running"
    free, service = free_ports(2)
    machine.start_box("cat", "--allow", f"localhost:{service}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        taken = server.getsockname()[1]
        assert f"`tinny ports HOST_PORT:{taken}`" in error(machine, free, taken, status=1)["remediation"]
    for wrong in ("0.0.0.0:80:80", "65536", "http", f"{free}:47128", f"{free}:{service}"):
        error(machine, wrong, status=2)
    assert error(machine, "--box", "nobody", status=3)["code"] == "box_not_running"
    assert [(box["listening"], box["published"]) for box in boxes(machine)] == [([], [])]


def test_a_workspace_keeps_a_port_between_sessions(machine):
    machine.write("page", "shared")
    (port,) = free_ports(1)
    with Workspace(machine) as workspace:
        machine.start_box(SERVE.format(8000), "-w", workspace.name)
        eventually(lambda: listening(machine) == [8000])
        machine.tinny("ports", "-w", workspace.name, f"{port}:8000", cwd=machine.home)
        workspace.run("true")
        assert (fetch(port), boxes(machine)[0]["name"]) == (b"shared", workspace.name)


def test_a_resident_is_found_by_its_name(machine, dock):
    machine.write("page", "resident")
    (port,) = free_ports(1)
    dock.spawn("w")
    dock.send("w", f"RUN: {SERVE.format(8000)}")
    eventually(lambda: listening(machine) == [8000])
    machine.tinny("ports", "--box", "w", f"{port}:8000", cwd=machine.home)
    assert fetch(port) == b"resident"


def test_python_publishes_and_withdraws(here):
    here.write("page", "python")
    (port,) = free_ports(1)
    with tinny.Box() as box:
        box.run(["sh", "-c", f"setsid {SERVE.format(8000)} </dev/null &"])
        assert eventually(lambda: tinny.ports()[0].listening) == (Listener(8000, "127.0.0.1", "python3"),)
        published = tinny.publish(f"{port}:8000")
        assert fetch(port) == b"python"
        assert tinny.withdraw(port) == published
        assert tinny.publish([f"{port}:8000"]) == list(tinny.ports()[0].published)
    assert listening_addresses(port) == []
    with pytest.raises(tinny.Problem, match="no such box"):
        tinny.publish(port)


def test_of_a_boxs_answer_only_what_fits_is_kept():
    answer = b"junk\n7f000001 0 a\n7f000001 65536 a\n7f00 80 a\n7f000001 80 \x1b[2J\xff" + b"x" * 99 + b"\n"
    assert read_listeners(answer) == [Listener(80, "127.0.0.1", "?[2J?" + "x" * 27)]
    assert len(read_listeners(b"".join(b"00000000 %d a\n" % port for port in range(1, 9999)))) == MAX_LISTENERS
