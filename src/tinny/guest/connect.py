"""Join standard input and output to HOST PORT through the gate. This is ssh's ProxyCommand."""

import _socket
import _thread
import os
import sys


def open_tunnel(gate_port: int, place: str) -> tuple[_socket.socket, bytes]:
    """The connection, and what has already come on it. A refusal ends the program with its reason."""
    gate = _socket.socket()
    try:
        gate.connect(("127.0.0.1", gate_port))
        gate.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        gate.sendall(os.fsencode(f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n\r\n"))
        reply = b""
        while b"\r\n\r\n" not in reply and (data := gate.recv(4096)):
            reply += data
    except OSError as error:
        sys.exit(f"tinny: cannot reach the gate: {error.strerror}")
    head, _, data = reply.partition(b"\r\n\r\n")
    status, _, reason = head.partition(b"\r\n")[0].decode(errors="replace").partition(" ")[2].partition(" ")
    if status != "200":
        sys.exit(reason or f"tinny: the gate closed the connection to {place}")
    return gate, data


def main() -> None:
    gate_port, host, port = sys.argv[1:]
    gate, data = open_tunnel(int(gate_port), f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    _thread.start_new_thread(_send_input, (gate,))
    try:
        while data or (data := gate.recv(1 << 18)):
            data = data[os.write(1, data) :]
    except OSError:
        os._exit(1)
    os._exit(0)


def _send_input(gate: _socket.socket) -> None:
    try:
        while data := os.read(0, 1 << 18):
            gate.sendall(data)
        gate.shutdown(_socket.SHUT_WR)
    except OSError:
        pass  # the other direction ends the program
