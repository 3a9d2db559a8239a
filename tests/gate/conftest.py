import socket

import pytest

import tinny
from tinny.gate.gate import Gate


@pytest.fixture
def open_gate(here):
    """Start a real gate with these box options, and no box. Its `connect()` gives a socket to the proxy."""
    opened = []

    def start(change=lambda spec: spec, **options):
        spec = change(tinny.Box(**options).spec)
        gate, listener = Gate(spec), socket.create_server(("127.0.0.1", 0), backlog=2048)
        gate.address, gate.spec = listener.getsockname(), spec
        gate.connect = lambda: opened.append(socket.create_connection(gate.address, 20)) or opened[-1]
        gate.serve(listener.detach(), None)
        opened.append(gate)
        return gate

    yield start
    for thing in opened:
        thing.close()
