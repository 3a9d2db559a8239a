"""HTTP through a real gate, byte by byte."""

import hashlib
import http.client
import os
import socket
import sys
import threading

import pytest

from support.machine import eventually
from support.servers import TcpServer, WebServer
from tinny.config.endpoint import Endpoint
from tinny.gate.gate import MAX_CONNECTIONS
from tinny.plan.spec import Allowed


@pytest.fixture
def web():
    with WebServer() as server:
        server.place = f"localhost:{server.port}"
        yield server


@pytest.fixture(params=["unkeyed", "keyed"])
def gate(request, open_gate, web, monkeypatch):
    monkeypatch.setenv("KEY", "sk-0123456789abcdefgh")
    return open_gate(**{"allow": [web.place]} if request.param == "unkeyed" else {"secret": [f"KEY={web.place}"]})


def send(line, method, url, headers="", body=b"", version="1.1"):
    line.sendall(f"{method} {url} HTTP/{version}\r\n{headers}\r\n".encode() + body)


def reply_to(line, method="GET"):
    reply = http.client.HTTPResponse(line, method=method)
    reply.begin()
    return reply


def ask(line, method, *arguments, **keywords):
    send(line, method, *arguments, **keywords)
    reply = reply_to(line, method)
    return reply.status, reply.read()


def read_until(line, end):
    data = b""
    while not data.endswith(end):
        data += line.recv(1) or pytest.fail(f"it ended after {data}")
    return data


def test_one_connection_serves_many_requests_and_each_is_judged_by_its_own_host(open_gate, web):
    with WebServer("second\n") as second:
        gate = open_gate(allow=[web.place, f"localhost:{second.port}"])
        line = gate.connect()
        for _ in range(3):
            assert ask(line, "GET", f"http://{web.place}/") == (200, b"hello\n")
        assert web.connections == 1
        assert ask(line, "GET", f"http://localhost:{second.port}", f"Host: {web.place}\r\n") == (200, b"second\n")
        assert ask(line, "GET", "http://other.example.test/", f"Host: {web.place}\r\n")[0] == 403
    assert second.requests[0].headers["host"] == f"localhost:{second.port}"
    assert gate.blocked() == ["other.example.test"]


def test_a_refused_name_is_never_looked_up(open_gate):
    looked_up = []
    sys.addaudithook(lambda event, details: event == "socket.getaddrinfo" and looked_up.append(str(details[0])))
    gate = open_gate()
    assert ask(gate.connect(), "GET", "http://leak.example.test/")[0] == 403
    assert ask(gate.connect(), "CONNECT", "leak.example.test:443")[0] == 403
    assert looked_up
    assert not any("leak" in name for name in looked_up)


def test_replies_without_a_body_leave_the_connection_usable(gate, web):
    web.routes["/same"] = lambda handler: handler.begin(304, {"Content-Length": 6})
    line = gate.connect()
    assert ask(line, "HEAD", f"http://{web.place}/") == (200, b"")
    assert ask(line, "GET", f"http://{web.place}/same") == (304, b"")
    assert ask(line, "GET", f"http://{web.place}/") == (200, b"hello\n")


def test_pipelined_requests_are_answered_in_order(gate, web):
    line = gate.connect()
    line.sendall(b"".join(f"GET http://{web.place}/{n} HTTP/1.1\r\n\r\n".encode() for n in range(3)))
    for _ in range(3):
        read_until(line, b"hello\n")
    assert [request.path for request in web.requests] == ["/0", "/1", "/2"]


def test_a_chunked_upload_waits_for_100_continue(gate, web):
    line = gate.connect()
    send(line, "POST", f"http://{web.place}/", "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n")
    assert read_until(line, b"\r\n\r\n").startswith(b"HTTP/1.1 100 ")
    line.sendall(b"3\r\nabc\r\n2;x=y\r\nde\r\n0\r\nX-Late: 1\r\n\r\n")
    assert reply_to(line).read() == b"hello\n"
    assert web.requests[0].body == b"abcde"


@pytest.mark.parametrize("body", [b"", b"body"])
def test_an_offer_of_http2_is_declined_and_the_body_kept(gate, web, body):
    headers = f"Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: {len(body)}\r\nProxy-Authorization: x\r\n"
    line = gate.connect()
    for _ in range(2):
        assert ask(line, "POST", f"http://{web.place}/", headers, body) == (200, b"hello\n")
    assert web.requests[1].body == body
    assert not {"upgrade", "proxy-authorization"} & web.requests[1].headers.keys()


def test_each_event_of_a_stream_arrives_before_the_next_is_made(gate, web):
    arrived = threading.Semaphore(0)
    events = [b"data: 1\n\n", b"s", b"sk-", b"data: 2\n\n"]
    web.routes["/events"] = lambda handler: handler.stream(e for e in events if arrived.acquire(timeout=20))
    placeholder = "".join(secret.placeholder for secret in gate.spec.secrets)
    send(line := gate.connect(), "GET", f"http://{web.place}/events", f"X-Key: {placeholder}\r\n")
    reply = reply_to(line)
    for event in events:
        arrived.release()
        assert reply.read(len(event)) == event
    assert reply.read() == b""


def test_an_http_1_0_client_gets_no_chunks(gate, web):
    web.routes["/events"] = lambda handler: handler.stream([b"a", b"b"])
    send(line := gate.connect(), "GET", f"http://{web.place}/events", version="1.0")
    assert line.makefile("rb").read().endswith(b"\r\n\r\nab")


def test_a_websocket_carries_messages_both_ways(gate, web):
    headers = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: AAAA\r\n"
    send(line := gate.connect(), "GET", f"ws://{web.place}/socket", headers)
    assert read_until(line, b"\r\n\r\n").startswith(b"HTTP/1.1 101 ")
    for _ in range(2):
        line.sendall(b"\x81\x82\0\0\0\0hi")
        assert read_until(line, b"hi") == b"\x81\x02hi"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ("Content-Length: 3\r\nTransfer-Encoding: chunked\r\n", 400),
        ("Content-Length: 3\r\nContent-Length: 4\r\n", 400),
        ("Transfer-Encoding: gzip, chunked\r\n", 400),
        ("No colon\r\n", 400),
        pytest.param(f"X: {'a' * 300_000}\r\n", 431, id="one long header"),
        pytest.param("X: a\r\n" * 30_000, 431, id="many headers"),
    ],
)
def test_an_ambiguous_or_oversized_request_reaches_no_server(gate, web, headers, status):
    assert ask(gate.connect(), "POST", f"http://{web.place}/", headers)[0] == status
    assert web.requests == []


def test_a_refusal_is_read_even_by_a_client_that_sends_a_large_body_first(open_gate):
    body = bytes(8 << 20)
    status, text = ask(open_gate().connect(), "PUT", "http://a.test:81/", f"Content-Length: {len(body)}\r\n", body)
    assert status == 403
    assert b"`tinny allow a.test:81`" in text


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nuntil the end", (200, b"until the end")),
        (b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", b"ok"),
        (b"", b"without a reply\n"),
        (b"SSH-2.0\r\n", b")\n"),
    ],
)
def test_unusual_replies_are_passed_on_or_explained(open_gate, answer, expected):
    with TcpServer(lambda line: (read_until(line, b"\r\n\r\n"), line.sendall(answer))) as server:
        line = open_gate(allow=[f"localhost:{server.port}"]).connect()
        if isinstance(expected, tuple):
            assert ask(line, "GET", f"http://localhost:{server.port}/") == expected
        else:
            send(line, "GET", f"http://localhost:{server.port}/")
            assert (b" 502 " in read_until(line, expected)) == (not answer.startswith(b"HTTP"))


def test_a_reply_that_is_cut_short_does_not_look_whole(gate, web):
    def cut(handler):
        handler.begin(200, {"Transfer-Encoding": "chunked"})
        handler.wfile.write(b"2\r\nab\r\n")
        handler.close_connection = True

    web.routes["/cut"] = cut
    with pytest.raises(http.client.IncompleteRead):
        ask(gate.connect(), "GET", f"http://{web.place}/cut")


def test_a_server_that_closed_an_idle_connection_is_dialled_again(gate, web):
    closed = threading.Event()
    web.routes["/last"] = lambda h: (h.reply("bye"), h.connection.shutdown(socket.SHUT_RDWR), closed.set())
    line = gate.connect()
    assert ask(line, "GET", f"http://{web.place}/last") == (200, b"bye")
    assert closed.wait(20)
    assert ask(line, "GET", f"http://{web.place}/") == (200, b"hello\n")


def test_when_the_client_gives_up_the_server_is_hung_up_on(gate, web):
    hung_up = threading.Event()
    web.routes["/slow"] = lambda handler: (handler.rfile.read(), hung_up.set())
    send(line := gate.connect(), "GET", f"http://{web.place}/slow")
    eventually(lambda: web.requests)
    line.close()
    assert hung_up.wait(20)


def test_a_tunnel_carries_bulk_both_ways_at_once_and_half_closes(open_gate):
    def repeat(line):
        while data := line.recv(1 << 20):
            line.sendall(data)
        line.sendall(b"end")

    content = os.urandom(24 << 20)
    with TcpServer(repeat) as server:
        line = open_gate(allow=[f"localhost:{server.port}"]).connect()
        send(line, "CONNECT", f"localhost:{server.port}", body=b"early")
        read_until(line, b"\r\n\r\n")
        threading.Thread(target=lambda: (line.sendall(content), line.shutdown(socket.SHUT_WR))).start()
        received = line.makefile("rb").read()
    assert hashlib.sha256(received).digest() == hashlib.sha256(b"early" + content + b"end").digest()


def test_withdrawing_a_host_ends_its_tunnels_and_closing_ends_everything(open_gate, web):
    before = len(os.listdir("/proc/self/fd"))
    gate, rule = open_gate(), Allowed(Endpoint("localhost", web.port))
    for end in (lambda: gate.remember([]), gate.close):
        gate.remember([rule])
        with gate.connect() as line:
            send(line, "CONNECT", web.place)
            read_until(line, b"\r\n\r\n")
            assert ask(line, "GET", "/") == (200, b"hello\n")
            end()
            assert line.recv(1) == b""
    eventually(lambda: len(os.listdir("/proc/self/fd")) <= before)


def test_connections_past_the_limit_are_refused_until_some_close(open_gate, web):
    gate = open_gate(allow=[web.place])
    lines = [gate.connect() for _ in range(MAX_CONNECTIONS)]
    assert reply_to(gate.connect()).status == 503
    for line in lines[1:]:
        line.close()
    assert ask(lines[0], "GET", f"http://{web.place}/") == (200, b"hello\n")
