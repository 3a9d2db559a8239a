"""Ports of the host's loopback, and what answers on them."""

import contextlib
import socket
import urllib.request
from pathlib import Path

LOGIN_URL = "https://login.example.test/authorize?state=s1&redirect_uri=http%3A%2F%2Flocalhost%3A{}%2Fback"


def free_ports(count, but=()):
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count + len(but))]
        return [port for server in servers if (port := server.getsockname()[1]) not in but][:count]


def fetch(port):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/page").read()
    except OSError:
        return None


def listening_addresses(port):
    rows = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    return [row[1].split(":")[0] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]
