"""The real Pi continues a session that pie wrote, and the reverse."""

import json
import sys

import pytest

from support.machine import need
from support.offline import offline
from support.pi import Pi
from support.scripted_model import ScriptedModel


@pytest.mark.parametrize("order", ["pie-pi-pie", "pi-pie-pi"])
@offline
def test_each_continues_the_others_session(machine, order):
    programs = {"pi": [need("pi"), "--offline"], "pie": [sys.executable, "-m", "tinny.pie"]}
    first, second, third = (programs[name] for name in order.split("-"))
    pi = Pi(machine)
    with ScriptedModel() as model:
        pi.use(model)
        assert machine.host(*first, "-p", "RUN: echo é$((6 * 7))\nSAY: one").stdout == "one\n"
        assert machine.host(*second, "-c", "-p", "COUNT").stdout == "2\n"
        messages = model.requests[-1].body["messages"]
        assert [message["role"] for message in messages[1:]] == ["user", "assistant", "tool", "assistant", "user"]
        assert messages[3]["content"].strip() == "é42"
        assert machine.host(*third, "-c", "-p", "COUNT").stdout == "3\n"
        # Whoever runs has its own prompt, with nothing left over from the other's.
        assert model.requests[-1].body["messages"][0] == model.requests[0].body["messages"][0]
    [path] = pi.sessions()
    _, *entries = map(json.loads, path.read_text().splitlines())
    assert [entry["parentId"] for entry in entries] == [None, *(entry["id"] for entry in entries[:-1])]
