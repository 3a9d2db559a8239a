"""Two commands against each other. Each is a job as in `jobs.py`, whose `rival` starts at the moment of the fault."""

from faults import dock_jobs, jobs
from faults.jobs import commits
from support.machine import TINNY

_OTHER_RUN = commits(0)


class RunRun(jobs.Run):
    def start(self):
        return self.trial.launch(*self.trial.run_argv(commits(1, 2, pause=0.1)))

    def rival(self):
        return self.trial.launch(*self.trial.run_argv(_OTHER_RUN))

    def check(self):
        self.trial.undo_all(commits_on="--all")  # a conflict is kept under a ref of its own
        self.trial.is_as(self.before, git=False)


class RunHostGit(RunRun):
    def rival(self):
        commit = "git commit -qm host --allow-empty --only && echo committed $(git rev-parse HEAD)"
        return self.trial.launch("sh", "-c", f"{commit}; git gc -q; {commit}")


class RunUndo(RunRun):
    def __init__(self, trial):
        self.trial, self.before = trial, trial.work()
        trial.box("rm -r .env src/[4-9]")

    def rival(self):
        return self.trial.launch(TINNY, "undo", "--force", "1")

    def check(self):
        trial = self.trial
        trial.undo(1)
        trial.has_every_commit()
        back = {path: facts for path, facts in self.before.items() if path.startswith((".env", "src/4", "src/9"))}
        assert back.items() <= trial.work().items()


class UndoUndo(jobs.Undo):
    rival = jobs.Undo.start


class LandLand(jobs.Land):
    rival = jobs.Land.start


class LandAnother(jobs.Land):
    def __init__(self, trial):
        trial.box(_OTHER_RUN, "--draft", "other")
        super().__init__(trial)

    def rival(self):
        return self.trial.launch(TINNY, "land", "--force", "other")

    def check(self):
        if self.trial.has_draft("other"):
            self.trial.tinny("land", "--force", "other")
        super().check()


class LandRun(jobs.Land):
    run = None

    def rival(self):
        where = self.trial.dice.choice(((), ("--draft", "work")))
        self.run = self.trial.launch(*self.trial.run_argv("touch made", *where))
        return self.run

    def check(self):
        self.is_landed()
        assert not self.run or self.run.returncode or (self.trial.project / "made").exists()


class DropRun(jobs.Drop):
    def rival(self):
        return self.trial.launch(*self.trial.run_argv("test -s src/11/old && git status", "--draft", "work"))


class StopOpen(jobs.SharedBox):
    def rival(self):
        return self.trial.launch(TINNY, self.trial.dice.choice(("stop", "stop", "delete")), "--force", "work")

    def check(self):
        self.workspace.define()
        super().check()


class JoinJoin(jobs.SharedBox):
    def rival(self):
        return self.trial.launch(*self.trial.run_argv("ln -s 0 new0", "-w", "work"))


class SendStop(dock_jobs.Send):
    may_end = dock_jobs.Stop.may_end

    def rival(self):
        return self.trial.launch(TINNY, "dock", "stop", "w")


class SendRemove(dock_jobs.Send):
    def rival(self):
        return self.trial.launch(TINNY, "dock", "rm", "--force", "w")

    def check(self):
        if self.dock.json("ls"):
            self.dock("rm", "--force", "w")
        self.trial.is_at_rest()
        self.dock.spawn("w")
        assert self.dock.json("show", "w", "--prompts") == []
        self.goes_on()
        self.trial.undo_all()
        self.trial.is_as(self.before)


def _with_cleanup(job):
    return type(f"{job.__name__}Cleanup", (job,), {"rival": lambda self: self.trial.launch(TINNY, "cleanup", "-f")})


RACES = [RunRun, RunHostGit, RunUndo, UndoUndo, LandLand, LandAnother, LandRun, DropRun, StopOpen, JoinJoin]
RACES += [SendStop, SendRemove]
RACES += map(_with_cleanup, (jobs.Run, jobs.NewDraft, jobs.Land, jobs.Undo, jobs.SharedBox, dock_jobs.Spawn))
