"""The part of benchmarks/gate.py that runs in a box. It is lean, so that the proxy is what gets measured."""

import base64
import json
import os
import socket
import statistics
import sys
import time
from urllib.parse import unquote, urlsplit

PLACE = sys.argv[1]
PROXY = urlsplit(os.environ["HTTP_PROXY"])
PAIR = base64.b64encode(unquote(f"{PROXY.username}:{PROXY.password}").encode()).decode()
LOGIN = f"Proxy-Authorization: Basic {PAIR}\r\n" if PROXY.username else ""
SECONDS, MOST_REQUESTS = 1, 3000


def connect():
    line = socket.socket()
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.connect(("127.0.0.1", PROXY.port))
    return line


def tunnel():
    line = connect()
    line.sendall(f"CONNECT {PLACE} HTTP/1.1\r\nHost: {PLACE}\r\n{LOGIN}\r\n".encode())
    reply = line.recv(4096)
    assert b" 200 " in reply, reply
    return line


def ask(line, path, *, tunnelled):
    target, login = (path, "") if tunnelled else (f"http://{PLACE}{path}", LOGIN)
    line.sendall(f"GET {target} HTTP/1.1\r\nHost: {PLACE}\r\n{login}\r\n".encode())


def fetch(line, *, tunnelled):
    ask(line, "/small", tunnelled=tunnelled)
    reply = b""
    while not reply.endswith(b"pong"):
        reply += line.recv(4096) or sys.exit(f"the reply is cut short: {reply}")


def throughput():
    buffer, size = bytearray(1 << 20), 1 << 29
    with tunnel() as line:
        began, left = time.perf_counter(), size
        ask(line, f"/bulk/{size}", tunnelled=True)
        while left > 0:
            left -= line.recv_into(buffer) or sys.exit("the download is cut short")
        return size / 1e6 / (time.perf_counter() - began)


def rate(request):
    began, count = time.perf_counter(), 0
    while count < MOST_REQUESTS and time.perf_counter() - began < SECONDS:
        request()
        count += 1
    return count / (time.perf_counter() - began)


def fetch_afresh(*, tunnelled):
    with tunnel() if tunnelled else connect() as line:
        fetch(line, tunnelled=tunnelled)


def event_delay(line, *, tunnelled):
    """Each event holds the time at which it was sent."""
    with line:
        ask(line, "/events", tunnelled=tunnelled)
        delays = []
        while b"done" not in (data := line.recv(4096)):
            now = time.time_ns()
            delays += [now - int(event[:19]) for event in data.split(b"data: ")[1:]]
        return statistics.median(delays) / 1000


def opened_tunnel():
    import ssl

    return ssl.create_default_context().wrap_socket(tunnel(), server_hostname=PLACE.partition(":")[0])


def measure():
    if sys.argv[2:] == ["opened"]:
        return {"event delay, opened TLS, µs": event_delay(opened_tunnel(), tunnelled=True)}
    with connect() as kept:
        fetch(kept, tunnelled=False)
        kept_alive = rate(lambda: fetch(kept, tunnelled=False))
    return {
        "tunnel, MB/s": throughput(),
        "requests/s, one connection": kept_alive,
        "requests/s, a connection each": rate(lambda: fetch_afresh(tunnelled=False)),
        "requests/s, a tunnel each": rate(lambda: fetch_afresh(tunnelled=True)),
        "event delay, plain, µs": event_delay(connect(), tunnelled=False),
        "event delay, tunnel, µs": event_delay(tunnel(), tunnelled=True),
    }


print(json.dumps(measure()))
