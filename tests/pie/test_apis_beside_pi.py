"""The real Pi and pie make the same message of the same reply, so each can continue the other's session."""

import json
import re

import pytest

from support.model_calls import PATHS, call, model_at
from support.offline import offline
from support.pi import Pi
from support.scripted_model import ScriptedModel

SCRIPT = 'THINK: hmm\nWITH: read {"path": "a"}\nUSAGE: 100 20 1000\nCALL: read {"path": "b"}'


@offline
def test_thinking_calls_and_usage_are_recorded_as_pi_records_them(machine):
    pi = Pi(machine)
    with ScriptedModel() as server:
        for api in sorted(PATHS.keys() - {"bedrock-converse-stream"}):  # Pi speaks that one over HTTP/2
            model = model_at(server.url, api, provider="lab", id="m")
            pi.use(server, api=api, baseUrl=model["baseUrl"], models=[{"id": "m", "cost": model["cost"]}])
            events = map(json.loads, pi.on_host(SCRIPT, "--mode", "json").stdout.splitlines())
            theirs = next(event["message"] for event in events if event["type"] == "turn_end")
            ours = call(model, SCRIPT).reply
            for message in (theirs, ours):
                blocks = [block for block in message["content"] if block.get("text") != ""]  # Pi keeps Gemini's
                message["content"] = json.loads(re.sub(r"\b(call|fc|rs|toolu|read)_\w+", "id", json.dumps(blocks)))
            assert ours["usage"].pop("cost") == pytest.approx(theirs["usage"].pop("cost"))
            for name in ("content", "usage", "stopReason", "rawStopReason"):
                assert ours[name] == theirs[name], api
