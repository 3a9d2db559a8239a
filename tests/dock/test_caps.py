"""A resident stops at a cap with its work kept, and goes on once that is raised."""

import pytest

DOLLAR = "USAGE: 700 300\n"


def test_at_a_cap_it_stops_with_its_work_and_goes_on_after_set(dock, machine):
    dock.spawn("w", "--max-cost", "3")
    assert dock.ask("w", f"{DOLLAR}SAY: one")["cost"] == 1
    endless = dock.send("w", f"{DOLLAR}LOOP: echo turn >> trace; until test -e go; do sleep 0.1; done")
    behind = dock.send("w", "SAY: behind")
    machine.write("go", "")
    assert "cost cap of $3.00" in dock.reaches("w", "stopped")["reason"]
    record = dock.record("w", endless)
    assert (record["state"], record["cost"], record["tokens"]) == ("failed", 2, 2000)
    assert "trace" in record["files"] and "cost cap" in record["reason"]
    assert "tinny dock set w" in dock("start", "w", status=1).stderr
    assert len(dock.model.requests) == 3

    dock("set", "w", "--max-cost", "5")
    dock("start", "w")
    assert dock.record("w", behind)["result"] == "behind"


@pytest.mark.parametrize(
    ("model", "usage", "cap"), [("m", "6000 0", "daily cost cap"), ("unpriced", "6000000 0", "daily token cap")]
)
def test_a_resident_without_a_cap_has_a_daily_one(dock, model, usage, cap):
    dock.pi.write("settings.json", {"compaction": {"enabled": False}})
    dock.spawn("w", "--model", f"lab/{model}")
    assert cap in dock.ask("w", f"USAGE: {usage}\nLOOP: true")["reason"]
    assert len(dock.model.requests) == 2


def test_a_time_cap_ends_a_check_and_stops_an_idle_resident(dock):
    dock.spawn("idle", "--max-time", "1h")
    dock.spawn("busy")
    prompt = dock.send("busy", "SAY: done", "--until", "sleep 600")
    dock.until_asked()
    for name in ("idle", "busy"):
        dock("set", name, "--max-time", "1s")
        assert "time cap" in dock.reaches(name, "stopped")["reason"]
    assert dock.record("busy", prompt)["state"] == "failed"
