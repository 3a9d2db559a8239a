"""Promise 6: caps are enforced outside the box, and no request starts past one."""

import json

from support.scripted_model import ScriptedModel
from support.shell import Shell
from support.workspace import Workspace


def test_a_loop_is_stopped_at_its_cost_cap_with_its_work_kept(machine):
    # $3 for a million tokens in, and $15 out.
    ask = {"model": "claude-sonnet-4-6", "stream": True, "messages": [{"role": "user", "content": "USAGE: 100000 0"}]}
    machine.write("ask.json", json.dumps(ask))
    with ScriptedModel() as model:
        loop = f"while :; do curl -sf -d @ask.json {model.url}/v1/messages >/dev/null && echo turn >> work; done"
        result = machine.box(loop, "--allow", f"localhost:{model.port}", "--max-cost", "1", status=124)
    assert len(model.requests) == 4 and (machine.project / "work").read_text() == "turn\n" * 4
    assert "the cost cap of $1.00 is reached, with $1.20 spent" in result.stderr


def test_a_command_that_ignores_signals_is_ended_at_its_time_cap(machine):
    result = machine.box("trap '' TERM HUP INT; while :; do sleep 1; done", "--max-time", "1s", status=124)
    assert "the time cap of 1s is reached" in result.stderr


def test_in_a_shared_box_a_local_model_is_charged_to_who_asks_even_after_its_session(machine):
    ask = {"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "USAGE: 1000 0"}]}
    machine.write("ask.json", json.dumps(ask))
    with ScriptedModel() as model, Workspace(machine) as work:
        options = "-w", work.name, "--allow", f"localhost:{model.port}"
        curl = f"curl -so /dev/null -w '%{{http_code}}\\n' -d @ask.json {model.url}/v1/messages"
        capped = Shell(machine, *options, "--max-tokens", "1k")
        capped(f'mkfifo /tmp/go /tmp/said; setsid sh -c "read _ < /tmp/go; {curl} > /tmp/said" >/dev/null 2>&1 &')
        free = Shell(machine, *options)
        assert [free(curl), free(curl), capped(f"env -i {curl}")] == ["200"] * 3
        assert "1,000 tokens in 1 request" in capped.end()
        assert [free("echo > /tmp/go; cat /tmp/said"), free(curl)] == ["402", "200"]
        free.end()
    assert len(model.requests) == 4
