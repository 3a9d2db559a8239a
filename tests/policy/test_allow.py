"""`tinny allow`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.machine import TINNY


def allow(machine, *words, **keywords):
    return json.loads(machine.tinny("allow", *words, **keywords).stdout)


def listed(machine, *words, **keywords):
    return [(entry["host"], entry["scope"]) for entry in allow(machine, *words, **keywords)["hosts"]]


@pytest.fixture
def service():
    class Hello(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hello) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"localhost:{server.server_port}"
        server.shutdown()


def test_hosts_are_remembered_for_one_project_or_for_all(machine):
    other = machine.write("../other/a", "").parent
    allow(machine, "A.test", "a.test", "https://b.test:8443/path")
    allow(machine, "--global", "*.c.test", cwd=machine.home)
    assert listed(machine) == [("a.test", "project"), ("b.test:8443", "project"), ("*.c.test", "global")]
    assert listed(machine, cwd=other) == listed(machine, "--global") == [("*.c.test", "global")]
    assert "--global" in machine.tinny("allow", "--remove", "*.c.test", status=3).stderr
    allow(machine, "--remove", "a.test")
    allow(machine, "--remove", "--global", "*.c.test")
    assert listed(machine) == [("b.test:8443", "project")]


def test_one_bad_host_changes_nothing(machine):
    machine.tinny("allow", "a.test", "not a host", status=2)
    machine.tinny("allow", "--remove", status=2)
    assert listed(machine) == []


def test_a_removed_host_that_another_entry_covers_is_pointed_out(machine):
    allow(machine, "x.a.test", "*.a.test")
    assert allow(machine, "--remove", "x.a.test")["warnings"] == ["x.a.test is still allowed, as *.a.test"]


def test_edits_at_the_same_moment_all_count(machine):
    processes = [machine.start([TINNY, "allow", f"host{number}.test"]) for number in range(12)]
    assert [process.wait() for process in processes] == [0] * 12
    assert len(listed(machine)) == 12


def test_the_global_list_can_be_edited_by_hand(machine):
    path = machine.write(machine.home / ".config/tinny/allowed-hosts", "\ufeffversion 1\r\n\r\n A.test # ours\r\n")
    allow(machine, "--global", "a.test", "b.test")
    assert path.read_text() == "version 1\n\n A.test # ours\nb.test\n"
    for content in ("version 2\n", "a.test b.test\n"):
        path.write_text(content)
        assert f"{path}, line 1" in machine.box("true", status=2).stderr


def test_a_running_box_takes_a_host_and_loses_it_at_once(machine, service):
    box = machine.start_box(f"while read _; do curl -sm 10 -o /dev/null -w '%{{http_code}}\\n' http://{service}/; done")
    machine.start_box("read _", cwd=machine.write("../other/a", "").parent)

    def answers():
        print(file=box.stdin, flush=True)
        return box.stdout.readline() == "204\n"

    assert not answers()
    assert allow(machine, service)["boxes"] == 1
    assert answers()
    assert allow(machine, "--remove", service)["boxes"] == 1
    assert not answers()
    assert allow(machine, "--global", service)["boxes"] == 2
    machine.box(f"curl -fsm 10 http://{service}/")


def test_a_box_without_a_network_stays_shut(machine):
    machine.start_box("read _", "--network", "none")
    change = allow(machine, "a.test")
    assert change["boxes"] == 0 and "stays shut" in change["warnings"][0]
