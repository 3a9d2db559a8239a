"""The three kinds of fault. Each does and checks one job, and returns, for each fault, what struck if anything did."""

import re
import signal
import time

from faults import dock_jobs, family, jobs
from faults.disk import Disk
from faults.races import RACES

JOBS = [jobs.Run, jobs.Undo, jobs.Land, jobs.NewDraft, jobs.SharedBox, dock_jobs.Send, jobs.Pruning, jobs.Drop]
JOBS += [jobs.FirstCheckpoint, jobs.Apply, jobs.Delete, dock_jobs.Spawn, dock_jobs.Stop, dock_jobs.Remove]
JOBS += JOBS[:6]  # these have the most moments
_REPEATABLE = (jobs.Run, jobs.NewDraft, jobs.SharedBox, jobs.Apply, dock_jobs.Send)
_SIGNALS = [signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGHUP, signal.SIGSTOP]
_FOLDERS = {"state": ".local/state", "cache": ".cache", "project": "dev", "home": ""}
_HELD_SECONDS = 0.6
_NO_ROOM = re.compile("No space left|disk is full|disk space")
_SHARES = {"command": 0.3, "git in the box": 0.3, "bwrap": 0.8, "guest": 0.8, "sync helper": 0.8}  # of a job, they live


def kill(trial, kind):
    trial.begin()
    job = kind(trial)
    struck = [_signal_once(trial, job) for _ in _tries(trial, job)]
    job.check()
    return struck


def _signal_once(trial, job):
    dice = trial.dice
    victim, number = dice.choice((*job.victims, job.victims[0], "everything")), dice.choice(_SIGNALS)
    if {"docker", "podman"} & {*trial.box_options} and victim in jobs.IN_A_BOX[:-1]:
        victim = "engine"  # what runs in a container is the engine's, and not ours to signal

    def strike():
        found = [each for each in family.living() if victim in (each.kind, "everything")]
        chosen = found if victim == "everything" else found and [dice.choice(found)]
        return [each for each in chosen if family.send(each.pid, number)]

    _start_until_a_moment(trial, job, job.start, _SHARES.get(victim, 1))
    if struck := trial.watch(strike):
        trial.note(f"! {number.name}: {[each.command for each in struck]}")
        if number == signal.SIGSTOP:
            time.sleep(0.3)
            _go_on(struck)
    trial.wait()
    return struck and (number.name, victim)


def disk(trial, kind):
    place = trial.dice.choice(("state", "state", "project", "home", *["cache"] * (kind is jobs.FirstCheckpoint) * 4))
    small = Disk(trial.home / _FOLDERS[place])
    trial.begin()
    job = kind(trial)
    struck = [_fill_once(trial, job, small, place) for _ in _tries(trial, job)]
    job.check()
    return struck


def _fill_once(trial, job, small, place):
    dice, earlier = trial.dice, len(_NO_ROOM.findall(trial.story()))
    what, left = (
        dice.choice(("blocks", "blocks", "inodes")),
        dice.choice((0, 0, 0, dice.randrange(4), dice.randrange(20))),
    )
    if job.writes < 50 or place == "cache" or dice.random() < 0.2:
        small.leave(what, left)
        job.start()
    else:
        _start_until_a_moment(trial, job, job.start, 0.6)
        small.leave(what, left)
    trial.note(f"! {left} {what} left for the {place}")
    trial.wait()
    small.make_room()
    # Only if something noticed: a disk that fills after the last write is no fault.
    return len(_NO_ROOM.findall(trial.story())) > earlier and (f"no {what}", place)


def race(trial, kind):
    dice = trial.dice
    trial.begin()
    job = kind(trial)
    first, second = dice.sample((job.start, job.rival), 2)
    process = _start_until_a_moment(trial, job, first, 1 if first == job.start else 0.1)
    held = []
    if dice.random() < 0.6:  # so that the second does all its work in the middle of the first
        held = [each for each in family.living() if each.kind in ("cli", "keeper", "joiner")]
        held = [each for each in held if family.send(each.pid, signal.SIGSTOP)]
    overlaps = process.poll() is None
    other, until = second(), time.monotonic() + _HELD_SECONDS
    trial.watch(lambda: not held or other.poll() is not None or time.monotonic() > until)
    _go_on(held)
    trial.wait()
    job.check()
    return [overlaps and ("the first was held" if held else "both ran freely",)]


def _tries(trial, job):
    """The job is begun again at once, so a later fault strikes the recovery from an earlier one."""
    for _ in range(trial.dice.randint(1, trial.most_tries)):
        yield
        if type(job) not in _REPEATABLE and trial.started[-1].returncode == 0:
            return  # there is nothing left for it to do


def _start_until_a_moment(trial, job, start, share=1):
    writes, moment, pause = family.Writes(), trial.dice.randint(0, int(job.writes * share)), trial.dice.random()
    process = start()
    trial.watch(lambda: writes.count() >= moment)
    time.sleep(pause * (0.002 if moment else 0.1))
    return process


def _go_on(processes):
    for each in processes:
        family.send(each.pid, signal.SIGCONT)


SCENARIOS = {"kill": (kill, JOBS), "disk": (disk, JOBS), "race": (race, RACES)}
