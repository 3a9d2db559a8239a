"""Residents on a scratch machine, whose default model is the scripted one. All are stopped when the test ends."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.machine import eventually
from support.pi import Pi
from support.scripted_model import ScriptedModel

# A token costs a thousandth of a dollar, so `USAGE: 700 300` is a dollar.
PRICED = {"id": "m", "cost": {"input": 1000, "output": 1000, "cacheRead": 0, "cacheWrite": 0}}


class Residents:
    def __init__(self, machine, model):
        self.machine, self.model, self.pi = machine, model, Pi(machine)
        self.folder = machine.home / ".local/state/tinny/dock-1"
        self.pi.use(model, models=[PRICED, {"id": "unpriced"}])

    def __call__(self, *words, **keywords):
        return self.machine.tinny("dock", *words, **keywords)

    def json(self, command, *words, **keywords):
        return json.loads(self(command, "--json", *words, **keywords).stdout)

    def spawn(self, name, *words, **keywords):
        return self("spawn", "--name", name, *self.machine.box_options, *words, **keywords)

    def send(self, name, text, *words):
        """Its id."""
        return self("send", name, *words, "--", text).stdout.strip()

    def record(self, name, prompt_id):
        """Once it has ended."""
        waited = self("wait", "--json", name, prompt_id, status=None)
        assert waited.stdout, waited.stderr
        return json.loads(waited.stdout)

    def ask(self, name, text, *words):
        asked = self("send", "--wait", "--json", name, *words, "--", text, status=None)
        assert asked.stdout, asked.stderr
        return json.loads(asked.stdout)

    def events(self, name, *kinds):
        logged = map(json.loads, self("logs", name, "--raw").stdout.splitlines())
        return [event for event in logged if not kinds or event["event"] in kinds]

    def reaches(self, name, state):
        """What `show` says once it is in that state."""
        stored = self.folder / name / "status.json"

        def shown_so():
            if state != "failed" and json.loads(stored.read_text())["state"] != state:
                return None  # a look at the file costs no process
            return (shown := self.json("show", name))["state"] == state and shown

        return eventually(shown_so)

    def until_asked(self, times=1):
        """Returns when the model has had that many requests."""
        eventually(lambda: len(self.model.requests) >= times)

    def processes(self, name):
        """Its own, and all below it."""
        found = [self.json("show", name)["pid"]]
        for pid in found:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                found += map(int, children.read_text().split())
        return found

    def kill(self, name):
        os.kill(self.json("show", name)["pid"], signal.SIGKILL)
        self.reaches(name, "failed")

    def close(self):
        if names := [path.parent.name for path in self.folder.glob("*/manifest.json")]:
            self("stop", *names)
        faults = self.folder.glob("*/stderr")
        assert [text for path in faults if "Traceback" in (text := path.read_text())] == []


@pytest.fixture
def dock(machine):
    with ScriptedModel() as model:
        residents = Residents(machine, model)
        yield residents
        residents.close()
