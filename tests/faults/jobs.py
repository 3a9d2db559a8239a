"""What is going on when a fault strikes. Making a job prepares it, and `check` says what must have survived.

`writes` is about how many a job makes, and bounds the moment of the fault.
"""

import json
import os
import time

from support.machine import TINNY
from support.workspace import Workspace

IN_A_BOX = ("bwrap", "guest", "command", "git in the box", "sync helper", "git on the host")


def commits(*numbers, pause=0):
    """Each change to a file is one step, so that another run's checkpoint cannot hold half of it."""
    step = "rm -f src/{0}/old && ln -sf {0} new{0} && git add src/{0} new{0} && git commit --allow-empty -qm {0}"
    said = "echo committed $(git rev-parse HEAD) >&2"
    return f"; sleep {pause}; ".join(f"{step.format(number)} && {said}" for number in numbers)


CHANGES = f"{commits(1)}; echo agent >> edited; rm -rf .env src/[3-8]; chmod 700 src/9; seq 30000 > src/long"


class Run:
    victims, writes = ("keeper", *IN_A_BOX), 200

    def __init__(self, trial):
        self.trial, self.before = trial, trial.work()
        if trial.dice.random() < 0.3:
            trial.box("git status")

    def start(self):
        pause = self.trial.dice.choice((0, 0.25))  # long enough for a round of syncing while the box runs
        return self.trial.launch(*self.trial.run_argv(f"{commits(10)}; sleep {pause}; {CHANGES}"))

    def check(self):
        self.trial.undo_all(commits_on="main")
        self.trial.is_as(self.before)


class FirstCheckpoint(Run):
    """On a machine where tinny has never run."""

    victims, writes = ("keeper", "other child"), 750

    def __init__(self, trial):
        (trial.state / "gate").unlink()
        for number in range(40):
            trial.write(f"data/{number}", trial.dice.randbytes(30_000))
        self.trial, self.before = trial, trial.work()

    def start(self):
        return self.trial.launch(*self.trial.run_argv("rm -r data .env"))


class Pruning(Run):
    victims, writes = ("keeper", "git on the host"), 100

    def __init__(self, trial):
        self.trial = trial
        trial.write("large", trial.dice.randbytes(1 << 20))
        trial.box("rm large; git commit -q --amend -m again")
        self.before = trial.work()
        trial.box("rm -r .env src/3")
        (store,) = trial.state.glob("projects/*/checkpoints-1")
        lines = [json.loads(line) | {"time_ns": 1} for line in (store / "records/1").read_text().splitlines()]
        (store / "records/1").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        os.utime(store / "pruned", (time.time() - 2 * 86400,) * 2)

    def start(self):
        return self.trial.launch(*self.trial.run_argv("rm -r src/4"))

    def check(self):
        self.trial.undo_all(after=1)
        self.trial.is_as(self.before)


class Undo:
    victims, writes = ("cli", "git on the host"), 130

    def __init__(self, trial):
        self.trial = trial
        trial.write("mine", "later\n")
        self.before = trial.work()
        (trial.project / "mine").unlink()
        trial.box(CHANGES)
        trial.write("mine", "later\n")

    def start(self):
        return self.trial.launch(TINNY, "undo", "--force", "1")

    def check(self):
        self.trial.undo(1)
        self.trial.is_as(self.before)
        self.trial.git("gc", "-q", "--prune=now")
        self.trial.has_every_commit("--all")


class NewDraft:
    victims, writes = ("keeper", *IN_A_BOX), 380

    def __init__(self, trial):
        self.trial, self.before = trial, trial.work()
        trial.env["TINNY_DRAFT_COPY"] = trial.dice.choice("01")

    def start(self):
        return self.trial.launch(*self.trial.run_argv(commits(1, 2), "--draft", "work"))

    def check(self):
        self.trial.box("test -s .env && test -s src/11/old && git commit -q --allow-empty -m more", "--draft", "work")
        self.trial.is_as(self.before)
        self.trial.tinny("land", "--force", "work")
        self.trial.has_every_commit()


class Land:
    victims, writes = ("cli", "git on the host"), 160

    def __init__(self, trial):
        self.trial = trial
        trial.env["TINNY_DRAFT_COPY"] = trial.dice.choice("01")
        trial.box(CHANGES, "--draft", "work")
        if trial.dice.random() < 0.5:
            trial.write("src/11/old", "meanwhile\n")
            trial.git("commit", "-qm", "meanwhile", "src/11")
        self.before = trial.work()

    def start(self):
        return self.trial.launch(TINNY, "land", "--force", "work")

    def is_landed(self):
        trial = self.trial
        if trial.has_draft("work"):
            trial.tinny("land", "--force", "work")
        trial.has_every_commit()
        assert trial.git("status", "--short", "edited", "new1", "staged", "src/1", "src/3", "src/long").split("\n") == [
            " M edited",
            " D src/3/old",
            "?? src/long",
        ]
        assert (trial.project / "src/long").read_text().endswith("\n30000\n")

    def check(self):
        self.is_landed()
        self.trial.undo_all()
        self.trial.is_as(self.before)


class Drop:
    """The other draft shares its frozen files."""

    victims, writes = ("cli", "other child"), 1

    def __init__(self, trial):
        self.trial = trial
        trial.box(commits(1), "--draft", "kept")
        trial.box("rm .env; touch dropped", "--draft", "work")

    def start(self):
        return self.trial.launch(TINNY, "drop", "--force", "work")

    def check(self):
        trial = self.trial
        assert trial.tinny("drop", "--force", "work", status=None).returncode in (0, 3)
        trial.tinny("land", "--force", "kept")
        trial.has_every_commit()
        assert not list(trial.state.glob("projects/*/drafts-1/named/*/")), "a part of a draft is left"


class SharedBox(Run):
    victims, writes = ("joiner", "shared keeper", *IN_A_BOX), 170

    def __init__(self, trial):
        self.trial, self.before = trial, trial.work()
        self.workspace = Workspace(trial)
        if trial.dice.random() < 0.5:
            self.workspace.run("true")

    def start(self):
        return self.trial.launch(*self.trial.run_argv(commits(1, 2, pause=0.1), "-w", "work"))

    def check(self):
        self.workspace.run("git commit -q --allow-empty -m more && echo committed $(git rev-parse HEAD) >&2")
        self.trial.tinny("stop", "--force", "work")
        super().check()


class Apply:
    victims, writes = ("cli",), 4

    def __init__(self, trial):
        self.trial, self.workspace = trial, Workspace(trial)
        self.wanted = {"projects": [str(trial.project)], "stopAfterLastSession": "0s", "sshd": True}

    def start(self):
        return self.trial.launch(TINNY, "apply", "work", feed=json.dumps(self.wanted))

    def check(self):
        assert self.trial.json("show", "work")["stopAfterLastSession"] in ("5m", "0s")
        self.trial.tinny("apply", "work", input=json.dumps(self.wanted))
        assert [row["name"] for row in self.trial.json("list")] == ["work"]
        self.workspace.run("true")


class Delete(Run):
    victims, writes = ("cli", "shared keeper", "other child"), 40

    def __init__(self, trial):
        self.trial, self.before = trial, trial.work()
        Workspace(trial).run(f"touch ~/note; {commits(1)}")

    def start(self):
        return self.trial.launch(TINNY, "delete", "--force", "work")

    def check(self):
        assert self.trial.tinny("delete", "--force", "work", status=None).returncode in (0, 3)
        assert self.trial.json("list") == []
        assert not (self.trial.state / "workspaces-1/work").exists()
        super().check()
