import http.client
import json
import socket

import pytest

import tinny
from support.scripted_model import ScriptedModel
from tinny.gate.gate import Gate
from tinny.gate.spend import Caps
from tinny.gate.tabs import Tabs, Terms


class MeteredGate:
    """A real gate with a tab and no box, in front of a server on `port`."""

    def __init__(self, port, accounts=(), keyed=False, **caps):
        self.port, self.events, tabs = port, [], Tabs()
        self.tab = tabs.open()
        self.tab.agree(Terms(Caps(**caps), None, tuple(accounts), True), self.events.append)
        spec = tinny.Box(allow=[f"localhost:{port}"], secret=[f"KEY=localhost:{port}"] if keyed else []).spec
        self.gate = Gate(spec.replace(secrets=tuple(each.replace(model=True) for each in spec.secrets)), tabs)
        listener = socket.create_server(("127.0.0.1", 0))
        self.address = listener.getsockname()
        self.gate.serve(listener.detach(), port)

    def send(self, path, body, headers=None):
        client = http.client.HTTPConnection(*self.address, timeout=20)
        client.request("POST", path, body if isinstance(body, bytes) else json.dumps(body), headers or {})
        return client

    def post(self, path, body, headers=None):
        client = self.send(path, body, headers)
        try:
            return (reply := client.getresponse()).status, reply.read()
        finally:
            client.close()

    def say(self, script, model="claude-sonnet-4-6", **fields):
        return self.post("/v1/messages", {"model": model, "messages": [{"role": "user", "content": script}], **fields})

    @property
    def spent(self):
        return self.tab.last_bill().spent


@pytest.fixture
def metered(here):
    opened = []
    yield lambda *arguments, **caps: opened.append(MeteredGate(*arguments, **caps)) or opened[-1]
    for each in opened:
        each.gate.close()


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
