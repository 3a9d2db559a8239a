"""The real Claude Code, Codex and OpenCode as residents."""

import json

import pytest

from support.acp_agents import set_up
from support.offline import offline
from support.pi import KEY
from support.scripted_model import ScriptedModel

OPTIONS = {
    "claude": ("--model", "anthropic/second", "--thinking", "low", "--tools", "bash,read"),
    "codex": ("--model", "second"),
    "opencode": ("--model", "lab/second"),
}


class Lifting(ScriptedModel):
    """Claude Code sends a failed prompt again as part of the next, so a rate limit must pass of itself."""

    def count_attempt(self, path, turns):
        is_lifted = len(self.requests) > 6 and "FAIL: 429" in str(turns[-1:])
        return super().count_attempt(path, turns) + is_lifted


@pytest.mark.parametrize("agent", OPTIONS)
@offline
def test_it_works_remembers_after_a_kill_compacts_and_reports_a_wrong_key(machine, dock, agent):
    machine.repository(files={"role.md": "own-role"})
    with Lifting(key=KEY) as model:
        set_up(machine, agent, model)
        assert dock.spawn("w", "--agent", agent).stdout.endswith("first\n")
        if agent == "codex":  # which has stored nothing yet, and has no error of its own for that
            dock.kill("w")
        assert dock.ask("w", "FAIL: 429 1 1\nSAY: through")["state"] == "done" and dock.events("w", "waiting")
        made = dock.ask("w", "first-words\nRUN: touch made\nSAY: finished")
        dock.kill("w")
        assert (made["state"], made["files"]) == ("done", ["made"]) and made["tokens"] > 0
        dock("set", "w", "--system-prompt", "role.md", *OPTIONS[agent])
        assert dock.ask("w", "SAY: awake")["result"] == "awake"
        body = next(request.body for request in reversed(model.requests) if request.body.get("tools"))
        assert body["model"] == "second" and "own-role" in json.dumps(body) and "first-words" in json.dumps(body)
        if agent == "claude":
            assert {tool["name"] for tool in body["tools"]} - {"DeferredToolPlaceholder"} == {"Bash", "Read"}
            assert body["output_config"]["effort"] == "low"
        asked = len(model.requests)
        assert dock("compact", "w").stdout == "w compacted\n" and len(model.requests) > asked
        assert len(dock.events("w", "compacted")) == 1
        if agent == "codex":  # which calls this the end of a turn
            refused = dock.ask("w", "FAIL: 400 99\nSAY: never")
            assert refused["state"] == "failed" and "scripted failure 400" in refused["reason"]
        denied = dock.ask("w", "FAIL: 401 99\nSAY: never")
        assert denied["state"] == "failed" and ("401" in denied["reason"] or "valid key" in denied["reason"])


@offline
def test_a_cost_cap_is_refused_at_spawn_if_the_model_is_known_to_have_no_price(machine, dock):
    set_up(machine, "claude", dock.model)
    options = ("--agent", "claude", "--max-cost", "5", "--model")
    assert "no known price" in dock.spawn("w", *options, "no-price", status=1).stderr
    assert dock.spawn("w", *options, "sonnet").stdout == "w idle sonnet\n"
