"""The jobs of a resident, as in `jobs.py`."""

import itertools
import re
import shlex

from faults.jobs import IN_A_BOX, commits
from support.machine import TINNY, eventually
from support.residents import Residents
from support.scripted_model import ScriptedModel

_PROMPT_ID = re.compile(r"^p[0-9a-f]+$", re.M)
_SERIALS = itertools.count()


def prompt(number, then=""):
    return shlex.quote(f"RUN: echo ran {next(_SERIALS)} >> ~/trace; ({commits(number)}) 2>> ~/trace; {then}")


class Spawn:
    victims, writes = ("cli", "resident", "bwrap", "guest", "agent"), 300

    def __init__(self, trial):
        self.trial, self.before = trial, trial.work()
        self.dock = Residents(trial, trial.endings.enter_context(ScriptedModel()))
        self.dock.pi.use(self.dock.model, {"retry": {"baseDelayMs": 10}})  # with no price, so no cap is reached

    def start(self):
        return self.trial.launch(TINNY, "dock", "spawn", "--name", "w", *self.trial.box_options)

    def check(self):
        again = self.dock.spawn("w", status=None)
        assert again.returncode == 0 or "already exists" in again.stderr, again.stderr
        self.goes_on()

    def goes_on(self):
        last = self.dock.ask("w", "RUN: git commit -q --allow-empty -m more && echo fine\nECHO")
        if last["state"] == "interrupted":  # it may not yet have noticed the fault
            last = self.dock.ask("w", "RUN: git commit -q --allow-empty -m more && echo fine\nECHO")
        assert (last["state"], (last["result"] or "").strip()) == ("done", "fine"), last
        self.dock("stop", "w")


class Send(Spawn):
    victims, writes = ("cli", "resident", "agent", *IN_A_BOX), 400
    may_end = ("done", "interrupted", "failed")

    def __init__(self, trial):
        super().__init__(trial)
        self.dock.spawn("w")

    def start(self):
        return self.trial.one_after_another(f"dock send w {prompt(1)}", f"dock send w --wait {prompt(2)}")

    def check(self):
        trial = self.trial
        self.goes_on()
        states = {each["id"]: each["state"] for each in self.dock.json("show", "w", "--prompts")}
        assert {states.get(each) for each in _PROMPT_ID.findall(trial.said)} <= set(self.may_end), states
        trace = "".join(path.read_text() for path in trial.state.glob("homes/*/*/trace"))
        assert len(ran := re.findall(r"^ran \d+$", trace, re.M)) == len(set(ran)), "a prompt ran twice"
        trial.note(trace)
        trial.undo_all(commits_on="main")
        trial.is_as(self.before)


class Stop(Send):
    victims, writes = ("cli", "resident", "agent", "bwrap"), 130
    may_end = (*Send.may_end, "dropped")

    def __init__(self, trial):
        super().__init__(trial)
        trial.one_after_another(f"dock send w {prompt(1, 'touch began; sleep 600')}", f"dock send w {prompt(2)}")
        trial.wait()
        eventually((trial.project / "began").exists, 100)

    def start(self):
        return self.trial.launch(TINNY, "dock", "stop", "w")

    def check(self):
        self.dock("stop", "w")
        self.trial.is_at_rest()
        super().check()


class Remove(Stop):
    def start(self):
        return self.trial.launch(TINNY, "dock", "rm", "--force", "w")

    def check(self):
        trial = self.trial
        if self.dock.json("ls"):
            self.dock("rm", "--force", "w")
        trial.is_at_rest()
        self.dock.spawn("w")
        assert self.dock.json("show", "w", "--prompts") == []
        self.dock("stop", "w")
        assert trial.git("log", "-1", "--format=%s") in ("1", "2")
        trial.undo_all()
        trial.is_as(self.before)
