"""Commits that come back from a shared box while no run is going can be undone."""

import signal

import pytest

from support.config import answer
from support.machine import eventually, need
from support.workspace import Workspace

LATER = """git commit -q --allow-empty -m early
setsid sh -c 'touch signs/waits; until test -e signs/go; do sleep 0.05; done
git commit -q --allow-empty -m late; touch signs/done' </dev/null >/dev/null 2>&1 &
until test -e signs/waits; do sleep 0.05; done"""
KILLER = """#!/bin/sh
{git} "$@" || exit
if test -e {armed} && test "$({git} -C {project} log -1 --format=%s)" = {subject}; then
rm {armed}; touch {project}/signs/go; until test -e {project}/signs/done; do sleep 0.05; done; kill -9 $PPID; fi
"""


@pytest.fixture
def work(machine):
    machine.repository()
    machine.write("signs/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")  # so in no checkpoint
    with Workspace(machine) as workspace:
        yield workspace


def commit_late(machine):
    machine.write("signs/go", "")
    eventually((machine.project / "signs/done").exists)


def kill_once_main_is_at(machine, subject):
    armed = machine.write(machine.folder / "armed", "")
    script = KILLER.format(git=need("git"), armed=armed, project=machine.project, subject=subject)
    fake = machine.write(machine.folder / "fake/git", script, 0o755)
    return armed, {"PATH": f"{fake.parent}:{machine.env['PATH']}"}


def subjects(machine):
    return machine.git("log", "--format=%s", "main").split()


@pytest.mark.parametrize("brought_by", ["the next run", "stop", "recovery"])
def test_undoing_a_run_takes_back_what_its_background_process_committed(machine, work, brought_by):
    work.run(LATER)
    commit_late(machine)
    if brought_by == "the next run":
        work.run("true")
    elif brought_by == "recovery":
        work.signal_keeper(signal.SIGKILL)
    machine.tinny("stop", "--force", "work", status=None)
    eventually(lambda: machine.tinny("checkpoints") and subjects(machine) == ["late", "early", "first"])

    machine.tinny("undo", "--force", "1")
    assert subjects(machine) == ["first"]


def test_they_have_a_checkpoint_of_their_own_after_the_user_has_used_git(machine, work):
    work.run(LATER)
    machine.write("mine", "")
    machine.git("add", "mine")
    commit_late(machine)
    work.run("true")
    assert subjects(machine) == ["late", "early", "first"]
    assert answer(machine, "checkpoints")[1]["label"] == "commits from a box, after its run"

    machine.tinny("undo", "--force")
    assert subjects(machine) == ["early", "first"]
    machine.tinny("undo", "--force", "1")
    assert (subjects(machine), machine.git("status", "--short", "mine")) == (["first"], "A  mine")


def test_a_keeper_that_can_write_nothing_more_once_the_branch_has_moved(machine, work):
    armed, env = kill_once_main_is_at(machine, "late")
    work.run(LATER, env=env)
    commit_late(machine)
    work.run("true", env=env, status=None)
    assert (armed.exists(), subjects(machine)) == (False, ["late", "early", "first"])
    work.run("git commit -q --allow-empty -m next")

    machine.tinny("undo", "--force")
    machine.tinny("undo", "--force", "1")
    assert subjects(machine) == ["first"]


def test_a_commit_on_top_of_one_that_a_killed_keeper_had_just_taken_is_no_conflict(machine, work):
    armed, env = kill_once_main_is_at(machine, "early")
    work.run(LATER, env=env, status=None)
    assert not armed.exists()
    eventually(lambda: machine.tinny("checkpoints") and subjects(machine) == ["late", "early", "first"])
    assert machine.git("for-each-ref", "refs/tinny/conflicts") == ""
