"""A box can call what its keeper offers, with no network and no host socket."""

import json
import sys

PROGRAM = """
import json, sys, tinny
from tinny.base.problem import Problem

def answer(request):
    if request.get("to") == "nobody":
        raise Problem("unknown", "there is no such member", fix="ask again")
    return json.dumps(request)

with tinny.Box(network="none", **json.loads(sys.argv[1])) as box:
    def run(script):
        done = box.run(["sh", "-c", script])
        return (done.stdout + done.stderr).decode()
    before = run("tinny-team list")
    box.serve("team", answer)
    print(json.dumps([before, *map(run, sys.argv[2:])]))
"""
RAW = """/run/tinny/guest -ISBc '
import sys; sys.path.append("/run/tinny/lib")
from tinny.guest.connect import open_tunnel
def ask(data):
    gate = open_tunnel(47128, "team.tinny:1")[0]
    gate.sendall(data)
    return gate.recv(4096).decode()
%s'"""


def said(machine, *scripts):
    words = list(machine.box_options)
    options = {name[2:].replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)}
    return json.loads(machine.host(sys.executable, "-c", PROGRAM, json.dumps(options), *scripts).stdout)


def test_a_request_is_answered_or_refused_with_the_reason(machine):
    assert said(machine, "printf 'two\\nlinés' | tinny-team send bo", "tinny-team send nobody hi || echo failed") == [
        "tinny: this box has no team\n",
        json.dumps({"do": "send", "to": "bo", "text": "two\nlinés"}) + "\n",
        "failed\ntinny: there is no such member; ask again\n",
    ]


def test_requests_are_bounded_in_size_number_and_rate(machine):
    bad = r'for data in (b"[]\n", b"\xff\n", b"[" * 99999 + b"\n", b" " * (2 << 20)): print(ask(data), end="")'
    idle = 'held = [open_tunnel(47128, "team.tinny:1") for _ in range(17)]'
    flood = r'for _ in range(5000): ask(b"{}\n")'
    _, unread, crowded, flooded = said(machine, RAW % bad, RAW % idle, RAW % flood)
    assert [json.loads(line)["error"][:26] for line in unread.splitlines()] == ["the request cannot be read"] * 4
    assert crowded == flooded == "tinny: the box calls its keeper too often; try again in a moment\n"
