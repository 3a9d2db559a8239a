#!/usr/bin/python3
"""A stand-in for herdr, written from its manual and source. It is the client on the host and the server in a box.

There is one pane, and each line that is typed is a shell command in it, until `detach`. Its agent's status is the word
in ~/status. With STAND_IN_LOG, `pane` commands are written to that file.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

HOME = Path.home()
SOCKET = os.environ.get("HERDR_SOCKET_PATH") or str(HOME / ".config/herdr/herdr.sock")
INSTALLED = '"$HOME/.local/bin/herdr"'


def client(alias):
    # herdr gives ssh settings of its own, and shares one connection, which it ends only if no signal ends herdr.
    shared = [
        "-S",
        f"/tmp/herdr-stand-in-{os.urandom(8).hex()}",
        "-o",
        "ControlMaster=auto",
        "-o",
        "ControlPersist=yes",
    ]
    ssh = ["ssh", "-F", os.devnull, *shared, "-T", alias]
    if subprocess.run([*ssh, f"test -x {INSTALLED}"], stdin=subprocess.DEVNULL).returncode:
        print("installing herdr", flush=True)
        install = f"mkdir -p ~/.local/bin && cat > {INSTALLED} && chmod +x {INSTALLED}"
        subprocess.run([*ssh, install], input=Path(__file__).read_bytes(), check=True)
    status = subprocess.run([*ssh, f"exec {INSTALLED} remote-client-bridge"]).returncode
    subprocess.run([*ssh[:-2], "-O", "exit", alias], capture_output=True)
    sys.exit(status)


def bridge():
    if not os.path.exists(SOCKET):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        subprocess.Popen([sys.argv[0], "server"], start_new_session=True, **quiet).stdout.readline()
    print("attached", flush=True)
    while (line := sys.stdin.readline().strip()) not in ("", "detach"):
        print(ask(line), flush=True)


def ask(line):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(SOCKET)
        server.sendall(f"{line}\n".encode())
        return server.makefile().read()


def server():
    def answer(caller):
        with caller:
            command = ["bash", "-lc", caller.makefile().readline()]
            caller.sendall(subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout)

    (HOME / ".config/herdr").mkdir(parents=True, exist_ok=True)
    with open(HOME / ".config/herdr/starts", "a") as state:
        state.write(".")
    listener = socket.create_server(SOCKET, family=socket.AF_UNIX)
    print(flush=True)
    while True:
        threading.Thread(target=answer, args=[listener.accept()[0]]).start()


def list_agents():
    status = ask("cat ~/status 2>/dev/null").strip() or "unknown"
    print(json.dumps({"result": {"agents": [{"agent": "claude", "agent_status": status, "pane_id": "w1:p1"}]}}))


def report(words):
    if words[2] != "w1:p1":
        sys.exit(json.dumps({"error": {"code": "pane_not_found"}}))
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        print(*words, file=log)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--remote", alias]:
            client(alias)
        case ["remote-client-bridge"]:
            bridge()
        case ["server"]:
            server()
        case ["agent", "list"]:
            list_agents()
        case ["pane", *_] as words:
            report(words)
        case _:
            sys.exit(2)
