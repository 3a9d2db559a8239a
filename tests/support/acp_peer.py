#!/usr/bin/env python3
"""An ACP agent for tests, which runs in a box. A prompt is a JSON list of steps.

A table is sent as a message, and the answer to a request is awaited. `["line", text, times]` writes a raw line,
`["exit", status]` exits, and `["hang"]` waits to be cancelled. The turn ends with `end_turn` unless a step answers it.
All that it hears is added to `heard` in the project, and a file `answers` there overrides its answers, by method.
"""

import json
import sys
from pathlib import Path

MODES = {"currentModeId": "ask", "availableModes": [{"id": "ask", "name": "Ask"}, {"id": "free", "name": "Free"}]}
ANSWERS = {
    "initialize": {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}},
    "session/new": {"result": {"sessionId": "s", "modes": MODES}},
}


def say(text, **more):
    return update("agent_message_chunk", content={"type": "text", "text": text}, **more)


def update(kind, **fields):
    return {"method": "session/update", "params": {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}}


def ask(method, **params):
    return {"id": method, "method": method, "params": {"sessionId": "s", **params}}


def install(machine, **acp):
    """As the custom agent `peer`."""
    machine.write(machine.home / "tools/bin/peer", Path(__file__).read_text(), 0o755)
    machine.env["PATH"] += f":{machine.home}/tools/bin"
    definition = {"package": "peer", "binary": "peer", "acp": {"mode": "free", **acp}}
    machine.write(machine.home / ".config/tinny/agents/peer.yaml", json.dumps(definition))


def heard(machine):
    return [json.loads(line) for line in (machine.project / "heard").read_text().splitlines()]


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with open("heard", "a") as file:
        file.write(line)
    return json.loads(line)


def play(steps):
    for step in steps:
        if isinstance(step, list):
            if step[0] == "line":
                print(step[1] * step[2], flush=True)
            elif step[0] == "exit":
                print("gave up", file=sys.stderr)
                sys.exit(step[1])
            elif receive()["method"] == "session/cancel":
                return {"result": {"stopReason": "cancelled"}}
        elif "method" not in step:
            return step
        else:
            send(step)
            if "id" in step:
                receive()
    return {"result": {"stopReason": "end_turn"}}


if __name__ == "__main__":
    ANSWERS |= json.loads(Path("answers").read_text()) if Path("answers").exists() else {}
    while call := receive():
        if call["method"] == "session/load":
            send(say("from an earlier day"))
        if call["method"] == "session/prompt":
            send({"id": call["id"], **play(json.loads(call["params"]["prompt"][0]["text"]))})
        elif "id" in call:
            send({"id": call["id"], **ANSWERS.get(call["method"], {"result": {}})})
