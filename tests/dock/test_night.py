"""A night: three residents in drafts, ten dollars, and all that can go wrong before the morning."""

import contextlib
import json
import os
import signal

import pytest

from support.folders import on_disk, work_files
from support.scripted_steps import pick_step, read_turns

NAMES = ("api", "docs", "ui")
CAP, LAP = 10, 0.7  # dollars; a lap is one request of the endless loop
ENDLESS = "SLEEP: 0.05\nUSAGE: 600 100\nLOOP: echo lap >> laps-$TINNY_RESIDENT"


def script(*steps):
    """Each step costs a cent."""
    return "\n".join(f"USAGE: 5 5\n{step}" for step in steps)


def billed(model):
    """By the model's own count, with the request that it refused."""
    return sum(sum(map(int, pick_step(read_turns(each.body))[2]["USAGE"])) for each in model.requests) / 1000


def test_a_night(dock):
    machine, model, project = dock.machine, dock.model, dock.machine.project
    files = {
        "title.txt": "old\n",
        ".gitignore": ".env\n",
        "note": script("RUN: echo routes >> manual.md", "SAY: noted"),
        "hint": script("RUN: echo button > button.txt; echo by ui > title.txt; git commit -qam ui", "SAY: now done"),
    }
    machine.repository(files=files)
    machine.write(".env", "MODE=dev\n", 0o600)
    machine.write("mine.txt", "not yet committed\n")
    evening = on_disk(project)
    for name in NAMES:
        dock.spawn(name, "--team", "night", "--draft", name, *(["--max-cost", CAP] if name == "api" else []))

    # A kill -9 of all of one member's processes, in the middle of a prompt and with another queued.
    cut = dock.send("docs", script("RUN: echo begun >> manual.md", "RUN: sleep 600"))
    queued = dock.send("docs", script("RUN: echo queued >> manual.md", "SAY: written"))
    dock.until_asked(2)
    for pid in dock.processes("docs"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    dock.reaches("docs", "failed")

    # A 429, a false "done", and two edits of one line. It is api's message that brings docs back.
    work = script("RUN: echo by api > title.txt; git commit -qam api; tinny-team send docs < note", "SAY: served")
    limited = dock.send("api", f"FAIL: 429 1 1\n{work}")
    checked = dock.send("ui", script("SAY: done"), "--until", "test -e button.txt || { cat hint; exit 1; }")
    rest = dock.json("wait", "--team", "night", status=1)
    assert rest["states"] == dict.fromkeys(NAMES, "idle")
    assert [line.rpartition(":")[0] for line in rest["troubles"]] == [f"docs: prompt {cut} was interrupted"]
    assert [(each["id"], each["state"]) for each in dock.json("show", "docs", "--prompts")][:2] == [
        (cut, "interrupted"),
        (queued, "done"),
    ]
    assert dock.record("docs", cut)["files"] == ["manual.md"]
    assert [event["sender"] for event in dock.events("docs", "external")] == ["api"]
    assert dock.record("api", limited)["result"] == "served"
    assert {event["reason"] for event in dock.events("api", "waiting")} == {"a rate limit"}
    record = dock.record("ui", checked)
    assert (record["result"], record["check"]["passed"], record["check"]["rounds"]) == ("now done", True, 2)

    # All three loop at once, until the money is gone.
    endless = script("RUN: while tinny-team list | grep -q idle; do sleep 0.1; done") + f"\n{ENDLESS}"
    loops = {name: dock.send(name, endless) for name in ("api", "docs")}
    unpaid = dock.send("docs", script("RUN: echo morning >> manual.md", "SAY: at last"))
    loops["ui"] = dock.send("ui", endless)
    waited = dock("wait", "--team", "night", status=1)
    assert "the cost cap of $10.00 is reached" in waited.stderr
    assert "docs is stopped, with 1 prompt unfinished" in waited.stderr
    assert all("cost cap" in dock.record(name, loops[name])["reason"] for name in NAMES)
    spent = dock.json("show", "ui")["spent"]["cost"]
    assert CAP <= spent < CAP + len(NAMES) * LAP
    assert spent == pytest.approx(billed(model) - 0.01)
    records = [record for name in NAMES for record in dock.json("show", name, "--prompts")]
    assert spent == pytest.approx(sum(record["cost"] or 0 for record in records))
    asked = len(model.requests)
    dock("start", "docs", status=None)
    dock.reaches("docs", "stopped")
    assert len(model.requests) == asked

    # The morning.
    assert on_disk(project) == evening
    dock("set", "--team", "night", "--max-cost", 2 * CAP)
    dock("start", "docs")
    assert dock.record("docs", unpaid)["result"] == "at last"
    dock("stop", "--team", "night")
    machine.tinny("review", "--output", page := machine.folder / "night.html", "--no-open")
    assert all(word in page.read_text() for word in (*NAMES, "title.txt", "interrupted", "now done"))
    assert [draft["name"] for draft in json.loads(machine.tinny("drafts").stdout)] == list(NAMES)
    assert on_disk(project) == evening

    machine.tinny("land", "api", "--force")
    landed = work_files(project)
    assert "title.txt" in machine.tinny("land", "ui", "--force", status=1).stderr
    assert work_files(project) == landed
    machine.tinny("land", "ui", "--branch", "--force")
    machine.tinny("land", "docs", "--force")
    assert (project / "title.txt").read_text() == "by api\n"
    assert (project / "manual.md").read_text() == "begun\nqueued\nroutes\nmorning\n"
    assert [machine.git("show", f"draft/ui:{file}") for file in ("title.txt", "button.txt")] == ["by ui", "button"]
    assert machine.git("log", "--format=%s").split() == ["api", "first"]
    assert all(on_disk(project)[file] == evening[file] for file in (".env", "mine.txt"))
