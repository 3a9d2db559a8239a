"""The audit log and `tinny audit`."""

import json
import threading
from pathlib import Path

import pytest

from support.machine import eventually
from support.servers import WebServer
from tinny.api.audit import audit
from tinny.gate.audit import ALLOWED, MAX_FILE_BYTES, AuditLog, log_paths
from tinny.host.project import find_project


def write_entries(state, count, path=b"/"):
    log = AuditLog(state)
    for _ in range(count):
        log.finish(log.begin("GET", "a.test", 80, path), ALLOWED, 200)
    log.close()


def test_audit_shows_what_passed_and_what_was_blocked_without_query_strings(machine):
    assert machine.tinny("audit").stdout == "[]\n"
    with WebServer() as web:
        script = f"curl --noproxy '' 'http://ann:private@localhost:{web.port}/page?q=private' http://no.example.test/x"
        machine.box(script, "--allow", f"localhost:{web.port}")

    def shown(*options):
        return [(e["outcome"], e["path"], e["status"]) for e in json.loads(machine.tinny("audit", *options).stdout)]

    assert shown() == [("allowed", "/page", 200), ("blocked", "/x", 403)]
    assert shown("--blocked") == shown("--tail", "1") == [("blocked", "/x", 403)]
    assert not any("private" in path.read_text() for path in machine.home.rglob("audit*"))
    assert "--tail takes a number" in machine.tinny("audit", "--tail", "-1", status=2).stderr


def test_a_request_that_is_still_unanswered_when_the_box_ends_is_logged(open_gate):
    with WebServer(routes={"/slow": lambda handler: handler.rfile.read()}) as web:
        gate = open_gate(allow=[f"localhost:{web.port}"])
        gate.connect().sendall(f"GET http://localhost:{web.port}/slow HTTP/1.1\r\n\r\n".encode())
        eventually(lambda: web.requests)
        gate.close()
    assert [(entry["path"], entry["status"]) for entry in audit()] == [("/slow", None)]


def test_several_boxes_lose_no_entry(here):
    state = find_project(".").state
    writers = [threading.Thread(target=write_entries, args=(state, 1000, b'/"\x1b\xff')) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for writer in writers:
            step(writer)
    assert [entry["path"] for entry in audit()] == ['/"\x1b\xff'] * 4000


def test_the_log_is_bounded_and_keeps_the_newest(here):
    state = find_project(".").state
    write_entries(state, 3 * MAX_FILE_BYTES // 1200, b"/" + b"\xff" * 5000)
    write_entries(state, 1, b"/newest")
    assert sum(path.stat().st_size for path in Path(state).glob("audit*")) < 2.1 * MAX_FILE_BYTES
    assert audit(tail=1)[0]["path"] == "/newest"


def test_a_torn_line_costs_no_other_entry(here):
    state = find_project(".").state
    write_entries(state, 2)
    log = Path(log_paths(state)[1])
    log.write_bytes(log.read_bytes()[:-20])
    write_entries(state, 1)
    assert len(audit()) == 2


@pytest.mark.parametrize(
    ("path", "logged"),
    [
        ("/aB3dE6gH9jK2mN5p/firm/simple/", "/***/firm/simple/"),
        ("/bot1234:AAHdqTcvCH1vGWJxfSe-ofSAs/getMe", "/***/getMe"),
        ("/hooks/123e4567-e89b-12d3-a456-426614174000", "/hooks/***"),
        ("/v1beta/models/gemini-2.5-pro:streamGenerateContent", None),
        ("/p/charset_normalizer-3.4.0-py3-none-any.whl", None),
    ],
)
def test_a_token_in_a_path_is_not_logged(here, path, logged):
    write_entries(find_project(".").state, 1, path.encode())
    assert [entry["path"] for entry in audit()] == [logged or path]
