"""A resident stops at a cap with its work kept, and goes on once that is raised."""

import json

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
    assert "tinny dock set w" in dock("wait", "w", behind, status=1).stderr
    assert len(dock.model.requests) == 3

    dock("set", "w", "--max-cost", "5")
    dock("start", "w")
    assert dock.record("w", behind)["result"] == "behind"


@pytest.mark.parametrize(
    ("model", "usage", "cap"), [("m", "6000 0", "daily cost cap"), ("unpriced", "6000000 0", "daily token cap")]
)
def test_a_resident_without_a_cap_has_a_daily_one_and_its_queue_goes_on_the_next_day(dock, machine, model, usage, cap):
    dock.pi.write("settings.json", {"compaction": {"enabled": False}})
    dock.spawn("w", "--model", f"lab/{model}", env={"TZ": "UTC"})
    endless = dock.ask("w", f"USAGE: {usage}\nLOOP: true")
    assert (endless["state"], cap in endless["reason"]) == ("failed", True)
    behind = dock.send("w", "SAY: behind")
    shown = dock.reaches("w", "waiting")
    assert (cap in shown["reason"], shown["resumes"][10:]) == (True, "T00:00:01.000Z")
    assert len(dock.model.requests) == 2

    account = machine.home / ".local/state/tinny/accounts-1/resident-w.json"
    account.write_text(json.dumps(json.loads(account.read_text()) | {"day": "2020-01-01"}))
    dock("start", "w")  # has it look, as midnight would
    assert dock.record("w", behind)["result"] == "behind"


def test_a_resident_whose_account_is_gone_spends_nothing_until_it_has_a_cap(dock):
    dock.spawn("w", "--max-cost", "3")
    dock("stop", "w")
    (dock.folder.parent / "accounts-1/resident-w.json").unlink()
    assert "--max-cost" in dock("send", "w", "SAY: unlimited", status=1).stderr
    dock("set", "w", "--max-cost", "3")
    assert (dock.ask("w", "SAY: paid")["result"], len(dock.model.requests)) == ("paid", 1)


def test_a_project_files_cap_is_named_and_yields_to_the_residents_own(dock, machine):
    machine.write(".agent-sandbox.toml", "[box]\nmax_cost = 1\n")
    dock.spawn("w")
    assert "\nproject-caps $1.00\n" in dock("show", "w").stdout
    endless = f"{DOLLAR}LOOP: true"
    assert dock.ask("w", endless)["reason"] == "the cost cap of $1.00 is reached, with $1.00 spent (the project file's)"
    dock.reaches("w", "stopped")
    dock("set", "w", "--max-cost", "3")
    dock("start", "w")
    assert dock.json("show", "w")["projectCaps"] is None
    assert dock.ask("w", endless)["reason"] == "the cost cap of $3.00 is reached, with $3.00 spent"


def test_a_cost_cap_on_a_model_without_a_price_is_refused_at_spawn(dock):
    assert "no known price" in dock.spawn("w", "--model", "lab/unpriced", "--max-cost", "5", status=1).stderr
    assert dock.json("ls") == []


def test_a_time_cap_ends_a_check_and_stops_an_idle_resident(dock):
    dock.spawn("idle", "--max-time", "1h")
    dock.spawn("busy")
    prompt = dock.send("busy", "SAY: done", "--until", "sleep 600")
    dock.until_asked()
    for name in ("idle", "busy"):
        dock("set", name, "--max-time", "1s")
        assert "time cap" in dock.reaches(name, "stopped")["reason"]
    assert dock.record("busy", prompt)["state"] == "failed"
