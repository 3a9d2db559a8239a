"""A published port beside a socat relay, with the same server behind each."""

import contextlib
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import TINNY, peer, scratch_user

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.machine import eventually
from support.ports import free_ports, listening_addresses

ROUNDS, MEGABYTES, BLOCK = 5, 256, bytes(1 << 20)
# The first byte says what to do: send that much, take all, or echo.
SERVER = """
import socket, sys, threading

def serve(line):
    with line:
        kind, block = line.recv(1), bytearray(1 << 20)
        for _ in range(line.recv(1)[0] * 8 if kind == b"d" else 0):
            line.sendall(block)
        while kind == b"u" and line.recv_into(block):
            pass
        while kind == b"e" and (data := line.recv(64)):
            line.sendall(data)

server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(flush=True)
while True:
    threading.Thread(target=serve, args=(server.accept()[0],)).start()
"""


def call(port, first):
    line = socket.create_connection(("127.0.0.1", port))
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.sendall(first)
    return line


def download(port, megabytes=MEGABYTES):
    with call(port, b"d%c" % (megabytes // 8)) as line:
        block = bytearray(len(BLOCK))
        assert sum(iter(lambda: line.recv_into(block), 0)) == megabytes << 20
    return megabytes


def downloads(port):
    with ThreadPoolExecutor(8) as pool:
        return sum(pool.map(download, [port] * 8, [MEGABYTES // 4] * 8))


def upload(port):
    with call(port, b"u") as line:
        for _ in range(MEGABYTES):
            line.sendall(BLOCK)
        line.shutdown(socket.SHUT_WR)
        line.recv(1)
    return MEGABYTES


def round_trips(port, count=2000):
    with call(port, b"e") as line:
        for _ in range(count):
            line.sendall(b".")
            assert line.recv(1)
    return count


def connections(port):
    return sum(round_trips(port, 1) for _ in range(100))


def rate(work, port):
    began = time.perf_counter()
    return work(port) / (time.perf_counter() - began)


with scratch_user() as env, contextlib.ExitStack() as running:
    (project := Path(env["HOME"], "project")).mkdir()
    ours, theirs, plain = free_ports(3)
    for argv in (
        [TINNY, "run", "--publish", f"{ours}:8000", "--", "python3", "-c", SERVER, "8000"],
        ["python3", "-c", SERVER, str(plain)],
        [
            peer("socat"),
            f"TCP-LISTEN:{theirs},bind=127.0.0.1,fork,nodelay,backlog=128",
            f"TCP:127.0.0.1:{plain},nodelay",
        ],
    ):
        process = subprocess.Popen(argv, cwd=project, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        running.callback(running.enter_context(process).terminate)
        assert process.stdout.readline() if SERVER in argv else eventually(lambda: listening_addresses(theirs))
    for what, work in {
        "download, MB/s": download,
        "8 downloads at once, MB/s": downloads,
        "upload, MB/s": upload,
        "round trips a second": round_trips,
        "connections a second": connections,
    }.items():
        rates = [(rate(work, ours), rate(work, theirs)) for _ in range(ROUNDS)]
        tinny, socat = map(statistics.median, zip(*rates, strict=True))
        target = " (target 1)" if "MB" in what else ""
        print(f"{what}: tinny {tinny:.0f}, socat {socat:.0f}, ratio {tinny / socat:.2f}{target}")
